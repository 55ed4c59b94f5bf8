#include "audit/skim.hpp"

#include <charconv>

namespace wg::audit {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

// The place of the quote that closes the string which opens at `open`.
std::size_t closing_quote(std::string_view line, std::size_t open) {
  for (std::size_t at = line.find('"', open + 1); at != kNowhere; at = line.find('"', at + 1)) {
    std::size_t slashes = 0;
    while (line[at - 1 - slashes] == '\\') ++slashes;
    if (slashes % 2 == 0) return at;
  }
  return kNowhere;
}

// The place of the comma or bracket that follows the value which starts at `at`.
std::size_t value_end(std::string_view line, std::size_t at) {
  for (std::size_t depth = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (c == '"') {
      at = closing_quote(line, at);
      if (at == kNowhere) break;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (c == '}' || c == ']') {
      if (depth-- == 0) return at;
    } else if (c == ',' && depth == 0) {
      return at;
    }
  }
  return kNowhere;
}

}  // namespace

bool Skim::read(std::string_view line) {
  members_.clear();
  if (!line.starts_with('{')) return false;
  for (std::size_t at = 1; at < line.size() && line[at] == '"';) {
    const std::size_t quote = closing_quote(line, at);
    if (quote == kNowhere || line.substr(quote + 1, 1) != ":") return false;
    const std::size_t end = value_end(line, quote + 2);
    if (end == kNowhere || end == quote + 2) return false;
    members_.emplace_back(line.substr(at + 1, quote - at - 1),
                          line.substr(quote + 2, end - quote - 2));
    if (line[end] != ',') return line.substr(end) == "}";
    at = end + 1;
  }
  return false;
}

std::string_view Skim::raw(std::string_view name) const {
  for (const auto& [known, value] : members_) {
    if (known == name) return value;
  }
  return {};
}

std::string_view Skim::text(std::string_view name) const {
  const std::string_view value = raw(name);
  return value.starts_with('"') ? value.substr(1, value.size() - 2) : std::string_view();
}

std::optional<std::uint64_t> Skim::number(std::string_view name) const {
  const std::string_view digits = raw(name);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  return value;
}

}  // namespace wg::audit
