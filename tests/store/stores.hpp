#pragma once

#include <filesystem>

#include "base/fork.hpp"
#include "store/store.hpp"
#include "support/postgres.hpp"
#include "support/testing.hpp"

namespace wg::store {

// A new, empty store of either kind. A test that makes one runs once for each.
struct EitherStore {
  EitherStore() {
    SUBCASE("on SQLite") { location = folder / "gate.db"; }
    SUBCASE("on PostgreSQL") { location = testing::Postgres::shared().new_store(); }
    store = open(location, Opening::create);
  }
  Store* operator->() const { return store.get(); }
  [[nodiscard]] std::unique_ptr<Store> open_again() const {
    return open(location, Opening::existing);
  }

  TemporaryFolder folder;
  std::string location;
  std::unique_ptr<Store> store;
};

inline void put_row(Store& store, std::string_view key, std::string_view value) {
  store.write()->commit({.rows = {{key, value}}});
}

// Adds one to the row "n", and logs an entry whose index is the number before.
inline void count_up(Store& store) {
  const ForkGuard guard;
  for (bool stored = false; !stored;) {
    const auto transaction = store.write();
    const std::uint64_t count = std::stoull(transaction->get("n").value_or("0"));
    stored = transaction->commit(
        {.rows = {{"n", std::to_string(count + 1)}}, .entries = {{count, "line"}}});
  }
}

// Each entry as "index:line:labels:evidence".
inline std::vector<std::string> scanned(Reader& reader, const Scan& scan,
                                        std::size_t most = SIZE_MAX) {
  std::vector<std::string> entries;
  reader.scan(scan, [&](const EntryView& entry) {
    entries.push_back(
        fmt::format("{}:{}:{}:{}", entry.index, entry.line, entry.labels, entry.evidence));
    return entries.size() < most;
  });
  return entries;
}

// The names of the files under `folder` that hold `bytes`.
inline std::string files_holding(const std::string& folder, std::string_view bytes) {
  std::string names;
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
    if (file.is_regular_file() && testing::contains(testing::slurp(file.path()), bytes)) {
      names += file.path().string() + " ";
    }
  }
  return names;
}

}  // namespace wg::store
