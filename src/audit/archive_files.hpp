#pragma once

#include "ledger/ledger.hpp"

// The files of an archive. Each Archive record has two: the lines of its records, as a plain export
// has them, which never change; and the evidence of those that have left the store, encrypted as it
// was there, which an erasure rewrites.
namespace wg::audit {

// The smallest subtree that the store keeps the hash of. An archive holds whole ones.
constexpr std::uint64_t kArchiveBlock = 256;
// Unlogged rows: then an Archive record's `first`. Each holds the folder that it was written to.
constexpr std::string_view kArchiveFolders = "~z";

struct Segment {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  std::string folder;  // empty if its files were not found

  // What the names of a gate's files from `first` on start with.
  [[nodiscard]] static std::string name_start(std::string_view gate, std::uint64_t first);
  [[nodiscard]] std::string name(std::string_view gate) const;
  [[nodiscard]] std::string lines_path(std::string_view gate) const;
  [[nodiscard]] std::string evidence_path(std::string_view gate) const;
};

struct ArchivedEvidence {
  std::string labels;
  std::string sealed;
  static void fields(auto& s, auto&& f) { f(s.labels, s.sealed); }
};
using EvidenceFile = std::map<std::uint64_t, ArchivedEvidence>;

std::vector<std::string> read_archived_lines(const std::string& path);
EvidenceFile read_archived_evidence(const std::string& path);  // empty if there is no such file
void write_archived_evidence(const std::string& path, const EvidenceFile& evidence);

// Finds the files of a gate's archive, in the given folders or else where they were written.
class ArchiveFiles {
 public:
  // Throws Fault::not_found for a folder that is none.
  explicit ArchiveFiles(std::vector<std::string> folders = {});

  // Brings it up to date with the Archive records in `view`.
  void look(const ledger::View& view);
  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }
  [[nodiscard]] const Segment* first_missing() const;
  // Names the file, and says what to do.
  [[nodiscard]] std::string describe_missing(const Segment& segment) const;

  // Null unless a segment has it. It lasts until the next call.
  struct Loaded {
    Segment segment;
    std::vector<std::string> lines;
    EvidenceFile evidence;
    std::optional<std::pair<std::int64_t, std::uintmax_t>> evidence_version;
  };
  const Loaded* load(std::uint64_t index, bool with_evidence);

 private:
  std::vector<std::string> folders_;
  std::string gate_;
  std::uint64_t looked_at_ = 0;  // records
  std::vector<Segment> segments_;
  std::optional<Loaded> loaded_;
};

// A snapshot that shows archived records too. A scan goes oldest first, and takes no `members`. Its
// visitor may not scan with the same `files`. A record that is still in the store is taken from
// there. Scanning throws Fault::not_found where a file is needed and missing, and Fault::store if
// one differs from the store.
class WholeLog final : public store::Reader {
 public:
  WholeLog(const ledger::View& view, ArchiveFiles& files) : live_(view.chained), files_(files) {
    if (view.head.archived > 0) files.look(view);
  }

  std::optional<std::string> get(std::string_view key) override { return live_.get(key); }
  std::vector<store::Row> range(std::string_view from, std::string_view to,
                                std::size_t limit) override {
    return live_.range(from, to, limit);
  }
  void scan(const store::Scan& scan, const store::Visitor& visit) override;

 private:
  store::Reader& live_;
  ArchiveFiles& files_;
};

// Whether the lines that `log` shows for this block of records have the hash that the store keeps.
[[nodiscard]] bool is_in_tree(store::Reader& log, std::uint64_t block);

}  // namespace wg::audit
