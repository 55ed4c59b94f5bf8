#include "capi/allocator.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <malloc.h>
#include <openssl/crypto.h>
#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <new>

namespace wg::testing {
namespace {

thread_local Shortage present_shortage;
thread_local long allocations = 0;
std::atomic<std::int64_t> blocks_held = 0;
std::atomic<std::int64_t> bytes_held = 0;
sqlite3_mem_methods sqlite_own;

// RE2 is not written for exceptions: it prints, leaks or ends the process.
bool is_inside_re2() {
  std::array<void*, 16> frames{};
  const int depth = backtrace(frames.data(), frames.size());
  return std::any_of(frames.begin(), frames.begin() + depth, [](void* frame) {
    dl_find_object found{};
    return _dl_find_object(frame, &found) == 0 &&
           std::strstr(found.dlfo_link_map->l_name, "libre2") != nullptr;
  });
}

bool allocation_fails() {
  const long number = allocations++;
  const auto [first, lasting] = present_shortage;
  if ((lasting ? number < first : number != first) || is_inside_re2()) return false;
  errno = ENOMEM;
  return true;
}

void count_block(void* block, int sign) {
  if (block == nullptr) return;
  blocks_held += sign;
  bytes_held += sign * static_cast<std::int64_t>(malloc_usable_size(block));
}

void* reallocate(void* block, std::size_t size) {
  if (allocation_fails()) return nullptr;
  count_block(block, -1);
  void* moved = std::realloc(block, std::max<std::size_t>(size, 1));
  count_block(moved, 1);
  return moved;
}

void deallocate(void* block) {
  count_block(block, -1);
  std::free(block);
}

// Both libraries take an allocator only before their first use.
[[gnu::constructor(101)]] void give_libraries_their_allocators() {
  sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_own);
  sqlite3_mem_methods methods = sqlite_own;
  methods.xMalloc = [](int size) {
    return allocation_fails() ? nullptr : sqlite_own.xMalloc(size);
  };
  methods.xRealloc = [](void* block, int size) {
    return allocation_fails() ? nullptr : sqlite_own.xRealloc(block, size);
  };
  if (sqlite3_config(SQLITE_CONFIG_MALLOC, &methods) != SQLITE_OK ||
      CRYPTO_set_mem_functions(
          [](size_t size, const char*, int) { return reallocate(nullptr, size); },
          [](void* block, size_t size, const char*, int) { return reallocate(block, size); },
          [](void* block, const char*, int) { deallocate(block); }) != 1) {
    std::abort();
  }
}

}  // namespace

long run_short_of_memory(const Shortage& shortage, const std::function<void()>& work) {
  allocations = 0;
  present_shortage = shortage;
  work();
  present_shortage = {};
  return allocations;
}

Held memory_held() { return {blocks_held, bytes_held}; }

}  // namespace wg::testing

// A sanitizer has each form of its own, so none can be left to call another.
void* operator new(std::size_t size) {
  void* block = wg::testing::reallocate(nullptr, size);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}
void* operator new[](std::size_t size) { return operator new(size); }
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return wg::testing::reallocate(nullptr, size);
}
void* operator new[](std::size_t size, const std::nothrow_t& tag) noexcept {
  return operator new(size, tag);
}
void* operator new(std::size_t size, std::align_val_t alignment) {
  if (alignment > std::align_val_t{alignof(std::max_align_t)}) std::abort();  // nothing needs more
  return operator new(size);
}
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
  wg::testing::deallocate(block);
}
void operator delete(void* block, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  wg::testing::deallocate(block);
}
void operator delete(void* block) noexcept { wg::testing::deallocate(block); }
void operator delete[](void* block) noexcept { operator delete(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { operator delete(block); }
void operator delete[](void* block, std::size_t /*size*/) noexcept { operator delete(block); }
void operator delete(void* block, const std::nothrow_t& /*tag*/) noexcept {
  operator delete(block);
}
void operator delete[](void* block, const std::nothrow_t& /*tag*/) noexcept {
  operator delete(block);
}
