#include "store/postgres_log.hpp"

#include <sodium.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/pack.hpp"
#include "store/members.hpp"
#include "store/postgres_routines.hpp"

namespace wg::store {
namespace {

// A scan's pages grow from the first size to the last, and end at the row that passes the bytes.
constexpr std::uint64_t kFirstPageRows = 32;
constexpr std::uint64_t kLastPageRows = 2048;
constexpr std::uint64_t kPageBytes = 4 << 20;
// A search that finds nothing must still answer in time, so it looks at this many records a trip.
constexpr std::uint64_t kSearchStretch = 20000;

// As PostgreSQL sends and receives a bit string: its length, and then the bits from the left.
class BlockBits {
 public:
  BlockBits() : bytes_(big_endian(kBlockSize).substr(4) + std::string(kBlockSize / 8, '\0')) {}
  explicit BlockBits(std::string_view sent) : BlockBits() {
    sent.copy(bytes_.data(), bytes_.size());
  }
  void set(std::size_t bit) { byte(bit) |= mask(bit); }
  [[nodiscard]] bool has(std::size_t bit) { return (byte(bit) & mask(bit)) != 0; }
  // Keeps the bits that `other` has too. False if none is left.
  bool intersect(BlockBits& other) {
    unsigned left = 0;
    for (std::size_t bit = 0; bit < kBlockSize; bit += 8) left |= byte(bit) &= other.byte(bit);
    return left != 0;
  }
  [[nodiscard]] std::string_view bytes() const { return bytes_; }

 private:
  unsigned char& byte(std::size_t bit) { return unsigned_buffer(bytes_)[4 + bit / 8]; }
  static unsigned mask(std::size_t bit) { return 0x80U >> (bit % 8); }
  std::string bytes_;
};

// A digest, since a member's text may be too long for a key.
std::string member_term(const std::pair<std::string, std::string>& member) {
  const std::string named = member.first + '\0' + member.second;
  std::string term(kLabelSize, '\0');
  start_sodium();
  crypto_generichash(unsigned_buffer(term), term.size(), unsigned_data(named), named.size(),
                     nullptr, 0);
  return term;
}

class LogScan {
 public:
  LogScan(const PostgresQuery& ask, const Scan& scan, const Visitor& visit)
      : ask_(ask), scan_(scan), visit_(visit), order_(scan.newest_first ? "DESC" : "ASC") {
    for (const std::string& part : scan.containing) parts_.add(part);
  }

  void run(const Entries& fetched) {
    const std::uint64_t end = std::min(scan_.end, Scan().end);
    if (scan_.first >= end) return;
    if (end - scan_.first == 1 && scan_.with_evidence) return visit_one(scan_.first, fetched);
    if (scan_.label.empty() && scan_.members.empty()) return by_place(scan_.first, end);
    by_terms(scan_.first / kBlockSize, (end - 1) / kBlockSize + 1, end);
  }

  // The first `rows` entries from `first` to `end`, or of the listed ones, in one trip.
  [[nodiscard]] PostgresRows page_of(std::uint64_t first, std::uint64_t end, std::uint64_t rows,
                                     const std::vector<std::uint64_t>& listed) const {
    PostgresArray indexes(PostgresArray::Of::int8);
    for (const std::uint64_t index : listed) indexes.add(big_endian(index));
    return ask_(page_sql(!listed.empty()), {big_endian(first), big_endian(end), big_endian(rows),
                                            big_endian(kPageBytes), parts_, indexes});
  }

 private:
  // The parameters are the first index, the end, the rows and bytes of a page, the parts that a
  // line must hold, and perhaps the indexes. Sizes are known without reading the values that they
  // are of.
  [[nodiscard]] std::string page_sql(bool is_listed) const {
    return fmt::format(
        "SELECT idx, line, labels, body FROM (SELECT *, sum(length(line) + coalesce(length(body), "
        "0))"
        " OVER (ORDER BY idx {0} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before"
        " FROM (SELECT idx, line, {1} AS body, {2} WHERE idx >= $1::int8 AND idx < $2::int8 {3}"
        " AND (cardinality($5::bytea[]) = 0 OR NOT EXISTS"
        " (SELECT FROM unnest($5) part WHERE position(part IN line) = 0))"
        " ORDER BY idx {0} LIMIT $3::int8) page) sized"
        " WHERE coalesce(before, 0) < $4::int8 ORDER BY idx {0}",
        order_, scan_.with_evidence ? "body" : "''::bytea",
        scan_.with_evidence || !scan_.label.empty()
            ? "labels FROM writgate_records LEFT JOIN LATERAL (SELECT labels, body"
              " FROM writgate_evidence e WHERE e.idx = writgate_records.idx OFFSET 0) e ON true"
            : "''::bytea AS labels FROM writgate_records",
        is_listed ? "AND idx = ANY ($6::int8[])" : "AND cardinality($6::int8[]) = 0");
  }

