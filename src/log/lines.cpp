#include "log/lines.hpp"

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wg::log {

std::string restore_lines(std::string_view saved, std::string_view what) {
  constexpr std::size_t kLargest = std::size_t{1} << 20;
  if (saved.size() > kLargest) fail(Fault::invalid, "{} is over {} bytes", what, kLargest);
  if (!is_utf8(saved)) fail(Fault::invalid, "{} is not UTF-8 text", what);
  saved = trim_saved_text(saved);
  std::string text;
  for (int number = 1; !saved.empty(); ++number) {
    std::string_view line = take_line(saved);
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (std::any_of(line.begin(), line.end(), [](unsigned char c) { return c < ' '; })) {
      fail(Fault::invalid, "{} has a control character in line {}", what, number);
    }
    text.append(line) += '\n';
  }
  return text;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::uint64_t parse_count(std::string_view digits, std::string_view what) {
  std::uint64_t count = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), count);
  if (std::to_string(count) != digits) {
    fail(Fault::invalid, "{} must be a whole number without leading zeros, not {}", what,
         quote(digits));
  }
  return count;
}

Digest parse_hash(std::string_view base64, std::string_view what) {
  const auto hash = Digest::from(from_base64(base64).value_or(""));
  if (!hash) fail(Fault::invalid, "{} must be 32 bytes in base64, not {}", what, quote(base64));
  return *hash;
}

}  // namespace wg::log
