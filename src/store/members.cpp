#include "store/members.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "json/parse.hpp"
#include "store/store.hpp"

namespace wg::store {

Members indexed_members(std::string_view line) {
  Members members;
  try {
    const json::Value body = json::parse(line, "the line");
    if (!body.is_object()) return {};
    for (const std::string_view name : kIndexedMembers) {
      const json::Value* value = body.find(name);
      if (value != nullptr && value->is_string()) members.emplace_back(name, value->string());
    }
  } catch (const Error&) {
    return {};
  }
  return members;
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
