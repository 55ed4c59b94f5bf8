#include "store/sqlite_evidence.hpp"

#include <algorithm>
#include <map>

namespace wg::store {
namespace {

// The largest row that SQLite keeps within one page. As such a row fills its page, moving it leaves
// no copy in another page that is in use.
constexpr std::uint64_t kEvidenceRow = 4057;

// Calls `visit` with the id of each row that a place lies in, and the place within that row.
void each_evidence_row(EvidencePlace place, auto&& visit) {
  if (place.size > std::uint64_t{1} << 30) return;  // only an edit of the file gives such a size
  while (place.size > 0) {
    const std::uint64_t at = place.at % kEvidenceRow;
    const std::uint64_t size = std::min(place.size, kEvidenceRow - at);
    visit(place.at / kEvidenceRow, EvidencePlace{at, size});
    place = {place.at + size, place.size - size};
  }
}

// False if it is missing.
bool read_evidence_row(SqliteConnection& connection, std::uint64_t id, std::string& row) {
  auto select = connection.prepare("SELECT data FROM evidence WHERE id = ?");
  const bool is_there = select.bind(id).step();
  row = is_there ? select.bytes(0) : "";
  row.resize(kEvidenceRow);
  return is_there;
}

void overwrite_evidence_row(SqliteConnection& connection, std::uint64_t id, std::string_view row) {
  connection.prepare("UPDATE evidence SET data = ? WHERE id = ?").bind(row).bind(id).step();
}

}  // namespace

std::string_view EvidenceReader::read(EvidencePlace place) {
  joined_.clear();
  each_evidence_row(place, [&](std::uint64_t id, EvidencePlace part) {
    if (std::exchange(id_, std::nullopt) != id) read_evidence_row(connection_, id, row_);
    id_ = id;
    joined_.append(row_, part.at, part.size);
  });
  return joined_;
}

void append_evidence(SqliteConnection& connection, std::uint64_t at, std::string_view bytes) {
  std::string row;
  while (!bytes.empty()) {
    const std::uint64_t id = at / kEvidenceRow;
    const bool is_there = read_evidence_row(connection, id, row);
    const std::size_t size = bytes.copy(&row[at % kEvidenceRow], kEvidenceRow - at % kEvidenceRow);
    if (is_there) {
      overwrite_evidence_row(connection, id, row);
    } else {
      connection.prepare("INSERT INTO evidence VALUES (?, ?)").bind(id).bind(row).step();
    }
    at += size;
    bytes.remove_prefix(size);
  }
}

void clear_evidence(SqliteConnection& connection, const std::vector<EvidencePlace>& places) {
  std::map<std::uint64_t, std::vector<EvidencePlace>> by_row;
  for (const EvidencePlace& place : places) {
    each_evidence_row(place,
                      [&](std::uint64_t id, EvidencePlace part) { by_row[id].push_back(part); });
  }
  connection.script("PRAGMA secure_delete = ON");  // a row's neighbour may move, and free its page
  std::string row;
  for (const auto& [id, parts] : by_row) {
    read_evidence_row(connection, id, row);
    for (const EvidencePlace& part : parts) std::fill_n(&row[part.at], part.size, '\0');
    if (row.find_first_not_of('\0') != std::string::npos) {
      overwrite_evidence_row(connection, id, row);
    } else {
      connection.prepare("DELETE FROM evidence WHERE id = ?").bind(id).step();
    }
  }
  connection.script("PRAGMA secure_delete = FAST");
}

}  // namespace wg::store
