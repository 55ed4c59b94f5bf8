#include "envelope/grant.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "json/canonical.hpp"
#include "json/fields.hpp"

namespace wg::envelope {
namespace {

constexpr std::size_t kMostGranted = 1000;
constexpr std::size_t kMostGrantedArguments = 100;
constexpr std::size_t kMostGrantedValues = 10000;
constexpr std::size_t kMostGrantedTotals = 16;

const json::Object& members_of(const json::Fields& fields, std::string_view key, std::size_t most) {
  static const json::Object kNone;
  const json::Value* given = fields.find(key, json::Kind::object);
  if (given == nullptr) return kNone;
  if (given->object().size() > most) {
    fields.refuse(key, fmt::format("names more than {} arguments", most));
  }
  return given->object();
}

Permission parse_permission(const json::Member& granted) {
  const std::string what = "the grant of " + quote(granted.name);
  const json::Fields fields(granted.value, what, {"args", "total", "uses"});
  Permission permission;
  for (const auto& [name, values] : members_of(fields, "args", kMostGrantedArguments)) {
    if (!values.is_array() || values.array().size() > kMostGrantedValues) {
      fields.refuse("args", fmt::format("must give {} a list of at most {} values", quote(name),
                                        kMostGrantedValues));
    }
    permission.args.emplace(name, values.array());
  }
  if (fields.find("uses") != nullptr) {
    permission.uses = fields.integer("uses");
    if (permission.uses < 0) fields.refuse("uses", "must not be negative");
  }
  for (const auto& [name, most] : members_of(fields, "total", kMostGrantedTotals)) {
    if (!most.is_number() || most.number().sign() < 0) {
      fields.refuse("total", fmt::format("must give {} a number, from 0 up", quote(name)));
    }
    permission.totals.emplace(name, most.number());
  }
  return permission;
}

void check_within(const std::string& capability, const Permission& next, const Permission& held) {
  const auto refuse = [&](const std::string& what) {
    fail(Fault::refused, "a writ can hand on only less, and this one gives {} {}",
         quote(capability), what);
  };
  if (next.uses && held.uses && next.uses > held.uses) {
    refuse(fmt::format("no more uses than {}", *held.uses));
  }
  for (const auto& [name, most] : held.totals) {
    const auto asked = next.totals.find(name);
    if (asked != next.totals.end() && asked->second > most) {
      refuse(fmt::format("a total {} of only {}", quote(name), most.to_string()));
    }
  }
  for (const auto& [name, values] : held.args) {
    const auto asked = next.args.find(name);
    if (asked == next.args.end()) continue;
    for (const json::Value& value : asked->second) {
      if (std::ranges::find(values, value) != values.end()) continue;
      refuse(fmt::format("no {} of {}", quote(name), inert(json::canonical(value))));
    }
  }
}

}  // namespace

Grant parse_grant(const json::Value& grant) {
  if (!grant.is_object() || grant.object().size() > kMostGranted) {
    fail(Fault::invalid,
         R"(a grant must be an object of at most {} capabilities, such as {{"read_order": {{}}}})",
         kMostGranted);
  }
  Grant parsed;
  for (const json::Member& granted : grant.object()) {
    parsed.emplace(granted.name, parse_permission(granted));
  }
  return parsed;
}

void check_within(const Grant& next, const Grant& held) {
  for (const auto& [capability, permission] : next) {
    const auto own = held.find(capability);
    if (own == held.end()) {
      fail(Fault::refused, "a writ can hand on only less, and this one does not grant {}",
           quote(capability));
    }
    check_within(capability, permission, own->second);
  }
}

}  // namespace wg::envelope
