#include "store/members.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "json/parse.hpp"
#include "store/store.hpp"

namespace wg::store {

namespace {

// The JSON string at the start of `text`, with its quotes. Empty if it does not end.
std::string_view string_token(std::string_view text) {
  for (std::size_t end = 0; (end = text.find('"', end + 1)) != std::string_view::npos;) {
    const std::size_t backslashes = end - 1 - text.find_last_not_of('\\', end - 1);
    if (backslashes % 2 == 0) return text.substr(0, end + 1);
  }
  return {};
}

std::string_view text_of(std::string_view token, std::string& buffer) {
  if (token.find('\\') == std::string_view::npos) return token.substr(1, token.size() - 2);
  return buffer = json::parse(token, "a member").string();
}

// Whether a string at this place of a line is a reason.
bool is_reason(std::string_view outer, int depth, bool is_value) {
  if (depth == 1) return is_value && outer == R"("rule")";
  if (depth == 2) return !is_value && outer == R"("refusals")";
  return depth == 3 && is_value && outer == R"("reasons")";
}

}  // namespace

// This runs in the writer's turn for every entry, where parsing the whole line took a fifth of the
// store's time. So it only follows strings and brackets.
Members indexed_members(std::string_view line) try {
  Members members;
  if (!line.starts_with('{')) return members;
  members.reserve(kIndexedMembers.size());
  std::string buffer;
  std::string_view name;   // the token before the present one
  std::string_view outer;  // the name of the top-level member that the present one is in
  int depth = 0;
  bool is_value = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
    if (c == ':' || c == ',' || c == '{' || c == '[') is_value = c == ':' && !name.empty();
    if (depth == 1 && c == ':') outer = name;
    if (c != '"') continue;
    const std::string_view token = string_token(line.substr(at));
    if (token.empty()) return {};
    at += token.size() - 1;
    if (depth == 1 && is_value) {
      const auto* known = std::ranges::find(kIndexedMembers, text_of(name, buffer));
      if (known != kIndexedMembers.end()) members.emplace_back(*known, text_of(token, buffer));
    }
    if (is_reason(outer, depth, is_value)) {
      members.emplace_back(kReasonMember, text_of(token, buffer));
    }
    if (depth == 2 && outer == R"("writ_keys")") {
      members.emplace_back(kWritKeyMember, text_of(token, buffer));
    }
    name = token;
  }
  if (depth != 0) members.clear();
  return members;
} catch (const Error&) {
  return {};
}

bool has_members(std::string_view line, const Members& wanted) {
  if (wanted.empty()) return true;
  const Members members = indexed_members(line);
  return std::all_of(wanted.begin(), wanted.end(), [&](const auto& member) {
    return std::find(members.begin(), members.end(), member) != members.end();
  });
}

bool has_label(std::string_view labels, std::string_view label) {
  for (std::size_t at = 0; at < labels.size(); at += kLabelSize) {
    if (labels.substr(at, kLabelSize) == label) return true;
  }
  return false;
}

}  // namespace wg::store
