#include "store/committer.hpp"

#include <semaphore.h>

#include <utility>

#include "base/error.hpp"

namespace wg::store {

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
  sem_t signal{};
  bool done = false;
  std::exception_ptr failure;
};

void Committer::run(const Work& work, const std::vector<std::string>& keys) {
  Job job(work, keys);
  std::unique_lock lock(mutex_);
  (last_waiting_ != nullptr ? last_waiting_->next : first_waiting_) = &job;
  last_waiting_ = &job;
  if (std::exchange(led_, true)) {
    lock.unlock();
    job.wait();
    if (!job.done) lock.lock();
  }
  if (!job.done) {
    // This caller is first in line, and commits for everyone behind it.
    first_waiting_ = last_waiting_ = nullptr;
    lock.unlock();
    commit(&job);
    lock.lock();
    Job* successor = first_waiting_;
    led_ = successor != nullptr;
    lock.unlock();
    if (successor != nullptr) successor->wake();
    for (Job* follower = job.next; follower != nullptr;) {
      follower->done = true;
      std::exchange(follower, follower->next)->wake();
    }
  }
  if (job.failure) std::rethrow_exception(job.failure);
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
    for (Job* job = first; job != nullptr; job = job->next) job->failure = std::current_exception();
  }
}

}  // namespace wg::store
