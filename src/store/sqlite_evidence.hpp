#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/sqlite_connection.hpp"

// All evidence is one sequence of bytes, which the table `evidence` holds in rows of one page each.
// A row for each entry would leave up to a third of each page empty. A missing row reads as zeros.
namespace wg::store {

struct EvidencePlace {
  std::uint64_t at = 0;
  std::uint64_t size = 0;
};

// Remembers the last row, since a scan's next evidence is likely to be in it.
class EvidenceReader {
 public:
  explicit EvidenceReader(SqliteConnection& connection) : connection_(connection) {}
  // The answer lasts until the next call.
  std::string_view read(EvidencePlace place);

 private:
  SqliteConnection& connection_;
  std::optional<std::uint64_t> id_;
  std::string row_;
  std::string joined_;
};

// `at` is the end of the sequence.
void append_evidence(SqliteConnection& connection, std::uint64_t at, std::string_view bytes);
// Sets them to zeros, and frees each row that then holds nothing else.
void clear_evidence(SqliteConnection& connection, const std::vector<EvidencePlace>& places);

}  // namespace wg::store
