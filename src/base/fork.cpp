#include "base/fork.hpp"

#include <pthread.h>

#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

namespace wg {
namespace {

// Prefers the writer, or steady traffic would keep a fork waiting for ever.
constexpr pthread_rwlock_t kUnheld = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t fork_lock = kUnheld;
std::atomic<std::uint64_t> generation = 0;
thread_local int guard_depth = 0;

std::mutex hooks_mutex;
std::vector<const BeforeFork*>& fork_hooks() {
  static auto* hooks = new std::vector<const BeforeFork*>;  // outlives handles freed at exit
  return *hooks;
}

// A thread that forks while it holds a guard, as some PKCS#11 modules do to start a helper
// program, would wait for itself. Its child may only exec.
void prepare_fork() {
  if (guard_depth > 0) return;
  pthread_rwlock_wrlock(&fork_lock);
  ++guard_depth;
  for (const BeforeFork* hook : fork_hooks()) (*hook)();
  --guard_depth;
}

void resume_parent() {
  if (guard_depth == 0) pthread_rwlock_unlock(&fork_lock);
}

void start_child() {
  fork_lock = kUnheld;  // its owner and waiters were the parent's threads
  ++generation;
}

// At load, so that no fork can fall between a first call and the handlers' registration.
const int fork_handlers = pthread_atfork(prepare_fork, resume_parent, start_child);

}  // namespace

ForkGuard::ForkGuard() {
  if (guard_depth++ == 0) pthread_rwlock_rdlock(&fork_lock);
}

ForkGuard::~ForkGuard() {
  if (--guard_depth == 0) pthread_rwlock_unlock(&fork_lock);
}

BeforeFork::BeforeFork(std::function<void()> release) : release_(std::move(release)) {
  const ForkGuard guard;
  const std::lock_guard lock(hooks_mutex);
  fork_hooks().push_back(this);
}

BeforeFork::~BeforeFork() {
  const ForkGuard guard;
  const std::lock_guard lock(hooks_mutex);
  std::erase(fork_hooks(), this);
}

std::uint64_t fork_generation() { return generation.load(); }

}  // namespace wg
