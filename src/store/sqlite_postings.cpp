#include "store/sqlite_postings.hpp"

#include <algorithm>
#include <cstring>

#include "store/members.hpp"
#include "store/sqlite_hash.hpp"
#include "store/sqlite_reshape.hpp"

namespace wg::store {

// Labels and members have buckets of their own, since a member such as `type` fills its bucket.
struct Postings::Term {
  static Term of_label(std::string_view label) { return {0, hash_of(label)}; }
  static Term of_member(const std::pair<std::string, std::string>& member) {
    return {1, hash_of(member.first + '=' + member.second)};
  }
  // 0 marks an erased posting.
  static std::uint32_t hash_of(std::string_view text) {
    return std::max(1U, static_cast<std::uint32_t>(stored_hash(text)));
  }

  std::uint64_t kind;
  std::uint32_t hash;
};

struct Postings::Tier {
  static const Tier kShort;
  static const Tier kLong;

  [[nodiscard]] std::uint64_t bucket(std::uint64_t span, const Term& term) const {
    return span * buckets + term.kind * (buckets / 2) + term.hash % (buckets / 2);
  }

  std::uint64_t entries;  // in a span
  std::uint64_t buckets;
  ErasableTable table;
  const char* read;
  const char* measure;
  const char* insert;
  const char* remove;
  const char* last;
  const char* next_up;
  const char* next_down;
};

#define WG_POSTINGS_QUERIES(name)                                                                 \
  {"SELECT id, length(data), data FROM " name " WHERE id >= ? ORDER BY id",                       \
   "SELECT id, length(data), data FROM " name " WHERE id <= ? ORDER BY id DESC",                  \
   "UPDATE " name " SET data = zeroblob(length(data)) WHERE id = ?",                              \
   "UPDATE " name " SET data = ? WHERE id = ?"},                                                  \
      "SELECT data FROM " name " WHERE id = ?", "SELECT length(data) FROM " name " WHERE id = ?", \
      "INSERT INTO " name " VALUES (?, ?)", "DELETE FROM " name " WHERE id = ?",                  \
      "SELECT coalesce(max(id), -1) FROM " name,                                                  \
      "SELECT id FROM " name " WHERE id >= ? ORDER BY id",                                        \
      "SELECT id FROM " name " WHERE id <= ? ORDER BY id DESC"
const Postings::Tier Postings::Tier::kShort{kShortSpan, 16, WG_POSTINGS_QUERIES("recent_postings")};
const Postings::Tier Postings::Tier::kLong{kLongSpan, 256, WG_POSTINGS_QUERIES("postings")};
#undef WG_POSTINGS_QUERIES

namespace {

// Stored little-endian.
struct Posting {
  static constexpr std::size_t kSize = 6;

  static Posting at(const char* bytes) {
    Posting posting{};
    std::memcpy(&posting.hash, bytes, 4);
    std::memcpy(&posting.place, bytes + 4, 2);
    return {le32toh(posting.hash), le16toh(posting.place)};
  }
  void append_to(std::string& bucket) const {
    const std::uint64_t bytes = htole64(std::uint64_t{place} << 32 | hash);
    bucket.append(reinterpret_cast<const char*>(&bytes), kSize);
  }

