#include "store/committer.hpp"

#include <semaphore.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "base/error.hpp"

namespace wg::store {
namespace {

// The exception being handled. An Error is made anew, so that no two threads share one.
std::exception_ptr own_failure() noexcept {
  try {
    try {
      throw;
    } catch (const Error& error) {
      throw Error(error.fault(), error.what());
    }
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

// Lives on its caller's stack, so nothing may touch it after `wake`.
struct Committer::Job {
  Job(const Work& work_to_do, const std::vector<std::string>& keys_to_read)
      : work(work_to_do), keys(keys_to_read) {
    sem_init(&signal, 0, 0);
  }
  ~Job() { sem_destroy(&signal); }
  void wait() {
    while (sem_wait(&signal) != 0) {
    }
  }
  void wake() { sem_post(&signal); }

  const Work& work;
  const std::vector<std::string>& keys;
  Job* next = nullptr;
  Job* relay = nullptr;  // whom to wake on waking
  sem_t signal{};
  bool done = false;
  std::exception_ptr failure;
};

void Committer::run(const Work& work, const std::vector<std::string>& keys) {
  Job job(work, keys);
  std::unique_lock lock(mutex_);
  (last_waiting_ != nullptr ? last_waiting_->next : first_waiting_) = &job;
  last_waiting_ = &job;
  ++waiting_;
  if (std::exchange(led_, true)) {
    lock.unlock();
    job.wait();
    if (job.relay != nullptr) job.relay->wake();
    if (!job.done) lock.lock();
  }
  if (!job.done) {
    // This caller is first in line, and commits for those behind it.
    take_batch();
    lock.unlock();
    commit(&job);
    lock.lock();
    Job* successor = first_waiting_;
    led_ = successor != nullptr;
    lock.unlock();
    if (successor != nullptr) successor->wake();
    release(job.next);
  }
  if (job.failure) std::rethrow_exception(job.failure);
}

// If one batch took nearly every caller, none would be checking signatures while it commits. So it
// takes about half of those at work, who are the ones waiting and the ones just released.
void Committer::take_batch() {
  constexpr std::size_t kNeverSplit = 16;
  taken_ = std::min(waiting_, std::max(kNeverSplit, (waiting_ + taken_ + 1) / 2));
  waiting_ -= taken_;
  Job* last = first_waiting_;
  for (std::size_t count = 1; count < taken_; ++count) last = last->next;
  first_waiting_ = std::exchange(last->next, nullptr);
  if (first_waiting_ == nullptr) last_waiting_ = nullptr;
}

// Woken all at once, they would fill every processor's queue ahead of the next commit. So a few
// are woken, and each wakes another.
void Committer::release(Job* first) noexcept {
  static const unsigned lanes = std::max(2U, std::thread::hardware_concurrency() / 2);
  Job* ahead = first;
  unsigned direct = 0;
  for (; direct < lanes && ahead != nullptr; ++direct) ahead = ahead->next;
  for (Job* job = first; job != nullptr; job = job->next) {
    job->done = true;
    if (ahead != nullptr) job->relay = std::exchange(ahead, ahead->next);
  }
  for (; direct > 0; --direct) std::exchange(first, first->next)->wake();
}

void Committer::commit(Job* first) noexcept {
  try {
    const auto start = std::chrono::steady_clock::now();
    const auto transaction = store_.write();
    Draft draft(*transaction);
    for (const Job* job = first; job != nullptr; job = job->next) draft.prefetch(job->keys);
    for (Job* job = first; job != nullptr; job = job->next) {
      try {
        job->work(draft);
        draft.keep();
      } catch (const Error& error) {
        // A store that failed may have ended the transaction, and with it everyone's isolation.
        if (error.fault() == Fault::store) throw;
        draft.undo();
        job->failure = std::current_exception();
      }
    }
    const Batch batch = draft.batch();
    if (batch.rows.empty() && batch.entries.empty() && batch.erasures.empty()) return;
    transaction->commit(batch);
    if (observer_) observer_(batch, std::chrono::steady_clock::now() - start);
  } catch (...) {
    for (Job* job = first; job != nullptr; job = job->next) job->failure = own_failure();
  }
}

}  // namespace wg::store
