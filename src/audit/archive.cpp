// Archiving has two passes, each of which can stop anywhere. The first writes the lines of each
// segment to a file, and only then logs its Archive record. The second goes through the segments,
// adds to each one's evidence file, and only then takes those records out of the store.

#include "audit/archive.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <thread>

#include "base/file.hpp"
#include "requests/closures.hpp"

namespace wg::audit {
namespace {

// A segment is read into memory whole.
constexpr std::uint64_t kSegmentRecords = 4096;
constexpr std::size_t kSegmentBytes = std::size_t{16} << 20;
constexpr std::size_t kRemovedAtOnce = 128;  // in one transaction, which writers must wait for

// Replaces a segment's evidence file with what `change` makes of it, if that returns true.
void change_evidence(const Segment& segment, std::string_view gate,
                     const std::function<bool(EvidenceFile&)>& change) {
  const ForkGuard guard;
  const Descriptor folder = open_file(segment.folder, O_RDONLY | O_DIRECTORY);
  const FileLock lock(folder, segment.folder);
  const std::string path = segment.evidence_path(gate);
  // A replacement that was cut short leaves a copy, which no erasure would reach.
  for (const std::string& name : names_in(segment.folder)) {
    if (name.starts_with(segment.name(gate) + ".evidence."))
      discard_file(segment.folder + "/", name);
  }
  EvidenceFile evidence = read_archived_evidence(path);
  if (change(evidence)) write_archived_evidence(path, evidence);
}

std::string make_archive_folder(const std::string& path) {
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) fail_file("make the folder", path);
  open_file(path, O_RDONLY | O_DIRECTORY);
  std::string whole = std::filesystem::canonical(path);
  sync_parent(whole);
  return whole;
}

class Archiver {
 public:
  Archiver(ledger::Ledger& ledger, Time before, const std::string& folder, std::string_view by,
           const Progress& progress)
      : ledger_(ledger),
        gate_(ledger.identity().id),
        before_(before),
        folder_(make_archive_folder(folder)),
        by_(by),
        progress_(progress) {}

  json::Value run() {
    requests::record_lapses(ledger_);
    const std::uint64_t first =
        ledger_.read([](const ledger::View& view) { return view.head.archived; });
    std::uint64_t end = first;
    while (const auto segment = write_segment(end)) {
      log_segment(*segment);
      end = segment->end;
      if (progress_) progress_(0, 0);
    }
    // So that the gate's own checkpoint never needs the files.
    ledger_.checkpoints().write();

    ArchiveFiles files({folder_});
    ledger_.inspect([&](const ledger::View& view) { files.look(view); });
    for (const Segment& segment : std::vector(files.segments())) {
      if (segment.end > end) break;
      if (!segment.folder.empty()) move_segment(files, segment, end);
      if (progress_) progress_(segment.end, end);
    }
    forget_erased(ledger_, files);
    const ForkGuard guard;
    ledger_.store().scrub();
    return json::Object{
        {"archived", end - first},
        {"end", end},
        {"folder", inert(folder_)},
        {"earlier_folders", json::Array(earlier_folders_.begin(), earlier_folders_.end())},
        {"kept", kept_},
        {"removed", removed_}};
  }

 private:
  // None if the block at `first` is not whole, or has a record that is too new.
  std::optional<std::string> read_block(std::uint64_t first, std::size_t& bytes) {
    return ledger_.inspect([&](const ledger::View& view) -> std::optional<std::string> {
      if (first + kArchiveBlock > view.head.size) return std::nullopt;
      if (view.head.archived > first) fail_overtaken();
      if (!is_in_tree(view.chained, first / kArchiveBlock)) fail_altered(first);
      std::optional<std::string> lines = "";
      view.chained.scan({.first = first, .end = first + kArchiveBlock, .with_evidence = true},
                        [&](const store::EntryView& entry) {
                          const Time time = records::parse_record(entry.index, entry.line, "").time;
                          // A time that is still to come is a wrong clock's, and holds nothing up.
                          if (time >= before_ && time <= view.now) lines.reset();
                          if (lines) lines->append(entry.line) += '\n';
                          bytes += entry.line.size() + entry.evidence.size();
                          return lines.has_value();
                        });
      return lines;
    });
  }

