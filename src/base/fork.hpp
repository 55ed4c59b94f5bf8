#pragma once

#include <cstdint>
#include <functional>

// Makes fork(2) safe for a process that has other threads inside the library.
namespace wg {

// While any thread holds one, fork() waits. So a child inherits none of the library's locks held
// and none of its work half done. Each ABI call and each background task holds one; they nest.
// A holder must not wait for a thread that has yet to take its own.
class ForkGuard {
 public:
  ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();
};

// Runs `release` in the parent before each fork, once no guard is held, for what a child must
// not inherit. `release` must not throw.
class BeforeFork {
 public:
  explicit BeforeFork(std::function<void()> release);
  BeforeFork(const BeforeFork&) = delete;
  BeforeFork& operator=(const BeforeFork&) = delete;
  ~BeforeFork();
  void operator()() const { release_(); }

 private:
  std::function<void()> release_;
};

// Rises in the child at each fork. What was started in an earlier generation is the parent's.
std::uint64_t fork_generation();

}  // namespace wg
