#include "base/background.hpp"

#include <condition_variable>
#include <cstdlib>
#include <optional>
#include <shared_mutex>
#include <thread>
#include <utility>

#include "base/fork.hpp"
#include "base/signals.hpp"

namespace wg {
namespace {

std::shared_mutex tasks_running;
bool exiting = false;

// Registered after the libraries that tasks use have started, so it runs before they clean up.
void end_tasks_at_exit() {
  const ForkGuard guard;
  const std::lock_guard lock(tasks_running);
  exiting = true;
}

void run_task(const std::function<void()>& task) noexcept {
  const ForkGuard guard;
  const std::shared_lock lock(tasks_running);
  try {
    if (!exiting) task();
  } catch (const std::exception&) {
    // Nobody waits for the task; it runs again when it is next scheduled.
  }
}

}  // namespace

struct Background::Worker {
  using Steady = std::chrono::steady_clock;

  explicit Worker(const std::function<void()>& task) {
    [[maybe_unused]] static const int registered = std::atexit(end_tasks_at_exit);
    const SignalsBlocked blocked;
    thread = std::thread([this, &task] {
      while (wait_until_due()) run_task(task);
    });
  }

  bool wait_until_due() {
    std::unique_lock lock(mutex);
    while (!stopping && (!due || Steady::now() < *due)) {
      changed.wait_until(lock, due.value_or(Steady::now() + std::chrono::hours(24)));
    }
    due.reset();
    return !stopping;
  }

  const std::uint64_t generation = fork_generation();
  Worker* inherited = nullptr;  // the parent's, which can be neither joined nor destroyed
  std::mutex mutex;
  std::condition_variable changed;
  std::optional<Steady::time_point> due;
  bool stopping = false;
  std::thread thread;
};

Background::Background(std::function<void()> task) : task_(std::move(task)) {}

void Background::schedule(Duration delay) noexcept {
  const std::lock_guard lock(mutex_);
  if (stopped_) return;
  if (worker_ == nullptr || worker_->generation != fork_generation()) {
    try {
      auto* fresh = new Worker(task_);
      fresh->inherited = std::exchange(worker_, fresh);
    } catch (const std::exception&) {
      return;  // no thread can be had now; the next call tries again
    }
  }
  const auto due = Worker::Steady::now() + delay;
  const std::lock_guard worker_lock(worker_->mutex);
  if (worker_->due && *worker_->due <= due) return;
  worker_->due = due;
  worker_->changed.notify_one();
}

void Background::stop() noexcept {
  Worker* worker = nullptr;
  {
    const ForkGuard guard;
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    worker = std::exchange(worker_, nullptr);
  }
  if (worker == nullptr || worker->generation != fork_generation()) return;
  {
    const std::lock_guard lock(worker->mutex);
    worker->stopping = true;
    worker->changed.notify_one();
  }
  worker->thread.join();
  delete worker;
}

}  // namespace wg
