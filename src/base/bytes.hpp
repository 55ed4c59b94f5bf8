#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

// Bytes of any length are held in std::string and passed as std::string_view.
namespace wg {

// The same as ==, without its call to memcmp for the short names that JSON mostly has.
inline bool same_text(std::string_view a, std::string_view b) {
  const std::size_t size = a.size();
  if (size != b.size()) return false;
  const auto same_ends = [&](auto width) {
    return std::memcmp(a.data(), b.data(), width) == 0 &&
           std::memcmp(a.data() + size - width, b.data() + size - width, width) == 0;
  };
  if (size > 16) return a == b;
  if (size >= 8) return same_ends(std::integral_constant<std::size_t, 8>());
  if (size >= 4) return same_ends(std::integral_constant<std::size_t, 4>());
  return size == 0 || (a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1]);
}

template <std::size_t N>
struct FixedBytes {
  std::array<unsigned char, N> bytes{};

  // Empty unless `source` is exactly N bytes long.
  static std::optional<FixedBytes> from(std::string_view source) {
    if (source.size() != N) return std::nullopt;
    FixedBytes result;
    std::memcpy(result.bytes.data(), source.data(), N);
    return result;
  }
  [[nodiscard]] std::string_view view() const {
    return {reinterpret_cast<const char*>(bytes.data()), N};
  }
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the comparison with 0
  auto operator<=>(const FixedBytes&) const = default;
};

using Digest = FixedBytes<32>;  // SHA-256
using Tag = FixedBytes<16>;     // a keyed digest, which only the gate can compute

// For C libraries that take unsigned bytes.
inline const unsigned char* unsigned_data(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}
inline unsigned char* unsigned_buffer(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

// Base64 decoders accept only the one spelling that their encoder writes.
std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view text);
std::string to_base64(std::string_view bytes);  // RFC 4648 section 4, padded
std::optional<std::string> from_base64(std::string_view text);
std::string to_base64url(std::string_view bytes);  // section 5, unpadded
std::optional<std::string> from_base64url(std::string_view text);

// Call before any libsodium primitive. Cheap after the first time.
void start_sodium();
std::string random_bytes(std::size_t count);

}  // namespace wg