  std::optional<Segment> write_segment(std::uint64_t first) {
    Segment segment{first, first, folder_};
    std::string lines;
    for (std::size_t bytes = 0; segment.end - first < kSegmentRecords && bytes < kSegmentBytes;) {
      const auto block = read_block(segment.end, bytes);
      if (!block) break;
      lines += *block;
      segment.end += kArchiveBlock;
    }
    if (lines.empty()) return std::nullopt;

    // Such a file is from a run that was cut short, or from before the store was restored.
    std::vector<std::string> earlier;
    for (const std::string& name : names_in(folder_)) {
      if (!name.starts_with(Segment::name_start(gate_, first))) continue;
      if (name.find(".jsonl.") != std::string::npos) discard_file(folder_ + "/", name);  // a draft
      if (!name.ends_with(".jsonl")) continue;
      const std::string path = folder_ + "/" + name;
      const std::string evidence = std::filesystem::path(path).replace_extension(".evidence");
      const bool is_same = path == segment.lines_path(gate_);
      if (!lines.starts_with(read_file(path, SIZE_MAX / 2)) ||
          (!is_same && file_exists(evidence))) {
        fail(Fault::refused,
             "{} is from another run of the log or of archiving; use another folder", inert(path));
      }
      if (!is_same) earlier.push_back(path);
    }
    replace_file(segment.lines_path(gate_), lines);
    for (const std::string& path : earlier) discard_file(path, "");
    return segment;
  }

  void log_segment(const Segment& segment) {
    const std::string key = std::string(kArchiveFolders) + big_endian(segment.first);
    ledger_.write([&](ledger::Writer& writer) {
      if (writer.rows.get(key)) fail_overtaken();
      writer.draft.put(key, pack(folder_));
      writer.append({records::Archive{segment.first, segment.end, by_}});
    });
    ledger_.catch_up();
  }

  // The records of the gate as a whole stay, since keys, policies and erasures are read from them.
  bool may_leave(const ledger::View& view, const records::Record& record, std::uint64_t end) {
    if (!record.request) {
      return record.is<records::Decision>() || record.is<records::Summary>() ||
             record.is<records::SandboxRun>() || record.is<records::Recount>();
    }
    const ledger::RequestRow row = ledger::require_request(view.rows, *record.request);
    const auto known = ledger::get_row<ledger::RequestRecords>(
        view.chained, ledger::row_key::request_records(*record.request));
    if (row.open || known.steps != row.steps || known.last >= end) return false;
    // A result with no receipt can still get one.
    const auto ending = known.finished == 0 ? std::nullopt : view.chained.entry(known.finished);
    if (!ending) return true;
    const records::Record finished = records::parse_record(ending->index, ending->line, "");
    const auto* result = finished.as<records::Result>();
    return result == nullptr || !result->executor_key.empty() || ending->evidence.empty();
  }

  std::vector<store::Entry> find_leaving(const ledger::View& view, const Segment& segment,
                                         std::uint64_t end, std::uint64_t& kept) {
    std::vector<std::pair<store::Entry, records::Record>> stored;
    view.chained.scan({.first = segment.first, .end = segment.end, .with_evidence = true},
                      [&](const store::EntryView& entry) {
                        stored.emplace_back(store::Entry{entry.index, "", std::string(entry.labels),
                                                         std::string(entry.evidence)},
                                            records::parse_record(entry.index, entry.line, ""));
                        const auto& request = stored.back().second.request;
                        if (request) view.prefetch_request(*request);
                        return true;
                      });
    std::vector<store::Entry> leaving;
    for (auto& [entry, record] : stored) {
      if (may_leave(view, record, end)) leaving.push_back(std::move(entry));
    }
    kept = stored.size() - leaving.size();
    return leaving;
  }

