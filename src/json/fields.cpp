#include "json/fields.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wg::json {

Fields::Fields(const Value& value, std::string_view what,
               std::initializer_list<std::string_view> known)
    : value_(value), what_(what) {
  if (!value.is_object()) {
    fail(Fault::invalid, "{} must be an object, not {}", what, describe(value.kind()));
  }
  for (const Member& member : value.object()) {
    if (std::find(known.begin(), known.end(), member.name) == known.end()) {
      refuse(member.name, "is not a known member" + suggestion(member.name, known));
    }
  }
}

void Fields::refuse(std::string_view name, std::string_view problem) const {
  fail(Fault::invalid, "{}: {} {}", what_, quote(name), problem);
}

const Value* Fields::find(std::string_view name, Kind kind) const {
  const Value* member = value_.find(name);
  if (member != nullptr && member->kind() != kind) {
    refuse(name, fmt::format("must be {}, not {}", describe(kind), describe(member->kind())));
  }
  return member;
}

const Value& Fields::require(std::string_view name, Kind kind) const {
  const Value* member = find(name, kind);
  if (member == nullptr) refuse(name, "is missing");
  return *member;
}

const std::string& Fields::string(std::string_view name) const {
  return require(name, Kind::string).string();
}

std::string Fields::string_or(std::string_view name, std::string_view otherwise) const {
  return find(name) != nullptr ? string(name) : std::string(otherwise);
}

std::int64_t Fields::integer(std::string_view name) const {
  const auto whole = require(name, Kind::number).number().to_int();
  if (!whole) refuse(name, "must be a whole number");
  return *whole;
}

std::int64_t Fields::integer_or(std::string_view name, std::int64_t otherwise) const {
  return find(name) != nullptr ? integer(name) : otherwise;
}

bool Fields::flag(std::string_view name) const {
  const Value* member = find(name, Kind::boolean);
  return member != nullptr && member->boolean();
}

std::vector<std::string> Fields::strings(std::string_view name) const {
  std::vector<std::string> items;
  if (const Value* member = find(name, Kind::array)) {
    for (const Value& item : member->array()) {
      if (!item.is_string()) refuse(name, "must hold only strings");
      items.push_back(item.string());
    }
  }
  return items;
}

}  // namespace wg::json
