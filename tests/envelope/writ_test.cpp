#include "envelope/writ.hpp"

#include <rapidcheck.h>

#include "base/bytes.hpp"
#include "support/testing.hpp"

namespace wg::envelope {
namespace {

using namespace std::chrono_literals;

struct Chain {
  using Key = std::unique_ptr<crypto::Signer>;
  static Key new_key() { return crypto::generate_memory_key(crypto::Algorithm::ed25519); }

  [[nodiscard]] std::shared_ptr<const Writ> issue(const LinkTerms& terms) const {
    return issue_writ(*issuer, {{"aud", "api"}, {"agent", "bot"}}, terms, now);
  }
  [[nodiscard]] std::string hand_on(const Writ& writ) const {
    return append_link(*holder, writ, holder->public_key(), {grant}, now);
  }
  static std::string refusal(const std::string& chain) {
    return testing::error_of([&] { Writ::parse(chain); });
  }

  Key issuer = new_key(), holder = new_key();
  Time now = *parse_time("2027-01-04T10:00:00Z");
  json::Value grant = testing::J(R"({"pay": {"args": {"to": ["a", "b"]}, "uses": 2}})");
  std::shared_ptr<const Writ> first = issue({grant});
};

TEST_CASE_FIXTURE(Chain, "a chain has at most eight links, each below the one that it names") {
  std::string chain = first->text;
  for (std::size_t links = 1; links < kMaxWritLinks; ++links) chain = hand_on(*Writ::parse(chain));
  CHECK(Writ::parse(chain)->is_handed_on_by(holder->public_key()));
  CHECK_CONTAINS(refusal(hand_on(*Writ::parse(chain))), "at most 8 links");

  const std::string second = hand_on(*first).substr(first->text.size());
  CHECK_CONTAINS(refusal(issue({grant})->text + second), "SHA-256 of the link before it");
  CHECK_CONTAINS(refusal(first->text + "~"), "link 2 of the writ");
  CHECK_CONTAINS(refusal(second.substr(1)), "cnf");
}

TEST_CASE_FIXTURE(Chain, "a remembered chain fits only the keys that signed it") {
  const auto writ = Writ::parse(hand_on(*first));
  for (int round = 0; round < 2; ++round) {
    CHECK_FALSE(writ->is_issued_by(holder->public_key()));
    CHECK_FALSE(writ->is_handed_on_by(issuer->public_key()));
    CHECK(writ->is_issued_by(issuer->public_key()));
    CHECK(writ->is_handed_on_by(holder->public_key()));
  }
}

TEST_CASE_FIXTURE(Chain, "no chain with one character changed is authentic") {
  const std::string chain = hand_on(*first);
  CHECK(rc::check([&] {
    std::string changed = chain;
    char& place = changed[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, chain.size()))];
    place = *rc::gen::distinctFrom(rc::gen::elementOf(std::string("ABQgw09-_.~= ")), place);
    try {
      const auto writ = Writ::parse(changed);
      RC_ASSERT(!(writ->is_issued_by(issuer->public_key()) &&
                  writ->is_handed_on_by(holder->public_key())));
    } catch (const Error& error) {
      RC_ASSERT(error.fault() == Fault::invalid);
    }
  }));
}

TEST_CASE_FIXTURE(Chain, "narrowing refuses each way of asking for more") {
  const auto narrow = [&](const char* asked, std::optional<Duration> life = {}) {
    return narrow_writ(*holder, *first, holder->public_key(), {testing::J(asked), life}, now);
  };
  CHECK_NOTHROW(narrow(R"({"pay": {"args": {"to": ["b"]}, "uses": 1}})"));
  CHECK_THROWS_AS(narrow(R"({"mail": {}})"), Error);
  CHECK_THROWS_AS(narrow(R"({"pay": {"args": {"to": ["c"]}}})"), Error);
  CHECK_THROWS_AS(narrow(R"({"pay": {"uses": 3}})"), Error);
  CHECK(narrow(R"({"pay": {}})", 11min)->expires() == first->expires());
}

}  // namespace
}  // namespace wg::envelope
