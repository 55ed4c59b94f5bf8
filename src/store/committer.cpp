#include "store/committer.hpp"

#include <semaphore.h>

#include <algorithm>
#include <new>
#include <thread>
#include <utility>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace wg::store {
namespace {

constexpr std::size_t kSharedBatches = 4;
constexpr int kMostAttempts = 60;
constexpr Duration kLongestContention = std::chrono::seconds(30);
constexpr Duration kFirstPause = std::chrono::milliseconds(2);
constexpr Duration kLongestPause = std::chrono::milliseconds(100);

// Of the exception being handled. A local store that failed may have ended the transaction, and
// with it everyone's isolation.
bool spares_local_transaction() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return error.fault() != Fault::store;
  } catch (...) {
    return false;
  }
}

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
  bool released = false;
  bool conflicted = false;
  std::exception_ptr failure;
};

void Committer::run(const Work& work, const std::vector<std::string>& keys) {
  Job job(work, keys);
  std::unique_lock lock(mutex_);
  if (leaders_ < (store_.is_shared() ? kSharedBatches : 1)) {
    ++leaders_;
  } else {
    (last_waiting_ != nullptr ? last_waiting_->next : first_waiting_) = &job;
    last_waiting_ = &job;
    ++waiting_;
    lock.unlock();
    job.wait();
    if (job.relay != nullptr) job.relay->wake();
    if (!job.released) lock.lock();
  }
  if (!job.released) {
    // This caller is first in line, and commits for those behind it. A first conflict is mostly
    // with what this process remembered, which the conflict itself mends.
    take_batch(job);
    lock.unlock();
    if (!commit(&job)) commit(&job);
    lock.lock();
    Job* successor = next_waiting();
    if (successor == nullptr) --leaders_;
    lock.unlock();
    if (successor != nullptr) successor->wake();
    release(std::exchange(job.next, nullptr));
  }
  if (job.conflicted) persist(job);
  if (job.failure) std::rethrow_exception(job.failure);
}

// Each job of a batch that keeps conflicting goes on alone, in its own thread, so that the one that
// is contended holds up no other.
void Committer::persist(Job& job) {
  using std::chrono::steady_clock;
  job.next = nullptr;
  const auto give_up = steady_clock::now() + kLongestContention;
  Duration pause = kFirstPause;
  for (int attempt = 1; !commit(&job); ++attempt) {
    if (attempt == kMostAttempts || steady_clock::now() > give_up) {
      fail(Fault::store,
           "nothing was stored: in {} attempts, other writers changed the same rows first or the "
           "store took too long; try again",
           attempt);
    }
    std::this_thread::sleep_for(pause * static_cast<unsigned char>(random_bytes(1)[0]) / 255);
    pause = std::min(pause * 2, kLongestPause);
  }
}

Committer::Job* Committer::next_waiting() {
  Job* job = first_waiting_;
  if (job == nullptr) return nullptr;
  first_waiting_ = std::exchange(job->next, nullptr);
  if (first_waiting_ == nullptr) last_waiting_ = nullptr;
  --waiting_;
  return job;
}

// If one batch took nearly every caller, none would be checking signatures while it commits. So it
// takes about half of those at work, who are the ones waiting and the ones just released. A shared
// store locks each row of a batch, and the larger it is, the likelier it conflicts.
void Committer::take_batch(Job& first) {
  constexpr std::size_t kNeverSplit = 16;
  const std::size_t ready = waiting_ + 1;
  const std::size_t half = store_.is_shared() ? 0 : (ready + taken_ + 1) / 2;
  taken_ = std::min(ready, std::max(kNeverSplit, half));
  Job* last = &first;
  for (std::size_t count = 1; count < taken_; ++count) last = last->next = next_waiting();
}

// Woken all at once, they would fill every processor's queue ahead of the next commit. So a few
// are woken, and each wakes another.
void Committer::release(Job* first) noexcept {
  static const unsigned lanes = std::max(2U, std::thread::hardware_concurrency() / 2);
  Job* ahead = first;
  unsigned direct = 0;
  for (; direct < lanes && ahead != nullptr; ++direct) ahead = ahead->next;
  for (Job* job = first; job != nullptr; job = job->next) {
    job->released = true;
    if (ahead != nullptr) job->relay = std::exchange(ahead, ahead->next);
  }
  for (; direct > 0; --direct) std::exchange(first, first->next)->wake();
}

bool Committer::commit(Job* first) noexcept {
  bool conflicted = false;
  try {
    const auto start = std::chrono::steady_clock::now();
    const auto transaction = store_.write();
    Draft draft(*transaction);
    for (const Job* job = first; job != nullptr; job = job->next) draft.prefetch(job->keys);
    for (Job* job = first; job != nullptr; job = job->next) {
      job->failure = nullptr;
      try {
        job->work(draft);
        draft.keep();
      } catch (const std::bad_alloc&) {
        throw;  // it may have cut a change to the draft short
      } catch (...) {
        // In a shared store, rows that were remembered need not fit together, so any failure counts
        // only once they are checked. If the store itself failed, so will its commit.
        if (!draft.is_shared() && !spares_local_transaction()) throw;
        draft.undo();
        job->failure = std::current_exception();
      }
    }
    const Batch batch = draft.batch();
    const bool changes = !batch.changes_nothing();
    conflicted = (changes || draft.is_shared()) && !transaction->commit(batch);
    if (changes && !conflicted && observer_) {
      observer_(batch, std::chrono::steady_clock::now() - start);
    }
  } catch (...) {
    for (Job* job = first; job != nullptr; job = job->next) job->failure = own_failure();
  }
  for (Job* job = first; job != nullptr; job = job->next) job->conflicted = conflicted;
  return !conflicted;
}

}  // namespace wg::store