  // A host's role can add to the index, so what it finds is checked against the entry itself.
  [[nodiscard]] bool offer(EntryView entry) const {
    if (!scan_.label.empty() && !has_label(entry.labels, scan_.label)) return true;
    if (!scan_.with_evidence) entry.labels = {};
    return !has_members(entry.line, scan_.members) || visit_(entry);
  }

  void visit_one(std::uint64_t index, const Entries& fetched) const {
    const auto visit = [&](std::string_view line, std::string_view labels, std::string_view body) {
      static_cast<void>(scan_.admits(line) && offer({index, line, labels, body}));
    };
    if (const auto known = fetched.find(index); known != fetched.end()) {
      const Entry entry = known->second;  // the visitor may have others fetched
      return visit(entry.line, entry.labels, entry.evidence);
    }
    // A page's query would take longer to plan than to run.
    const PostgresRows found = ask_(
        "SELECT line, labels, body FROM writgate_records LEFT JOIN writgate_evidence USING (idx)"
        " WHERE idx = $1::int8",
        {big_endian(index)});
    if (found.size() != 0) visit(found.bytes(0, 0), found.bytes(0, 1), found.bytes(0, 2));
  }

  // Visits the entries from `first` to `end`, or only the listed ones. False when the visitor
  // stops.
  bool between(std::uint64_t first, std::uint64_t end,
               const std::vector<std::uint64_t>& listed = {}) {
    while (first < end) {
      const std::uint64_t rows = std::exchange(rows_, std::min(rows_ * 4, kLastPageRows));
      const PostgresRows page = page_of(first, end, rows, listed);
      std::uint64_t bytes = 0;
      for (int row = 0; row < page.size(); ++row) {
        const EntryView entry{page.number(row, 0), page.bytes(row, 1), page.bytes(row, 2),
                              page.bytes(row, 3)};
        if (!offer(entry)) return false;
        bytes += entry.line.size() + entry.evidence.size();
        (scan_.newest_first ? end : first) = scan_.newest_first ? entry.index : entry.index + 1;
      }
      if (static_cast<std::uint64_t>(page.size()) < rows && bytes < kPageBytes) break;
    }
    return true;
  }

  void by_place(std::uint64_t first, std::uint64_t end) {
    while (!scan_.containing.empty() && end - first > kSearchStretch) {
      const PostgresRows next =
          ask_(fmt::format("SELECT idx FROM writgate_records WHERE idx >= $1::int8"
                           " AND idx < $2::int8 ORDER BY idx {} OFFSET $3::int8 LIMIT 1",
                           order_),
               {big_endian(first), big_endian(end), big_endian(kSearchStretch)});
      if (next.size() == 0) break;
      const std::uint64_t border = next.number(0, 0);
      if (!(scan_.newest_first ? between(border, end) : between(first, border))) return;
      (scan_.newest_first ? end : first) = border;
    }
    between(first, end);
  }

  // Each term's first `most` blocks from `first` to `end`, in one trip.
  std::vector<std::map<std::uint64_t, BlockBits>> blocks_of_terms(std::uint64_t first,
                                                                  std::uint64_t end,
                                                                  std::uint64_t most) {
    PostgresArray labels, members;
    if (!scan_.label.empty()) labels.add(scan_.label);
    for (const auto& member : scan_.members) members.add(member_term(member));
    const auto part = [&](std::string_view terms, std::string_view table, std::string_view place) {
      return fmt::format(
          "SELECT {2}, block, bits FROM unnest({0}::bytea[]) WITH ORDINALITY AS wanted (t, place),"
          " LATERAL (SELECT block, bits FROM {1} WHERE term = t AND block >= $1::int8"
          " AND block < $2::int8 ORDER BY block {3} LIMIT $3::int8) blocks",
          terms, table, place, order_);
    };
    const PostgresRows found =
        ask_(part("$4", "writgate_members", "place - 1") + " UNION ALL " +
                 part("$5", "writgate_labels", "cardinality($4)"),
             {big_endian(first), big_endian(end), big_endian(most), members, labels});
    std::vector<std::map<std::uint64_t, BlockBits>> blocks(scan_.members.size() +
                                                           (scan_.label.empty() ? 0 : 1));
    for (int row = 0; row < found.size(); ++row) {
      blocks.at(found.number(row, 0)).emplace(found.number(row, 1), found.bytes(row, 2));
    }
    return blocks;
  }

