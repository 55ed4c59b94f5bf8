#include "store/copy.hpp"

#include "base/pack.hpp"
#include "store/stores.hpp"

namespace wg::store {

TEST_CASE("copying rows adds, changes and removes them, over more than a page") {
  std::vector<std::string> keys;
  for (std::uint64_t i = 0; i < 40000; ++i) keys.push_back(big_endian(i));
  Batch wanted{.rows = {{"own", "theirs"}}};
  Batch old{.rows = {{"own", "ours"}, {"past the end", "v"}}};
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (i % 7 != 0) wanted.rows.push_back({keys[i], "v"});
    if (i % 5 != 0) old.rows.push_back({keys[i], i % 3 == 0 ? "older" : "v"});
  }
  const auto from = open_scratch();
  const auto to = open_scratch();
  from->write()->commit(wanted);
  to->write()->commit(old);

  copy_rows(*from->read(), *to, {"own"});
  put_row(*from, "own", "ours");
  const auto all = [](Store& store) { return store.read()->range("", prefix_end(""), 50000); };
  CHECK(all(*to).size() == wanted.rows.size());
  CHECK((all(*to) == all(*from)));
}

}  // namespace wg::store
