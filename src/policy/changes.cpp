#include "policy/changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "json/canonical.hpp"
#include "policy/keys.hpp"

namespace wg::policy {
namespace {

std::string brief(const json::Value& value) {
  constexpr std::size_t kLongest = 200;
  // Whole, or a change at the end of a long rule would not show.
  if (value.is_string()) return quote(value.string(), value.string().size());
  const std::string text = json::canonical(value);
  return inert(text.substr(0, kLongest)) + (text.size() > kLongest ? "..." : "");
}

// Rules and limits by their ids, since their order means nothing.
json::Value by_id(const json::Value& list) {
  std::vector<json::Member> members;
  for (json::Value item : list.array()) {
    std::string id = item.at("id").string();
    item.object().erase("id");
    members.push_back({std::move(id), std::move(item)});
  }
  return json::Object(std::move(members));
}

json::Value comparable(json::Value capability) {
  for (const char* key : {"rules", "limits"}) {
    const json::Value* list = capability.find(key);
    capability.object().set(key, list != nullptr ? by_id(*list) : json::Object());
  }
  return capability;
}

void list_differences(const std::string& path, const json::Value* before, const json::Value* after,
                      std::vector<std::string>& lines) {
  if (before == nullptr || after == nullptr) {
    if (after != nullptr) lines.push_back(fmt::format("{}: added {}", path, brief(*after)));
    if (before != nullptr) lines.push_back(fmt::format("{}: removed {}", path, brief(*before)));
  } else if (before->is_object() && after->is_object()) {
    std::set<std::string_view> names;
    for (const json::Member& member : before->object()) names.insert(member.name);
    for (const json::Member& member : after->object()) names.insert(member.name);
    for (const std::string_view name : names) {
      list_differences(path + "." + inert(name), before->find(name), after->find(name), lines);
    }
  } else if (*before == *after) {
    return;
  } else if (before->is_array() && after->is_array()) {
    // Item by item, so that one agent added to a long list is not lost in it.
    std::map<std::string, std::pair<const json::Value*, const json::Value*>> items;
    for (const json::Value& item : before->array()) items[json::canonical(item)].first = &item;
    for (const json::Value& item : after->array()) items[json::canonical(item)].second = &item;
    const std::size_t count = lines.size();
    for (const auto& [text, pair] : items) list_differences(path, pair.first, pair.second, lines);
    if (lines.size() == count)
      lines.push_back(path + ": the same items in another order or number");
  } else {
    lines.push_back(fmt::format("{}: {} becomes {}", path, brief(*before), brief(*after)));
  }
}

}  // namespace

Changes compare(const Policy* before, const Policy& after) {
  Changes changes;
  if (before != nullptr) {
    if (before->name != after.name) {
      changes.lines.push_back(fmt::format("policy: {} becomes {}", before->name, after.name));
    }
    for (const char* key : {"description", "tenants", "constants", "schemas"}) {
      list_differences(key, before->content.find(key), after.content.find(key), changes.lines);
    }
    for (const auto& [name, capability] : before->capabilities) {
      if (after.find(name) == nullptr) changes.lines.push_back(name + ": removed");
    }
  }
  for (const auto& [name, capability] : after.capabilities) {
    const Capability* old = before != nullptr ? before->find(name) : nullptr;
    if (old == nullptr) {
      const std::string_view mode = keys::word(capability.mode);
      changes.lines.push_back(capability.effect == Effect::read
                                  ? name + ": added, a read"
                                  : fmt::format("{}: added, a write in the mode {}", name, mode));
    } else {
      const json::Value was = comparable(before->content.at("capabilities").at(name));
      const json::Value is = comparable(after.content.at("capabilities").at(name));
      list_differences(name, &was, &is, changes.lines);
    }
  }
  return changes;
}

}  // namespace wg::policy
