#include "policy/checklist.hpp"

#include <fmt/ranges.h>

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "policy/exposure.hpp"
#include "policy/keys.hpp"
#include "policy/outline.hpp"
#include "policy/program.hpp"
#include "policy/reads.hpp"

namespace wg::policy {
namespace {

using Names = std::vector<std::string>;
using Budgets = std::map<std::string, Exposure>;

// Finds the places in the arguments that take undeclared members, no member, free text,
// or values of any size.
class LooseEnds {
 public:
  LooseEnds(const Program& program, const schema::Shape& root, const std::string& name) {
    const auto note = [&](const cel::Program& expression) {
      for (Read& read : reads_of(expression.root())) weighed_.push_back(std::move(read.path));
    };
    for (const Rule& rule : program.rules) note(rule.condition);
    for (const Meter& meter : program.meters) {
      if (!meter.sum.expression) continue;
      for (const Read& read : reads_of(meter.sum.expression->root()))
        weighed_.push_back(meter.traced(read.path));
    }
    for (const ResourceTemplate::Part& part : program.resource.parts) {
      if (part.of != ResourceTemplate::Part::Of::user)
        weighed_.push_back(program.resource.path_of(part));
    }
    visit(&root, {name}, name);
  }

  Names open;
  Names unbounded;
  Names empty;
  Names free_text;

 private:
  static bool has_longest(const schema::Shape& text) {
    static const Words kShortFormats{"date", "date-time", "time",    "uuid",
                                     "ipv4", "ipv6",      "hostname"};
    return text.length.max ||
           (text.format != nullptr && is_among(text.format->name, kShortFormats)) ||
           std::any_of(text.patterns.begin(), text.patterns.end(), [](const auto& pattern) {
             const Outline parts = outline(*pattern);
             return parts.anchored && !parts.endless;
           });
  }

  // Whether it can hold words or an address, unlike an id or a code.
  static bool is_free_text(const schema::Shape& text) {
    if ((text.types & schema::kString) == 0 || text.only_number_text) return false;
    if (text.format != nullptr) return text.format->name.ends_with("email");
    return may_hold(text, ' ') || may_hold(text, '@');
  }

  void visit(const schema::Shape* shape, const cel::Path& path, const std::string& name) {
    if (shape == nullptr || shape->types == schema::kAnyType) {
      open.push_back(name + " may be anything");
      return;
    }
    // A number's shape is shared by places that the rules treat differently, and ends no cycle.
    if (shape->values || (!shape->is(schema::kNumber) && !seen_.insert(shape).second)) return;
    for (const schema::Shape* alternative : shape->alternatives) visit(alternative, path, name);
    if (!shape->alternatives.empty()) return;
    const auto lacks = [&](unsigned type, bool bounded, std::string_view keyword) {
      if ((shape->types & type) == 0 || bounded) return;
      unbounded.push_back(fmt::format("{} has no {}", name, keyword));
    };
    const auto covers = [&](const cel::Path& read) { return is_within(path, read); };
    lacks(schema::kString, has_longest(*shape), "maxLength");
    lacks(schema::kNumber, shape->minimum.has_value(), "minimum");
    lacks(schema::kNumber, shape->maximum || std::any_of(weighed_.begin(), weighed_.end(), covers),
          "maximum, rule or limit");
    lacks(schema::kArray, shape->item_count.max.has_value(), "maxItems");
    if ((shape->types & schema::kArray) != 0) {
      for (const schema::Shape* item : shape->prefix_items) visit(item, path, name + "[]");
      if (shape->item_count.max != shape->prefix_items.size())
        visit(shape->items, path, name + "[]");
    }
    if ((shape->types & schema::kObject) != 0 && !shape->closed) {
      open.push_back(name + " takes undeclared members");
    }
    if (shape->is(schema::kObject) && shape->closed && shape->properties.empty() &&
        path.size() > 1) {
      empty.push_back(name + R"( can only be {}: give it "properties" or "additionalProperties")");
    }
    if (is_free_text(*shape)) free_text.push_back(name);
    for (const schema::Property& property : shape->properties) {
      cel::Path deeper = path;
      deeper.push_back(property.name);
      visit(property.shape, deeper, name + "." + inert(property.name));
    }
  }

