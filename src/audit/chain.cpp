#include "audit/chain.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "records/record.hpp"

namespace wg::audit {
namespace {

constexpr std::size_t kMaxRestoresListed = 1000;
constexpr std::size_t kTimeSize = 27;  // so that text order is time order

// `to_hex` takes constant time and allocates, which would cost as much as hashing the line.
bool spells(std::string_view hex, const Digest& digest) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  if (hex.size() != 2 * digest.bytes.size()) return false;
  for (std::size_t i = 0; i < digest.bytes.size(); ++i) {
    const unsigned byte = digest.bytes[i];
    if (hex[2 * i] != kDigits[byte >> 4] || hex[2 * i + 1] != kDigits[byte & 15]) return false;
  }
  return true;
}

}  // namespace

void Chain::expect_given(const std::vector<std::string>& notes) {
  for (std::size_t i = 0; i < notes.size(); ++i) expect(notes[i], i);
}

void Chain::blame_checkpoint(std::optional<std::size_t> given) {
  if (given) problems_.back().object().set("checkpoint", *given);
}

void Chain::expect(std::string_view note, std::optional<std::size_t> given) {
  try {
    Expected expected{log::open_checkpoint(note, key_), given};
    const auto later = std::find_if(expected_.rbegin(), expected_.rend(), [&](const Expected& e) {
      return e.checkpoint.size <= expected.checkpoint.size;
    });
    expected_.insert(later.base(), std::move(expected));
  } catch (const Error& error) {
    if (error.fault() != Fault::invalid) throw;
    add_problem(fmt::format("{}: {}", given ? "a given checkpoint" : "the gate's checkpoint file",
                            error.what()));
    blame_checkpoint(given);
  }
}

void Chain::start_from(log::TreeHasher tree) {
  tree_ = std::move(tree);
  start_ = size();
  compare_checkpoints();
}

void Chain::add(std::string_view line) {
  if (line.size() > records::kMaxRecordSize || !skim_.read(line)) {
    throw Flaw(size(), fmt::format("record {} is not one line of canonical JSON", size()));
  }
  const std::string_view type = skim_.text("type");
  if (type == records::Init::kType) times_rise_ = skim_.number("format") == 1U;
  // An upgrade may write these before its own record.
  if (type == records::Recount::kType || type == records::Carry::kType ||
      type == records::Upgrade::kType) {
    times_rise_ = false;
  }
  check_place();
  if (type == records::Restore::kType && restores_.size() < kMaxRestoresListed) {
    json::Object restore{{"cause", inert(skim_.text("cause"))},
                         {"index", size()},
                         {"time", inert(skim_.text("time"))}};
    if (const auto lost = skim_.number("lost_size")) restore.set("lost_size", *lost);
    restores_.emplace_back(std::move(restore));
  }
  time_ = skim_.text("time");
  last_ = log::leaf_hash(line);
  tree_.add(last_);
  compare_checkpoints();
}

void Chain::check_place() const {
  const std::uint64_t index = size();
  if (const auto claimed = skim_.number("index"); claimed != index) {
    throw Flaw(index, fmt::format("record {} is missing or out of place: {} stands there", index,
                                  claimed ? fmt::format("record {}", *claimed) : "no record"));
  }
  if ((index == 0 || index != start_) && !spells(skim_.text("prev"), last_)) {
    if (index == 0) throw Flaw(0, "record 0 does not start a chain");
    throw Flaw(index - 1, fmt::format("record {} was altered, or the hash of it in record {} was",
                                      index - 1, index));
  }
  if (const std::string_view time = skim_.text("time");
      time.size() != kTimeSize || (times_rise_ && time < time_)) {
    throw Flaw(index, fmt::format("record {} has no time, or one before the last record's", index));
  }
  if ((skim_.text("type") == "init") != (index == 0)) {
    throw Flaw(index, fmt::format("record {}: the first record, and no other, is an init", index));
  }
  if (index == 0 && skim_.text("log_key") != key_.to_string()) {
    throw Flaw(0, "record 0 names another log key, so this is another gate's log or a forgery");
  }
}

void Chain::compare_checkpoints() {
  for (; reached_ < expected_.size() && expected_[reached_].checkpoint.size <= size(); ++reached_) {
    const log::Checkpoint& checkpoint = expected_[reached_].checkpoint;
    expected_[reached_].matches = checkpoint.size == size() && checkpoint.root == tree_.root();
  }
}

void Chain::stop_at(const Flaw& flaw) {
  stopped_ = true;
  add_problem(flaw.what(), flaw.index);
}

void Chain::add_problem(std::string message, std::optional<std::uint64_t> index) {
  json::Object problem{{"message", std::move(message)}};
  if (index) problem.set("index", *index);
  problems_.emplace_back(std::move(problem));
}

void Chain::report_mismatch(const Expected& expected, std::uint64_t covered) {
  const std::uint64_t signed_size = expected.checkpoint.size;
  const char* whose = expected.given ? "a given" : "the gate's";
  if (signed_size > size() && stopped_) return;  // the check never came that far
  if (signed_size < start_) {
    if (!expected.given) return;
    add_problem(
        fmt::format("a given checkpoint of {} records cannot be checked without the "
                    "archive; name its folder with --archive",
                    signed_size));
  } else if (signed_size <= size()) {
    add_problem(
        fmt::format("the log is not the one that {} checkpoint was made of: at least one "
                    "of the records {} to {} was rewritten",
                    whose, covered, signed_size - 1));
  } else {
    add_problem(fmt::format("the log ends after {} records, and {} checkpoint covers {}: its tail "
                            "was cut off, or an older copy was put back",
                            size(), whose, signed_size),
                size());
  }
  blame_checkpoint(expected.given);
}

json::Object Chain::finish() {
  if (size() == 0 && !stopped_) add_problem("the log has no records", 0);
  std::uint64_t covered = 0;
  json::Array checkpoints;
  for (const Expected& expected : expected_) {
    if (expected.matches) {
      covered = expected.checkpoint.size;
    } else {
      report_mismatch(expected, covered);
    }
    checkpoints.emplace_back(json::Object{{"given", expected.given.has_value()},
                                          {"matches", expected.matches},
                                          {"size", expected.checkpoint.size}});
  }
  return {{"checkpoints", std::move(checkpoints)},
          {"covered", covered},
          {"ok", problems_.empty()},
          {"problems", problems_},
          {"restores", restores_},
          {"root", to_hex(tree_.root().view())},
          {"size", size()}};
}

}  // namespace wg::audit
