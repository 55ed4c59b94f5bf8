#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

#include "base/time.hpp"

namespace wg {

// Runs a task on a thread of its own, which starts when first needed, again in a forked child too.
// The task holds a ForkGuard, takes no signals, and never runs once the process is exiting.
// What it throws is dropped.
class Background {
 public:
  explicit Background(std::function<void()> task);
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background() { stop(); }

  // Has the task run once after `delay`, unless it is due sooner. Hold a ForkGuard.
  void schedule(Duration delay) noexcept;
  // Waits for a running task, and runs no more. Do not hold a ForkGuard.
  void stop() noexcept;

 private:
  struct Worker;

  const std::function<void()> task_;
  std::mutex mutex_;
  Worker* worker_ = nullptr;  // owned, unless it is the parent process's
  bool stopped_ = false;
};

}  // namespace wg
