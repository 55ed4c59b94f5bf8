#pragma once

#include <cstdint>
#include <functional>

// This program has its own operator new, and gives SQLite and OpenSSL their allocators. All three
// end in malloc, so a sanitizer still sees each block.
namespace wg::testing {

struct Shortage {
  long first = -1;       // the allocation that fails, counted from 0
  bool lasting = false;  // and every one after it
};
// Runs `work`, and gives how many allocations this thread asked for meanwhile.
long run_short_of_memory(const Shortage& shortage, const std::function<void()>& work);

// What all threads hold now, apart from SQLite, whose page caches have bounds of their own.
struct Held {
  std::int64_t blocks;
  std::int64_t bytes;
};
Held memory_held();

}  // namespace wg::testing
