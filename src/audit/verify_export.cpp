#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "audit/replay.hpp"
#include "audit/verify.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace wg::audit {
namespace {

constexpr std::size_t kReadSize = std::size_t{256} << 10;
constexpr std::size_t kMaxExportLine = std::size_t{64} << 20;  // a policy's text, all escaped

// The lines of a file or a pipe, however it was saved.
class LineReader {
 public:
  LineReader(const std::string& path, const Progress& progress)
      : path_(path), file_(open_file(path, O_RDONLY)), progress_(progress) {
    struct stat about {};
    if (fstat(file_.get(), &about) == 0 && S_ISREG(about.st_mode)) total_ = about.st_size;
  }

  // The next line that is not blank. It lasts until the next call.
  std::optional<std::string_view> next() {
    while (true) {
      const std::size_t end = buffer_.find('\n', searched_);
      if (end == std::string::npos) {
        if (!fill()) return std::nullopt;
        continue;
      }
      const std::string_view line = std::string_view(buffer_).substr(start_, end - start_);
      searched_ = start_ = end + 1;
      if (const auto text = trim_saved_text(line); !text.empty()) return text;
    }
  }

 private:
  bool fill() {
    buffer_.erase(0, std::exchange(start_, 0));
    searched_ = buffer_.size();
    if (searched_ > kMaxExportLine) {
      fail(Fault::invalid, "{} has a line of over 64 MiB, so it is no export", inert(path_));
    }
    buffer_.resize(searched_ + kReadSize);
    const ssize_t count = TEMP_FAILURE_RETRY(read(file_.get(), &buffer_[searched_], kReadSize));
    if (count < 0) fail_file("read", path_);
    buffer_.resize(searched_ + count);
    if (done_ == 0 && (buffer_.starts_with("\xff\xfe") || buffer_.starts_with("\xfe\xff"))) {
      fail(Fault::invalid, "{} was saved as UTF-16; save the export as UTF-8", inert(path_));
    }
    done_ += count;
    if (progress_) progress_(done_, total_);
    if (count == 0 && !buffer_.empty()) buffer_ += '\n';
    return !buffer_.empty();
  }

  const std::string& path_;
  const Descriptor file_;
  const Progress& progress_;
  std::string buffer_;
  std::size_t start_ = 0;
  std::size_t searched_ = 0;
  std::uint64_t done_ = 0;
  std::uint64_t total_ = 0;
};

void replay_export(std::optional<std::string_view> line, LineReader& lines, Replay& replay) {
  Page page;
  Skim pair;
  for (std::uint64_t index = 0; line; line = lines.next(), ++index) {
    if (!pair.read(*line) || !pair.has("record") || pair.size() != (pair.has("evidence") ? 2 : 1)) {
      replay.add(page, Cores::all);  // which may hold an earlier flaw
      throw Flaw(index,
                 fmt::format("the line for record {} is not a record with its evidence", index));
    }
    if (!page.add({index, pair.raw("record"), "", pair.raw("evidence")})) {
      replay.add(std::exchange(page, {}), Cores::all);
    }
  }
  replay.add(page, Cores::all);
  replay.finish();
}

}  // namespace

json::Value verify_export(const std::string& path, const log::VerifierKey& key,
                          const std::vector<std::string>& notes, const Progress& progress,
                          std::optional<records::HeldOwners> owners) {
  Chain chain(key);
  chain.expect_owners(std::move(owners));
  chain.expect_given(notes);
  LineReader lines(path, progress);
  std::optional<Replay> replay;
  try {
    auto line = lines.next();
    if (line && line->starts_with(R"({"record":)")) {
      replay_export(line, lines, replay.emplace(chain, nullptr));
    } else {
      if (chain.held_owners()) {
        fail(Fault::invalid,
             "the owners' signatures are evidence, so export the log with --evidence");
      }
      for (; line; line = lines.next()) chain.add(*line);
    }
  } catch (const Flaw& flaw) {
    chain.stop_at(flaw);
  }
  json::Object report = chain.finish();
  if (replay) {
    replay->add_counts(report);
  } else {
    report.set("erased", 0);
    report.set("evidence", false);
    report.set("signatures", 0);
  }
  return report;
}

}  // namespace wg::audit
