#include "base/bytes.hpp"

#include <sodium.h>

#include <algorithm>

#include "base/error.hpp"

namespace wg {
namespace {

std::string encode_base64(std::string_view bytes, int variant) {
  std::string text(sodium_base64_encoded_len(bytes.size(), variant) - 1, '\0');
  sodium_bin2base64(text.data(), text.size() + 1, unsigned_data(bytes), bytes.size(), variant);
  return text;
}

std::optional<std::string> decode_base64(std::string_view text, int variant) {
  // libsodium 1.0.18 reads every byte above 0x7f as the alphabet's last letter.
  if (std::any_of(text.begin(), text.end(), [](char c) { return (c & 0x80) != 0; })) {
    return std::nullopt;
  }
  if (text.empty()) return std::string();
  std::string bytes(text.size() / 4 * 3 + 2, '\0');
  std::size_t size = 0;
  if (sodium_base642bin(unsigned_buffer(bytes), bytes.size(), text.data(), text.size(), nullptr,
                        &size, nullptr, variant) != 0) {
    return std::nullopt;
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace

std::string to_hex(std::string_view bytes) {
  std::string text(bytes.size() * 2, '\0');
  sodium_bin2hex(text.data(), text.size() + 1, unsigned_data(bytes), bytes.size());
  return text;
}

std::optional<std::string> from_hex(std::string_view text) {
  if (text.empty()) return std::string();
  std::string bytes(text.size() / 2, '\0');
  if (sodium_hex2bin(unsigned_buffer(bytes), bytes.size(), text.data(), text.size(), nullptr,
                     nullptr, nullptr) != 0) {
    return std::nullopt;
  }
  return bytes;
}

std::string to_base64(std::string_view bytes) {
  return encode_base64(bytes, sodium_base64_VARIANT_ORIGINAL);
}
std::optional<std::string> from_base64(std::string_view text) {
  return decode_base64(text, sodium_base64_VARIANT_ORIGINAL);
}
std::string to_base64url(std::string_view bytes) {
  return encode_base64(bytes, sodium_base64_VARIANT_URLSAFE_NO_PADDING);
}
std::optional<std::string> from_base64url(std::string_view text) {
  return decode_base64(text, sodium_base64_VARIANT_URLSAFE_NO_PADDING);
}

void start_sodium() {
  static const bool started = sodium_init() >= 0;
  if (!started) fail(Fault::internal, "libsodium could not start");
}

std::string random_bytes(std::size_t count) {
  start_sodium();
  std::string bytes(count, '\0');
  randombytes_buf(bytes.data(), count);
  return bytes;
}

}  // namespace wg
