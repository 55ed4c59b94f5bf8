#include "crypto/secret.hpp"

#include <rapidcheck.h>

#include "base/file.hpp"
#include "support/testing.hpp"

namespace wg::crypto {
namespace {

TEST_CASE("a secret reads back from its file, which is never overwritten") {
  const TemporaryFolder folder;
  const std::string path = folder / "secret";
  const Secret made = Secret::create_file(path);
  CHECK_CONTAINS(testing::error_of([&] { Secret::create_file(path); }), "exists");
  replace_file(path, testing::slurp(path) + "\r\n");
  CHECK(Secret::open_file(path).tag({"a"}) == made.tag({"a"}));
  CHECK(Secret::open_file(path).open(made.seal("plain", "c"), "c") == "plain");
  replace_file(path, "abcd");
  CHECK_CONTAINS(testing::error_of([&] { Secret::open_file(path); }), "not a gate's secret");
}

TEST_CASE("a tag depends on the secret and on where the parts divide") {
  const Secret secret = Secret::generate();
  CHECK(secret.tag({"ab", "c"}) != secret.tag({"a", "bc"}));
  CHECK(secret.tag({"a"}) != secret.tag({"a", ""}));
  CHECK(secret.tag({"a"}) != Secret::generate().tag({"a"}));
}

TEST_CASE("sealed text opens only whole, with its secret and context") {
  const Secret secret = Secret::generate();
  const Secret other = Secret::generate();
  CHECK(rc::check([&](const std::string& plain, const std::string& context, std::size_t place) {
    std::string sealed = secret.seal(plain, context);
    RC_ASSERT(sealed != secret.seal(plain, context));
    RC_ASSERT(secret.open(sealed, context).value() == plain);
    RC_ASSERT(!secret.open(sealed, context + "x").has_value());
    RC_ASSERT(!other.open(sealed, context).has_value());
    place %= sealed.size();
    RC_ASSERT(!secret.open(sealed.substr(0, place), context).has_value());
    sealed[place] ^= 1;
    RC_ASSERT(!secret.open(sealed, context).has_value());
  }));
}

}  // namespace
}  // namespace wg::crypto
