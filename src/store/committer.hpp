#pragma once

#include <exception>
#include <mutex>

#include "store/draft.hpp"

namespace wg::store {

// Group commit: callers that arrive while one commit is syncing share the next. A shared store
// has a few commits under way at once.
class Committer {
 public:
  using Work = std::function<void(Draft&)>;
  // Called with each batch once it is durable, and how long its transaction took, before any caller
  // returns. Must not throw. For a shared store, several threads may call it at once.
  using Observer = std::function<void(const Batch&, std::chrono::nanoseconds)>;

  explicit Committer(Store& store, Observer observer = {})
      : store_(store), observer_(std::move(observer)) {}

  // Runs `work` as if alone, perhaps in another caller's thread. Returns when all that it wrote and
  // all that it read is durable. If it throws, its changes alone are dropped. In a shared store it
  // is run again whenever what it read has changed, so only its last run may have any effect.
  // `keys` are rows that it expects to read.
  void run(const Work& work, const std::vector<std::string>& keys = {});

 private:
  struct Job;

  Job* next_waiting();
  void take_batch(Job& first);
  // False if what they read has changed, and they must run again.
  bool commit(Job* first) noexcept;
  void persist(Job& job);
  static void release(Job* first) noexcept;

  Store& store_;
  const Observer observer_;
  std::mutex mutex_;
  Job* first_waiting_ = nullptr;
  Job* last_waiting_ = nullptr;
  std::size_t waiting_ = 0;
  std::size_t taken_ = 0;    // by the latest batch
  std::size_t leaders_ = 0;  // callers that are committing, or have been told to
};

}  // namespace wg::store
