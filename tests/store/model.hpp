#pragma once

#include <rapidcheck.h>

#include <algorithm>
#include <map>
#include <set>

#include "store/members.hpp"
#include "store/stores.hpp"

namespace wg::store {

// What a store must answer, said in the plainest way.
struct Model {
  void apply(const Batch& batch) {
    for (const Batch::Change& change : batch.rows) {
      rows.erase(std::string(change.key));
      if (change.value) rows.emplace(change.key, *change.value);
    }
    for (const EntryView& entry : batch.entries) {
      entries.push_back({entry.index, std::string(entry.line), std::string(entry.labels),
                         std::string(entry.evidence)});
    }
    for (const std::uint64_t index : batch.erasures) {
      if (index < entries.size()) entries[index].labels = entries[index].evidence = "";
    }
    removed.insert(batch.removals.begin(), batch.removals.end());
  }

  // Few letters, so that keys meet; and the bytes that encodings and collations trip on.
  static std::string random_text(std::size_t least = 0) {
    return *rc::gen::container<std::string>(*rc::gen::inRange<std::size_t>(least, 3),
                                            rc::gen::element('\0', 'a', 'B', '\\', '\xfe'));
  }

  static std::string random_label() {
    return std::string(kLabelSize, *rc::gen::element('\0', 'a', '\xfe'));
  }
  static Members::value_type random_member() {
    return {*rc::gen::element("agent", "state"), *rc::gen::element("", "a", "B")};
  }

  [[nodiscard]] Entry random_entry(std::size_t offset) const {
    const bool evidenced = *rc::gen::arbitrary<bool>();
    const std::string line = *rc::gen::arbitrary<bool>()
                                 ? "{" + random_text()
                                 : fmt::format(R"({{"agent":"{}","state":"{}"}})",
                                               random_member().second, random_member().second);
    return {entries.size() + offset, line, evidenced ? random_label() + random_label() : "",
            evidenced ? random_text(1) : ""};
  }

  // Asks `reader` one random question of each kind.
  void question(Reader& reader) const {
    const std::string key = random_text();
    if (*rc::gen::arbitrary<bool>()) reader.prefetch({random_text(), key});
    RC_ASSERT(reader.get(key) == (rows.contains(key) ? std::optional(rows.at(key)) : std::nullopt));

    const std::string to = random_text();
    const auto limit = *rc::gen::element<std::size_t>(0, 1, 2, 1000);
    std::vector<Row> in_range;
    for (const auto& [name, value] : rows) {
      if (name >= key && name < to && in_range.size() < limit) in_range.push_back({name, value});
    }
    RC_ASSERT(reader.range(key, to, limit) == in_range);

    Scan scan{.first = *rc::gen::inRange<std::uint64_t>(0, entries.size() + 2),
              .newest_first = *rc::gen::arbitrary<bool>(),
              .with_evidence = *rc::gen::arbitrary<bool>()};
    if (*rc::gen::arbitrary<bool>()) scan.label = random_label();
    for (int more = *rc::gen::element(0, 0, 1, 2); more > 0; --more) {
      scan.members.push_back(random_member());
    }
    if (*rc::gen::arbitrary<bool>()) scan.end = *rc::gen::inRange<std::uint64_t>(0, 20);
    if (*rc::gen::arbitrary<bool>()) scan.containing = {random_text(), "{"};
    const auto most = *rc::gen::element<std::size_t>(1, 2, 1000);
    RC_ASSERT(scanned(reader, scan, most) == answer(scan, most));
  }

  [[nodiscard]] std::vector<std::string> answer(const Scan& scan, std::size_t most) const {
    std::vector<std::string> found;
    for (const Entry& entry : entries) {
      bool wanted = entry.index >= scan.first && entry.index < scan.end &&
                    testing::contains(entry.labels, scan.label);
      for (const std::string& part : scan.containing) wanted &= testing::contains(entry.line, part);
      for (const auto& [name, text] : scan.members) {
        wanted &= testing::contains(entry.line, fmt::format(R"("{}":"{}")", name, text));
      }
      if (!wanted || removed.contains(entry.index)) continue;
      found.push_back(fmt::format("{}:{}:{}:{}", entry.index, entry.line,
                                  scan.with_evidence ? entry.labels : "",
                                  scan.with_evidence ? entry.evidence : ""));
    }
    if (scan.newest_first) std::reverse(found.begin(), found.end());
    found.resize(std::min(found.size(), most));
    return found;
  }

  std::map<std::string, std::string> rows;
  std::vector<Entry> entries;
  std::set<std::uint64_t> removed;
};

}  // namespace wg::store