  std::vector<cel::Path> weighed_;
  std::set<const schema::Shape*> seen_;
};

std::string listed(const Names& names, std::string_view between = ", ") {
  constexpr std::size_t kMostShown = 8;
  const auto shown = static_cast<std::ptrdiff_t>(std::min(names.size(), kMostShown));
  return fmt::format(
      "{}{}", fmt::join(names.begin(), names.begin() + shown, between),
      names.size() > kMostShown ? fmt::format(" and {} more", names.size() - shown) : "");
}

std::string mode_detail(const Capability& capability) {
  if (capability.mode == Mode::read_only) return "read_only: nothing is executed";
  if (capability.mode == Mode::propose) return "propose: every write needs an approval";
  return capability.reversible ? "auto, and reversible"
                               : "auto, with the risk accepted: " + inert(capability.accept_risk);
}

std::string approvers_detail(const Capability& capability) {
  Names needed;
  for (const Requirement& requirement : all_requirements(capability)) {
    needed.push_back(requirement.by_user
                         ? "the user"
                         : fmt::format("{} of {}", requirement.count, listed(requirement.roles)));
  }
  if (needed.empty()) return "none are needed";
  return fmt::format("{}, within {}", listed(needed, "; "),
                     format_duration(capability.approvers.expires));
}

Names limit_gaps(const Capability& capability, const std::vector<Exposure>& exposures,
                 const Budgets& budgets) {
  Names gaps;
  if (capability.limits.empty()) return {"there is no limit"};
  for (const Limit& limit : capability.limits) {
    if (limit.budget.empty() || budgets.contains(limit.budget)) continue;
    gaps.push_back(fmt::format("no other capability names the budget {}", limit.budget));
  }
  for (const Exposure& exposure : exposures) {
    if (!exposure.most && capability.mode != Mode::observe)
      gaps.push_back("nothing bounds one agent's " + inert(exposure.of) +
                     " in a day (a limit with per: [agent] would)");
  }
  for (const Meter& meter : capability.program->meters) {
    if (!meter.max.expression) continue;
    for (Read& read : reads_of(meter.max.expression->root(), true)) {
      read.path = meter.traced(read.path);
      const schema::Shape* shape = shape_at(capability.program->args.root(), read.path);
      if (read.path[0] != "args" || shape == nullptr ||
          !(read.converted || shape->is(schema::kNumber)))
        continue;
      if (read.ordered) gaps.push_back("the agent chooses the max of " + meter.reason.rule);
    }
  }
  gaps.erase(std::unique(gaps.begin(), gaps.end()), gaps.end());
  return gaps;
}

// A rule that tests for a misspelled value loads, and never does what it was written for.
Names impossible_tests(const Program& program) {
  Names found;
  for (const Rule& rule : program.rules) {
    for (const Read& read : reads_of(rule.condition.root())) {
      if (read.converted || (read.path[0] != "args" && read.path[0] != "facts")) continue;
      const schema::Shape* shape =
          shape_at((read.path[0] == "args" ? program.args : program.facts).root(), read.path);
      if (shape == nullptr || !shape->values) continue;
      Words known;
      for (const json::Value& value : *shape->values) {
        if (value.is_string()) known.emplace_back(value.string());
      }
      for (const json::Value& literal : read.literals) {
        if (!literal.is_string() || known.empty() || shape->format != nullptr ||
            is_among(literal.string(), known))
          continue;
        const std::string near = suggestion(literal.string(), known);
        found.push_back(fmt::format("{} tests {} for {}, which its enum lacks{}", rule.reason.rule,
                                    inert(fmt::format("{}", fmt::join(read.path, "."))),
                                    quote(literal.string()), near));
      }
    }
  }
  return found;
}

Names writless_sources(const Policy& policy, const Program& program) {
  Names found;
  for (const History& history : program.histories) {
    for (const std::string& name : history.of) {
      if (!history.same.writ || policy.find(name)->needs_writ) continue;
      found.push_back(
          fmt::format(R"(the history {} misses a {} that has no writ; give that "writ: required")",
                      history.name, name));
    }
  }
  return found;
}

json::Array checks_of(const Policy& policy, const Capability& capability,
                      const std::vector<Exposure>& exposures, const Budgets& budgets) {
  json::Array checks;
  const auto check = [&](std::string_view name, const Names& gaps, const std::string& otherwise) {
    checks.emplace_back(json::Object{{"check", name},
                                     {"ok", gaps.empty()},
                                     {"detail", gaps.empty() ? otherwise : listed(gaps, "; ")}});
  };
  const Program& program = *capability.program;
  const LooseEnds ends(program, program.args.root(), "args");
  Names shapes = LooseEnds(program, program.facts.root(), "facts").empty;
  shapes.insert(shapes.begin(), ends.empty.begin(), ends.empty.end());
  shapes.insert(shapes.begin(), ends.open.begin(), ends.open.end());
  check("closed", shapes, "undeclared arguments are refused");
  check("bounded", ends.unbounded, "every argument has bounds");
  check("agents", {}, listed(capability.agents));
  check("roles", {},
        capability.unattended ? "unattended: acts for no user" : listed(capability.roles));
  if (capability.needs_writ) check("writ", writless_sources(policy, program), "required");
  const auto warning = [](bool given, std::string text) {
    return given ? Names{std::move(text)} : Names();
  };
  if (capability.effect == Effect::write) {
    check(
        "resource",
        warning(program.resource.parts.empty(),
                fmt::format(
                    "every write is on {}, so each waits for all others and may be denied as their "
                    "duplicate; name an argument{} in it",
                    capability.resource, capability.unattended ? "" : " or {user.id}")),
        capability.resource);
    check("mode",
          warning(capability.mode == Mode::observe, "observe: no rule or limit is enforced"),
          mode_detail(capability));
  }
  check("subject",
        warning(!program.subject && !ends.free_text.empty(),
                "with no subject, erasing a person's data would miss " + listed(ends.free_text)),
        program.subject ? inert(program.subject->normalized()) : "no argument is free text");
  if (!capability.executor.empty()) check("executor", {}, capability.executor);
  Names rules;
  for (const Rule& rule : capability.program->rules) rules.push_back(rule.reason.rule);
  check("rules",
        rules.empty() ? Names{"there is no rule, so all is denied"}
                      : impossible_tests(*capability.program),
        listed(rules));
  Names limits;
  for (const Limit& limit : capability.limits) limits.push_back(limit.id);
  check("limits", limit_gaps(capability, exposures, budgets), listed(limits));
  check("approvers", {}, approvers_detail(capability));
  return checks;
}

}  // namespace

json::Value checklist(const Policy& policy) {
  json::Array capabilities;
  std::ptrdiff_t warnings = 0;
  const Budgets budgets = budget_exposure(policy);
  for (const auto& [name, capability] : policy.capabilities) {
    std::vector<Exposure> exposures = daily_exposure(capability);
    json::Array checks = checks_of(policy, capability, exposures, budgets);
    warnings += std::count_if(checks.begin(), checks.end(),
                              [](const json::Value& check) { return !check.at("ok").boolean(); });
    for (const auto& [budget, exposure] : budgets) {
      const auto names_it = [&wanted = budget](const Limit& limit) {
        return limit.budget == wanted;
      };
      if (std::any_of(capability.limits.begin(), capability.limits.end(), names_it))
        exposures.push_back(exposure);
    }
    json::Array daily;
    for (const Exposure& exposure : exposures) {
      daily.emplace_back(
          json::Object{{"of", exposure.of},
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
