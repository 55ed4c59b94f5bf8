#pragma once

#include <map>
#include <mutex>

#include "ledger/rows.hpp"

namespace wg::requests {

// What completing a write needs of the decision that started it.
struct Start {
  std::uint64_t steps = 0;  // of the request's row, as that decision left it
  Tag intent;
  std::optional<Digest> intent_digest;  // none if the evidence was erased
  std::string policy;
  std::string executor;
  std::string labels;
};

// The writes that this process started lately, so that `complete` need not read and decrypt their
// decisions. It is only a hint, which the completing transaction checks.
class Starts {
 public:
  void add(const Tag& name, Time restored_at, Start start) {
    const std::lock_guard lock(mutex_);
    if (starts_.size() >= kMost) starts_.erase(starts_.begin());
    starts_.insert_or_assign(name, std::move(start));
    recent_.resize(kRecent);
    const std::uint64_t mark = mark_of(name, restored_at);
    recent_[mark % kRecent] = mark;
  }

  // True only for a write that this process has started since that restore, and for most such of
  // the last few minutes.
  [[nodiscard]] bool has_started(const Tag& name, Time restored_at) {
    const std::lock_guard lock(mutex_);
    const std::uint64_t mark = mark_of(name, restored_at);
    return !recent_.empty() && recent_[mark % kRecent] == mark;
  }

  std::optional<Start> take(const Tag& name) {
    const std::lock_guard lock(mutex_);
    const auto node = starts_.extract(name);
    return node ? std::optional(std::move(node.mapped())) : std::nullopt;
  }

 private:
  static constexpr std::size_t kMost = 4096;
  static constexpr std::size_t kRecent = 32768;

  static std::uint64_t mark_of(const Tag& name, Time restored_at) {
    return std::hash<std::string_view>()(name.view()) ^ restored_at.time_since_epoch().count();
  }

  std::mutex mutex_;
  std::map<Tag, Start> starts_;
  std::vector<std::uint64_t> recent_;
};

}  // namespace wg::requests
