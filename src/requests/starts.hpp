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
  void add(const Tag& name, Start start) {
    const std::lock_guard lock(mutex_);
    if (starts_.size() >= kMost) starts_.erase(starts_.begin());
    starts_.insert_or_assign(name, std::move(start));
  }

  std::optional<Start> take(const Tag& name) {
    const std::lock_guard lock(mutex_);
    const auto node = starts_.extract(name);
    return node ? std::optional(std::move(node.mapped())) : std::nullopt;
  }

 private:
  static constexpr std::size_t kMost = 4096;

  std::mutex mutex_;
  std::map<Tag, Start> starts_;
};

}  // namespace wg::requests
