#pragma once

#include <sodium.h>

#include <cstddef>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <utility>

#include "base/bytes.hpp"

namespace wg::crypto {

// Memory for a key: between guard pages, kept out of swap and core dumps, and wiped when freed.
class GuardedBytes {
 public:
  explicit GuardedBytes(std::size_t size) {
    start_sodium();
    bytes_.reset(static_cast<unsigned char*>(sodium_malloc(size)));
    if (!bytes_) throw std::bad_alloc();
  }
  unsigned char* data() { return bytes_.get(); }
  [[nodiscard]] const unsigned char* data() const { return bytes_.get(); }

 private:
  std::unique_ptr<unsigned char, void (*)(void*)> bytes_{nullptr, sodium_free};
};

// A secret on its way to or from a file, wiped when done with.
class WipedText {
 public:
  explicit WipedText(std::string text) : text_(std::move(text)) {}
  WipedText(const WipedText&) = delete;
  WipedText& operator=(const WipedText&) = delete;
  ~WipedText() { sodium_memzero(text_.data(), text_.size()); }
  [[nodiscard]] std::string_view view() const { return text_; }

 private:
  std::string text_;
};

}  // namespace wg::crypto
