#include "policy/checklist.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "cel/tree.hpp"
#include "policy/exposure.hpp"
#include "policy/keys.hpp"
#include "policy/program.hpp"
#include "schema/pattern.hpp"

namespace wg::policy {
namespace {

using Names = std::vector<std::string>;

// Finds the places in the arguments that take undeclared members, or values of any size.
class LooseEnds {
 public:
  explicit LooseEnds(const Program& program) {
    const auto note = [&](const cel::Program& expression) {
      for (const cel::Path& path : expression.paths()) {
        weighed_.insert(fmt::format("{}", fmt::join(path, ".")));
      }
    };
    for (const Rule& rule : program.rules) note(rule.condition);
    for (const Meter& meter : program.meters) {
      if (meter.sum.expression) note(*meter.sum.expression);
    }
    for (const std::string& name : program.resource.arguments) weighed_.insert("args." + name);
    visit(&program.args.root(), "args");
  }

  Names open;
  Names unbounded;

 private:
  static bool has_longest(const schema::Shape& text) {
    static const Words kShortFormats{"date", "date-time", "time", "uuid", "ipv4", "ipv6", "hostname"};
    // From ^ to $, with no repeat that lacks an upper bound.
    static const RE2 finite(R"(\^(\\.|\[(\\.|[^\]\\])*\]|\{\d+(,\d+)?\}|[^*+{\[\\])*\$)");
    return text.length.max || (text.format != nullptr && is_among(text.format->name, kShortFormats)) ||
           std::any_of(text.patterns.begin(), text.patterns.end(), [](const auto& pattern) {
             return RE2::FullMatch(pattern->source(), finite);
           });
  }

  void visit(const schema::Shape* shape, const std::string& path) {
    if (shape == nullptr || shape->types == schema::kAnyType) {
      open.push_back(path + " may be anything");
      return;
    }
    if (shape->values || !seen_.insert(shape).second) return;
    for (const schema::Shape* alternative : shape->alternatives) visit(alternative, path);
    if (!shape->alternatives.empty()) return;
    const auto lacks = [&](unsigned type, bool bounded, std::string_view keyword) {
      if ((shape->types & type) == 0 || bounded) return;
      unbounded.push_back(fmt::format("{} has no {}", path, keyword));
    };
    lacks(schema::kString, has_longest(*shape), "maxLength");
    lacks(schema::kNumber, shape->minimum.has_value(), "minimum");
    lacks(schema::kNumber, shape->maximum || weighed_.contains(path), "maximum, rule or limit");
    lacks(schema::kArray, shape->item_count.max.has_value(), "maxItems");
    if ((shape->types & schema::kArray) != 0) {
      for (const schema::Shape* item : shape->prefix_items) visit(item, path + "[]");
      if (shape->item_count.max != shape->prefix_items.size()) visit(shape->items, path + "[]");
    }
    if ((shape->types & schema::kObject) != 0 && !shape->closed) {
      open.push_back(path + " takes undeclared members");
    }
    for (const schema::Property& property : shape->properties) {
      visit(property.shape, path + "." + inert(property.name));
    }
  }

  std::set<std::string> weighed_;
  std::set<const schema::Shape*> seen_;
};

std::string listed(const Names& names) {
  constexpr std::size_t kMostShown = 8;
  const auto shown = static_cast<std::ptrdiff_t>(std::min(names.size(), kMostShown));
  return fmt::format("{}{}", fmt::join(names.begin(), names.begin() + shown, ", "),
                     names.size() > kMostShown ? fmt::format(" and {} more", names.size() - shown) : "");
}

std::string mode_detail(const Capability& capability) {
  if (capability.mode == Mode::read_only) return "read_only: nothing is executed";
  if (capability.mode == Mode::propose) return "propose: every write needs an approval";
  return capability.reversible ? "auto, and reversible"
                               : "auto, with the risk accepted: " + inert(capability.accept_risk);
}

Names limit_gaps(const Capability& capability, const std::vector<Exposure>& exposures) {
  Names gaps;
  if (capability.limits.empty()) return {"there is no limit"};
  for (const Exposure& exposure : exposures) {
    if (!exposure.most) gaps.push_back("nothing bounds one agent's " + inert(exposure.of) + " in a day");
  }
  for (const Meter& meter : capability.program->meters) {
    if (!meter.max.expression) continue;
    const auto path = cel::path_of(meter.max.expression->root());
    if (path && path->front() == "args") {
      gaps.push_back("the agent chooses the max of " + meter.reason.rule);
    }
  }
  return gaps;
}

json::Array checks_of(const Capability& capability, const std::vector<Exposure>& exposures) {
  json::Array checks;
  const auto check = [&](std::string_view name, const Names& gaps, const std::string& otherwise) {
    checks.emplace_back(json::Object{
        {"check", name}, {"ok", gaps.empty()}, {"detail", gaps.empty() ? otherwise : listed(gaps)}});
  };
  const LooseEnds ends(*capability.program);
  check("closed", ends.open, "undeclared arguments are refused");
  check("bounded", ends.unbounded, "every argument has bounds");
  check("agents", {}, listed(capability.agents));
  check("roles", {}, capability.unattended ? "unattended: acts for no user" : listed(capability.roles));
  if (capability.effect == Effect::write) check("mode", {}, mode_detail(capability));
  Names limits;
  for (const Limit& limit : capability.limits) limits.push_back(limit.id);
  check("limits", limit_gaps(capability, exposures), listed(limits));
  const Approvers& approvers = capability.approvers;
  check("approvers", {},
        approvers.roles.empty()
            ? "none are needed"
            : fmt::format("{} of {}, within {}", approvers.count, listed(approvers.roles),
                          format_duration(approvers.expires)));
  return checks;
}

}  // namespace

json::Value checklist(const Policy& policy) {
  json::Array capabilities;
  std::ptrdiff_t warnings = 0;
  for (const auto& [name, capability] : policy.capabilities) {
    const std::vector<Exposure> exposures = daily_exposure(capability);
    json::Array checks = checks_of(capability, exposures);
    warnings += std::count_if(checks.begin(), checks.end(),
                              [](const json::Value& check) { return !check.at("ok").boolean(); });
    json::Array daily;
    for (const Exposure& exposure : exposures) {
      daily.emplace_back(json::Object{{"of", exposure.of},
                                      {"most", exposure.most ? json::Value(*exposure.most) : nullptr},
                                      {"by", exposure.by}});
    }
    capabilities.emplace_back(json::Object{{"name", name},
                                           {"effect", keys::word(capability.effect)},
                                           {"mode", keys::word(capability.mode)},
                                           {"checks", std::move(checks)},
                                           {"daily_exposure", std::move(daily)}});
  }
  return json::Object{{"policy", policy.label()},
                      {"digest", to_hex(policy.digest.view())},
                      {"warnings", warnings},
                      {"capabilities", std::move(capabilities)}};
}

}  // namespace wg::policy
