#include "audit/archive_files.hpp"

#include <algorithm>
#include <bit>
#include <filesystem>

#include "base/file.hpp"
#include "ledger/tree.hpp"

namespace wg::audit {
namespace {

constexpr std::size_t kMaxArchiveFile = std::size_t{4} << 30;
constexpr std::string_view kEvidenceHeader = "writgate evidence 1\n";

struct FiledEvidence {
  std::uint64_t index = 0;
  ArchivedEvidence evidence;
  static void fields(auto& s, auto&& f) { f(s.index, s.evidence); }
};

// Changes whenever the file is replaced.
std::pair<std::int64_t, std::uintmax_t> version_of_file(const std::string& path) {
  std::error_code absent;
  return {std::filesystem::last_write_time(path, absent).time_since_epoch().count(),
          std::filesystem::file_size(path, absent)};
}

}  // namespace

std::string Segment::name_start(std::string_view gate, std::uint64_t first) {
  return fmt::format("log-{}-{:012}-", inert(gate.substr(0, 8)), first);
}

std::string Segment::name(std::string_view gate) const {
  return fmt::format("{}{:012}", name_start(gate, first), end - 1);
}

std::string Segment::lines_path(std::string_view gate) const {
  return fmt::format("{}/{}.jsonl", folder, name(gate));
}

std::string Segment::evidence_path(std::string_view gate) const {
  return fmt::format("{}/{}.evidence", folder, name(gate));
}

std::vector<std::string> read_archived_lines(const std::string& path) {
  const std::string content = read_file(path, kMaxArchiveFile);
  std::vector<std::string> lines;
  for (std::string_view rest = content; !rest.empty();) {
    const std::size_t end = std::min(rest.find('\n'), rest.size() - 1) + 1;
    if (const auto line = trim_saved_text(rest.substr(0, end)); !line.empty()) {
      lines.emplace_back(line);
    }
    rest.remove_prefix(end);
  }
  return lines;
}

EvidenceFile read_archived_evidence(const std::string& path) {
  EvidenceFile evidence;
  if (!file_exists(path)) return evidence;
  const std::string content = read_file(path, kMaxArchiveFile);
  try {
    if (!content.starts_with(kEvidenceHeader)) fail(Fault::store, "it has no header");
    const std::string_view packed = std::string_view(content).substr(kEvidenceHeader.size());
    for (FiledEvidence& filed : unpack<std::vector<FiledEvidence>>(packed)) {
      evidence.emplace(filed.index, std::move(filed.evidence));
    }
  } catch (const Error& error) {
    if (error.fault() == Fault::memory) throw;
    fail(Fault::store, "the archive's file {} is damaged", inert(path));
  }
  return evidence;
}

void write_archived_evidence(const std::string& path, const EvidenceFile& evidence) {
  std::vector<FiledEvidence> filed;
  filed.reserve(evidence.size());
  for (const auto& [index, one] : evidence) filed.push_back({index, one});
  replace_file(path, std::string(kEvidenceHeader) + pack(filed));
}

ArchiveFiles::ArchiveFiles(std::vector<std::string> folders) : folders_(std::move(folders)) {
  for (const std::string& folder : folders_) {
    if (std::error_code absent; !std::filesystem::is_directory(folder, absent)) {
      fail(Fault::not_found, "the archive {} is not a folder", inert(folder));
    }
  }
}

void ArchiveFiles::look(const ledger::View& view) {
  if (!segments_.empty() && segments_.back().end >= view.head.archived) return;
  gate_ = view.ledger.identity().id;
  const store::Scan scan{.first = looked_at_,
                         .end = view.head.size,
                         .members = {{"type", std::string(records::Archive::kType)}}};
  view.chained.scan(scan, [&](const store::EntryView& entry) {
    const records::Record record = records::parse_record(entry.index, entry.line, "");
    const auto* archive = record.as<records::Archive>();
    if (archive == nullptr || archive->first != (segments_.empty() ? 0 : segments_.back().end) ||
        archive->end <= archive->first) {
      fail(Fault::store, "record {} does not archive the records that come next", entry.index);
    }
    Segment segment{archive->first, archive->end};
    std::vector<std::string> places = folders_;
    if (auto written = view.rows.get(std::string(kArchiveFolders) + big_endian(segment.first))) {
      places.push_back(unpack<std::string>(*written));
    }
    const auto found = std::find_if(places.begin(), places.end(), [&](const std::string& place) {
      std::error_code absent;
      return std::filesystem::is_regular_file(
          Segment{segment.first, segment.end, place}.lines_path(gate_), absent);
    });
    if (found != places.end()) segment.folder = *found;
    segments_.push_back(std::move(segment));
    return true;
  });
  looked_at_ = view.head.size;
}

const Segment* ArchiveFiles::first_missing() const {
  const auto missing = std::find_if(segments_.begin(), segments_.end(),
                                    [](const Segment& segment) { return segment.folder.empty(); });
  return missing == segments_.end() ? nullptr : &*missing;
}

std::string ArchiveFiles::describe_missing(const Segment& segment) const {
  return fmt::format(
      "the records {} to {} are archived in {}.jsonl, which was not found; name its folder with "
      "--archive",
      segment.first, segment.end - 1, segment.name(gate_));
}

const ArchiveFiles::Loaded* ArchiveFiles::load(std::uint64_t index, bool with_evidence) {
  const auto segment = std::partition_point(segments_.begin(), segments_.end(),
                                            [&](const Segment& one) { return one.end <= index; });
  if (segment == segments_.end()) return nullptr;
  if (segment->folder.empty()) fail(Fault::not_found, "{}", describe_missing(*segment));
  if (!loaded_ || loaded_->segment.first != segment->first) {
    const std::string path = segment->lines_path(gate_);
    std::vector<std::string> lines = read_archived_lines(path);
    if (lines.size() != segment->end - segment->first) {
      fail(Fault::store, "the archive's file {} has {} records, and must have {}", inert(path),
           lines.size(), segment->end - segment->first);
    }
    loaded_ = {*segment, std::move(lines)};
  }
  if (!with_evidence) return &*loaded_;
  const std::string path = segment->evidence_path(gate_);
  if (const auto version = version_of_file(path); loaded_->evidence_version != version) {
    loaded_->evidence = read_archived_evidence(path);
    loaded_->evidence_version = version;
  }
  return &*loaded_;
}

bool is_in_tree(store::Reader& log, std::uint64_t block) {
  log::TreeHasher tree;
  log.scan({.first = block * kArchiveBlock, .end = (block + 1) * kArchiveBlock},
           [&](const store::EntryView& entry) {
             tree.add(log::leaf_hash(entry.line));
             return true;
           });
  return tree.root() == ledger::subtrees_of(log)(std::countr_zero(kArchiveBlock), block);
}

void WholeLog::scan(const store::Scan& scan, const store::Visitor& visit) {
  if (scan.newest_first || !scan.members.empty()) {
    fail(Fault::internal, "an archive is scanned only by range, text and label, oldest first");
  }
  const auto admits = [&](const store::EntryView& entry) {
    bool labelled = scan.label.empty();
    for (std::size_t at = 0; at < entry.labels.size(); at += store::kLabelSize) {
      labelled = labelled || entry.labels.substr(at, store::kLabelSize) == scan.label;
    }
    return labelled && scan.admits(entry.line);
  };
  const bool with_evidence = scan.with_evidence || !scan.label.empty();
  std::uint64_t next = scan.first;
  bool going = true;
  // The records that the store lacks, up to `end`.
  const auto visit_archived = [&](std::uint64_t end) {
    while (going && next < end) {
      const ArchiveFiles::Loaded* file = files_.load(next, with_evidence);
      if (file == nullptr) return;
      for (; going && next < std::min(end, file->segment.end); ++next) {
        store::EntryView entry{next, file->lines[next - file->segment.first]};
        if (const auto kept = file->evidence.find(next);
            with_evidence && kept != file->evidence.end()) {
          entry.labels = kept->second.labels;
          entry.evidence = kept->second.sealed;
        }
        going = !admits(entry) || visit(entry);
      }
    }
  };
  const auto is_in_a_file = [&](std::uint64_t index) {
    const auto& all = files_.segments();
    const auto segment = std::partition_point(all.begin(), all.end(),
                                              [&](const Segment& one) { return one.end <= index; });
    return segment != all.end() && !segment->folder.empty();
  };
  const auto visit_stored = [&](const store::EntryView& entry) {
    visit_archived(entry.index);
    if (!going) return false;
    if (is_in_a_file(entry.index)) {
      const ArchiveFiles::Loaded* file = files_.load(entry.index, false);
      if (file->lines[entry.index - file->segment.first] != entry.line) {
        fail(Fault::store, "record {} is not the same in the store and in the archive",
             entry.index);
      }
    }
    next = entry.index + 1;
    return going = !admits(entry) || visit(entry);
  };

  // Among archived records, only a scan of all that the store has tells which it lacks.
  const std::uint64_t archived = files_.segments().empty() ? 0 : files_.segments().back().end;
  store::Scan rest = scan;
  if (scan.first < archived) {
    rest.first = std::min(archived, scan.end);
    live_.scan({.first = scan.first, .end = rest.first, .with_evidence = with_evidence},
               visit_stored);
    visit_archived(rest.first);
  }
  if (going && rest.first < rest.end) live_.scan(rest, visit);
}

}  // namespace wg::audit
