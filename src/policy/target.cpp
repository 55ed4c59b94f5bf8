// What a request acts on, and what makes two writes the same.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "json/canonical.hpp"
#include "policy/program.hpp"

namespace wg::policy {
namespace {

bool append_name_part(std::string& out, const json::Value* value, const schema::Format* format) {
  if (value != nullptr && value->is_string()) {
    out += format != nullptr ? respelled(format, value->string()) : value->string();
    return true;
  }
  if (value == nullptr || !value->is_number()) return false;
  value->number().append_to(out);
  return value->number().to_int() || value->number().to_unsigned();
}

// With no `item`, a list's parts are *.
std::optional<std::string> name_from(const ResourceTemplate& resource, const json::Value& args,
                                     const std::optional<User>& user, const json::Value* item,
                                     bool respell) {
  using Of = ResourceTemplate::Part::Of;
  std::string out = resource.literals[0];
  for (std::size_t i = 0; i < resource.parts.size(); ++i) {
    const ResourceTemplate::Part& part = resource.parts[i];
    const json::Value* holder = part.of == Of::item ? item : &args;
    if (part.of == Of::user) {
      if (!user) return std::nullopt;
      out += user->id;
    } else if (holder == nullptr) {
      out += '*';
    } else if (!append_name_part(out, part.member ? holder->find(*part.member) : holder,
                                 respell ? part.format : nullptr)) {
      return std::nullopt;
    }
    out += resource.literals[i + 1];
  }
  return out;
}

std::string sameness_of(const Capability& capability, const json::Value& args,
                        const Target& target) {
  const Program& program = *capability.program;
  const json::Value typed = program.args.typed_form(args);
  const auto& names = capability.same_when;
  // What was compared is part of it, or a write that omits an argument would equal each write of a
  // policy that ignored that argument.
  std::string text;
  if (names) {
    for (const std::string_view name : std::set<std::string_view>(names->begin(), names->end())) {
      json::append_quoted(text, name);
    }
    text += ':';
  }
  for (const json::Member& arg : typed.object()) {
    if (names && std::find(names->begin(), names->end(), arg.name) == names->end()) continue;
    json::append_quoted(text, arg.name);
    if (arg.name != program.resource.list || !arg.value.is_array()) {
      json::append_canonical(text, arg.value);
      continue;
    }
    // Resources come in any order.
    std::vector<std::string> items;
    for (const json::Value& item : arg.value.array()) items.push_back(json::canonical(item));
    std::sort(items.begin(), items.end());
    text += '[';
    for (const std::string& item : items) text.append(item).push_back(',');
    text += ']';
  }
  // A list's claim does not tell its resources apart.
  if (program.resource.list) json::append_canonical(text, json::array_of(target.resources));
  return text + ';';
}

}  // namespace

std::optional<ResourceTemplate::Names> ResourceTemplate::fill(
    const json::Value& args, const std::optional<User>& user) const {
  auto claim = name_from(*this, args, user, nullptr, true);
  if (!claim) return std::nullopt;
  Names names{std::move(*claim)};
  if (respells) {
    auto written = name_from(*this, args, user, nullptr, false);
    if (written && *written != names.claim) names.written = std::move(*written);
  }
  if (!list) return names;
  const json::Value* items = args.find(*list);
  if (items == nullptr || !items->is_array() || items->array().empty() ||
      items->array().size() > kMaxListed) {
    return std::nullopt;
  }
  for (const json::Value& item : items->array()) {
    auto name = name_from(*this, args, user, &item, true);
    if (!name) return std::nullopt;
    names.items.push_back(std::move(*name));
  }
  return names;
}

std::optional<Target> target_of(const Capability& capability, const json::Value& args,
                                const std::optional<User>& user) {
  auto names = args.is_object() ? capability.program->resource.fill(args, user) : std::nullopt;
  if (!names) return std::nullopt;
  Target target{std::move(names->claim), std::move(names->items), {}, std::move(names->written)};
  std::vector<std::string>& resources = target.resources;
  if (resources.empty()) resources.push_back(target.claim);
  std::sort(resources.begin(), resources.end());
  resources.erase(std::unique(resources.begin(), resources.end()), resources.end());
  if (capability.effect == Effect::write) target.sameness = sameness_of(capability, args, target);
  return target;
}

std::optional<Reason> check_target(const Capability& capability,
                                   const std::optional<Target>& target,
                                   std::optional<std::string_view> claim) {
  const ResourceTemplate& resource = capability.program->resource;
  if (!target) {
    return Reason{"invalid_args", "",
                  resource.list ? fmt::format("args.{} must have 1 to {} items, and an integer in "
                                              "the resource must fit in 64 bits.",
                                              *resource.list, kMaxListed)
                                : "An integer in the resource must fit in 64 bits."};
  }
  if (!claim || *claim == target->claim || (!claim->empty() && *claim == target->written)) {
    return std::nullopt;
  }
  // The template, not the name: a message is logged, and the log shows no resource.
  return Reason{
      "resource_mismatch", "",
      fmt::format("The resource must be {}, filled in from the arguments{}.", capability.resource,
                  resource.list ? ", with * for the items of the list" : "")};
}

}  // namespace wg::policy