  std::uint32_t hash;
  std::uint16_t place;
};

void each_posting(std::string_view bucket, auto&& visit) {
  for (std::size_t at = 0; at + Posting::kSize <= bucket.size(); at += Posting::kSize) {
    visit(Posting::at(&bucket[at]), at);
  }
}

}  // namespace

bool Postings::search(const Scan& scan, const Visit& visit) const {
  return scan.newest_first ? search(Tier::kShort, scan, visit) && search(Tier::kLong, scan, visit)
                           : search(Tier::kLong, scan, visit) && search(Tier::kShort, scan, visit);
}

bool Postings::search(const Tier& tier, const Scan& scan, const Visit& visit) const {
  const std::uint64_t end = std::min(scan.end, end_);
  if (scan.first >= end) return true;
  std::vector<Term> terms;
  if (!scan.label.empty()) terms.push_back(Term::of_label(scan.label));
  for (const auto& member : scan.members) terms.push_back(Term::of_member(member));

  const std::uint64_t lowest = scan.first / tier.entries;
  const std::uint64_t highest = (end - 1) / tier.entries;
  // Going below 0 wraps round, to above `highest`.
  for (std::uint64_t span = scan.newest_first ? highest : lowest;
       span >= lowest && span <= highest;) {
    auto next = connection_.prepare(scan.newest_first ? tier.next_down : tier.next_up);
    if (!next.bind(tier.bucket(span, terms[0])).step()) break;
    if (const std::uint64_t found = next.number(0) / tier.buckets; found != span) {
      span = found;
      continue;
    }
    std::vector<std::uint64_t> indexes = search_span(tier, span, terms);
    std::erase_if(indexes, [&](std::uint64_t index) { return index < scan.first || index >= end; });
    if (scan.newest_first) std::ranges::reverse(indexes);
    if (!visit(indexes)) return false;
    span = scan.newest_first ? span - 1 : span + 1;
  }
  return true;
}

std::vector<std::uint64_t> Postings::search_span(const Tier& tier, std::uint64_t span,
                                                 const std::vector<Term>& terms) const {
  std::multimap<std::uint64_t, Term> smallest_first;
  for (const Term& term : terms) {
    auto size = connection_.prepare(tier.measure);
    if (!size.bind(tier.bucket(span, term)).step()) return {};
    smallest_first.emplace(size.number(0), term);
  }
  std::optional<std::vector<std::uint64_t>> indexes;
  for (const auto& sized : smallest_first) {
    const Term& term = sized.second;
    // An entry costs about as much to look at as a page of postings.
    if (indexes && indexes->size() * 4096 < sized.first) break;
    std::vector<std::uint64_t> found;
    auto select = connection_.prepare(tier.read);
    select.bind(tier.bucket(span, term)).step();
    each_posting(select.bytes(0), [&](Posting posting, std::size_t /*at*/) {
      if (posting.hash == term.hash) found.push_back(span * tier.entries + posting.place);
    });
    if (!std::ranges::is_sorted(found)) std::ranges::sort(found);
    found.erase(std::unique(found.begin(), found.end()), found.end());
    if (indexes) {
      std::vector<std::uint64_t> both;
      std::ranges::set_intersection(*indexes, found, std::back_inserter(both));
      found = std::move(both);
    }
    indexes = std::move(found);
  }
  return std::move(indexes).value_or(std::vector<std::uint64_t>());
}

void Postings::extend(std::uint64_t end) {
  const std::uint64_t old_long_end = long_end();
  end_ = end;
  if (long_end() == old_long_end) return;
  const Tier& tier = Tier::kShort;
  for (auto select = connection_.prepare("SELECT id, data FROM recent_postings ORDER BY id");
       select.step();) {
    const std::uint64_t first = select.number(0) / tier.buckets * tier.entries;
    const std::uint64_t kind = select.number(0) % tier.buckets / (tier.buckets / 2);
    each_posting(select.bytes(1), [&](Posting posting, std::size_t /*at*/) {
      if (posting.hash != 0) add({kind, posting.hash}, first + posting.place);
    });
  }
  // This frees whole pages and moves no row, so zeroing them leaves no copy.
  connection_.script(
      "PRAGMA secure_delete = ON; DELETE FROM recent_postings; PRAGMA secure_delete = FAST");
}

Postings::Edit& Postings::edit(const Term& term, std::uint64_t index) {
  return index < long_end() ? long_edits_[Tier::kLong.bucket(index / kLongSpan, term)]
                            : short_edits_[Tier::kShort.bucket(index / kShortSpan, term)];
}

std::uint16_t Postings::place_of(std::uint64_t index) const {
  return index % (index < long_end() ? kLongSpan : kShortSpan);
}

void Postings::add(const Term& term, std::uint64_t index) {
  Posting{term.hash, place_of(index)}.append_to(edit(term, index).added);
}

void Postings::add(const EntryView& entry) {
  for (std::size_t at = 0; at < entry.labels.size(); at += kLabelSize) {
    add(Term::of_label(entry.labels.substr(at, kLabelSize)), entry.index);
  }
  for (const auto& member : indexed_members(entry.line)) add(Term::of_member(member), entry.index);
}

void Postings::erase_labels(std::uint64_t index, std::string_view labels) {
  for (std::size_t at = 0; index < end_ && at < labels.size(); at += kLabelSize) {
    edit(Term::of_label(labels.substr(at, kLabelSize)), index).erased.insert(place_of(index));
  }
}

void Postings::clear_long_span(std::uint64_t first) {
  for (std::uint64_t bucket = 0; bucket < Tier::kLong.buckets; ++bucket) {
    long_edits_[first / kLongSpan * Tier::kLong.buckets + bucket] = {.is_cleared = true};
  }
}

void Postings::store() {
  if (!long_edits_.empty()) store(Tier::kLong, std::exchange(long_edits_, {}));
  if (!short_edits_.empty()) store(Tier::kShort, std::exchange(short_edits_, {}));
}

void Postings::store(const Tier& tier, const Edits& edits) {
  const std::int64_t last = connection_.number(tier.last);
  std::map<std::uint64_t, std::string> rewritten;
  std::set<std::uint64_t> resized;
  for (const auto& item : edits) {
    const std::uint64_t id = item.first;
    const Edit& change = item.second;
    if (std::cmp_greater(id, last)) {
      if (!change.added.empty())
        connection_.prepare(tier.insert).bind(id).bind(change.added).step();
      continue;
    }
    std::string& bucket = rewritten[id];
    if (auto select = connection_.prepare(tier.read);
        !change.is_cleared && select.bind(id).step()) {
      bucket = select.bytes(0);
    }
    each_posting(bucket, [&](Posting posting, std::size_t at) {
      if (change.erased.contains(posting.place)) std::fill_n(&bucket[at], Posting::kSize, '\0');
    });
    bucket += change.added;
    if (change.is_cleared || !change.added.empty()) resized.insert(id);
  }
  reshape_without_copies(connection_, tier.table, resized, [&] {
    for (const std::uint64_t id : resized) {
      connection_.prepare(tier.remove).bind(id).step();
      const std::string zeros(rewritten[id].size(), '\0');
      if (!zeros.empty()) connection_.prepare(tier.insert).bind(id).bind(zeros).step();
    }
  });
  for (const auto& [id, bucket] : rewritten) {
    connection_.prepare(tier.table.overwrite).bind(bucket).bind(id).step();
  }
}

}  // namespace wg::store
