#pragma once

#include <pthread.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "crypto/p256_table.hpp"

namespace wg::crypto {

// The tables of the busiest P-256 keys, by their points. Safe in any thread, and across fork.
class TableCache {
 public:
  using Table = std::shared_ptr<const P256Table>;

  // When it is full, a table gives way only once it has been unused for `idle`, so that many busy
  // keys do not keep evicting one another.
  TableCache(std::size_t capacity, std::chrono::seconds idle) : capacity_(capacity), idle_(idle) {}
  TableCache(const TableCache&) = delete;
  TableCache& operator=(const TableCache&) = delete;
  ~TableCache() { stop(); }
  static TableCache& shared();

  Table find(const std::string& point);  // null if there is none
  // Starts to build the table in the background, unless another is being built or there is no room.
  void request(const std::string& point);
  // Builds it in this thread. False if there is no room, or OpenSSL cannot.
  bool build(const std::string& point);

 private:
  using Moment = std::chrono::steady_clock::time_point;
  struct Entry {
    Table table;
    Moment used;
  };

  static void* build_requested(void* cache) noexcept;
  void stop();
  // These need `mutex_` held.
  bool make_room();
  void forget_inherited();

  const std::size_t capacity_;
  const std::chrono::seconds idle_;

  std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
  std::string requested_;             // empty unless the builder has work
  std::optional<pthread_t> builder_;  // until it is joined
  std::uint64_t generation_ = 0;      // the fork generation that started it
  bool stopped_ = false;
};

}  // namespace wg::crypto