  void move_segment(ArchiveFiles& files, const Segment& segment, std::uint64_t end) {
    std::uint64_t kept = 0;
    const auto leaving = ledger_.inspect([&](const ledger::View& view) {
      auto found = find_leaving(view, segment, end, kept);
      // Nothing leaves the store until the file, as it is read back, is known to hold it.
      WholeLog whole(view, files);
      for (auto first = segment.first; !found.empty() && first < segment.end;
           first += kArchiveBlock) {
        if (!is_in_tree(whole, first / kArchiveBlock)) fail_altered(first);
      }
      return found;
    });
    kept_ += kept;
    if (leaving.empty()) return;
    if (segment.folder != folder_) earlier_folders_.insert(inert(segment.folder));
    change_evidence(segment, gate_, [&](EvidenceFile& evidence) {
      for (const store::Entry& entry : leaving) {
        if (!entry.evidence.empty()) evidence[entry.index] = {entry.labels, entry.evidence};
      }
      return true;
    });
    for (std::size_t first = 0; first < leaving.size(); first += kRemovedAtOnce) {
      const std::size_t count = std::min(kRemovedAtOnce, leaving.size() - first);
      ledger_.write([&](ledger::Writer& writer) {
        for (std::size_t i = 0; i < count; ++i) writer.draft.remove_entry(leaving[first + i].index);
      });
      removed_ += count;
      if (progress_) progress_(leaving[first + count - 1].index, end);
      // Writers of other processes poll for their turn.
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }

  [[noreturn]] static void fail_overtaken() {
    fail(Fault::refused, "another run is archiving the same records; try again when it has ended");
  }
  [[noreturn]] static void fail_altered(std::uint64_t first) {
    fail(Fault::store,
         "the records {} to {} are not as the log's tree has them; run `writgate log verify`",
         first, first + kArchiveBlock - 1);
  }

  ledger::Ledger& ledger_;
  const std::string gate_;
  const Time before_;
  const std::string folder_;
  const std::string by_;
  const Progress& progress_;
  std::set<std::string>
      earlier_folders_;  // of other runs, which now hold records that this removed
  std::uint64_t kept_ = 0;
  std::uint64_t removed_ = 0;
};

}  // namespace

json::Value archive(ledger::Ledger& ledger, Time before, const std::string& folder,
                    std::string_view by, const Progress& progress) {
  return Archiver(ledger, before, folder, by, progress).run();
}

void forget_erased(ledger::Ledger& ledger, ArchiveFiles& files) {
  ledger.catch_up();
  const std::uint64_t archived = ledger.inspect([&](const ledger::View& view) {
    if (view.head.archived > 0) files.look(view);
    return view.head.archived;
  });
  if (archived == 0) return;
  std::vector<bool> erased(archived);
  walk(ledger, {.members = {{"type", std::string(records::Erasure::kType)}}}, kSkimPage,
       [&](const ledger::View& /*view*/, const store::EntryView& entry) {
         const records::Record record = records::parse_record(entry.index, entry.line, "");
         for (const std::uint64_t index : std::get<records::Erasure>(record.body).records) {
           if (index < archived) erased[index] = true;
         }
         return true;
       });
  const auto is_erased = [&](std::uint64_t index) { return index < archived && erased[index]; };
  for (const Segment& segment : files.segments()) {
    std::uint64_t index = segment.first;
    while (index < segment.end && !is_erased(index)) ++index;
    if (index == segment.end || segment.folder.empty()) continue;
    change_evidence(segment, ledger.identity().id, [&](EvidenceFile& evidence) {
      return std::erase_if(evidence, [&](const auto& one) { return is_erased(one.first); }) > 0;
    });
  }
}

}  // namespace wg::audit