  // `first` and `end` are blocks. Each round is whole up to the nearest end of a full page, and the
  // next skips the blocks that some term is already known to lack.
  void by_terms(std::uint64_t first, std::uint64_t end, std::uint64_t end_index) {
    constexpr std::uint64_t kFirstBlocks = 128;
    constexpr std::uint64_t kMostBlocks = 8192;
    for (std::uint64_t most = kFirstBlocks; first < end; most = std::min(most * 8, kMostBlocks)) {
      auto terms = blocks_of_terms(first, end, most);
      std::vector<std::uint64_t> common;
      for (auto& [block, bits] : terms.front()) {
        if (std::all_of(terms.begin(), terms.end(), [&, at = block, &all = bits](auto& term) {
              const auto same = term.find(at);
              return same != term.end() && all.intersect(same->second);
            })) {
          common.push_back(block);
        }
      }
      if (scan_.newest_first) std::reverse(common.begin(), common.end());
      if (!visit_blocks(common, terms.front(), end_index)) return;

      std::uint64_t known = scan_.newest_first ? first : end;
      for (const auto& term : terms) {
        if (term.size() < most) continue;
        known = scan_.newest_first ? std::max(known, term.begin()->first)
                                   : std::min(known, term.rbegin()->first + 1);
      }
      (scan_.newest_first ? end : first) = known;
      for (const auto& term : terms) {
        const auto next = term.lower_bound(first);
        if (next != term.end() && next->first < end) {
          first = scan_.newest_first ? first : next->first;
          end = scan_.newest_first ? std::prev(term.lower_bound(end))->first + 1 : end;
        } else if (term.size() < most) {
          return;
        }
      }
    }
  }

  bool visit_blocks(const std::vector<std::uint64_t>& blocks,
                    std::map<std::uint64_t, BlockBits>& bits, std::uint64_t end) {
    std::vector<std::uint64_t> listed;
    const auto visit_listed = [&] {
      const auto [low, high] = std::minmax(listed.front(), listed.back());
      const bool goes_on = between(low, high + 1, listed);
      listed.clear();
      return goes_on;
    };
    for (const std::uint64_t block : blocks) {
      BlockBits& found = bits.at(block);
      for (std::size_t step = 0; step < kBlockSize; ++step) {
        const std::size_t bit = scan_.newest_first ? kBlockSize - 1 - step : step;
        const std::uint64_t index = block * kBlockSize + bit;
        if (!found.has(bit) || index < scan_.first || index >= end) continue;
        listed.push_back(index);
        if (listed.size() == rows_ && !visit_listed()) return false;
      }
    }
    return listed.empty() || visit_listed();
  }

  const PostgresQuery& ask_;
  const Scan& scan_;
  const Visitor& visit_;
  const std::string_view order_;
  PostgresArray parts_;
  std::uint64_t rows_ =
      scan_.expected == 0 ? kFirstPageRows : std::min(scan_.expected, kLastPageRows);
};

}  // namespace

void scan_postgres(const PostgresQuery& ask, const Scan& scan, const Visitor& visit,
                   const Entries& fetched) {
  LogScan(ask, scan, visit).run(fetched);
}

Entries fetch_postgres_entries(const PostgresQuery& ask,
                               const std::vector<std::uint64_t>& indexes) {
  if (indexes.empty()) return {};
  const Scan all{.with_evidence = true};
  const PostgresRows page =
      LogScan(ask, all, Visitor()).page_of(all.first, all.end, kLastPageRows, indexes);
  Entries entries;
  for (int row = 0; row < page.size(); ++row) {
    entries[page.number(row, 0)] = {page.number(row, 0), std::string(page.bytes(row, 1)),
                                    std::string(page.bytes(row, 2)),
                                    std::string(page.bytes(row, 3))};
  }
  return entries;
}

MemberRows::MemberRows(const std::vector<EntryView>& entries) {
  std::map<std::pair<Members::value_type, std::uint64_t>, BlockBits> rows;
  for (const EntryView& entry : entries) {
    for (auto& member : indexed_members(entry.line)) {
      rows[{std::move(member), entry.index / kBlockSize}].set(entry.index % kBlockSize);
    }
  }
  for (const auto& [place, found] : rows) {
    terms.add(member_term(place.first));
    blocks.add(big_endian(place.second));
    bits.add(found.bytes());
  }
}

}  // namespace wg::store
