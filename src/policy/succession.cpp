#include "policy/succession.hpp"

#include <fmt/ranges.h>

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "policy/reads.hpp"
#include "policy/scene.hpp"

namespace wg::policy {
namespace {

// Whether `to` declares each argument that `from` needs or, if it needs none, each that it has.
bool takes_arguments(const schema::Shape& from, const schema::Shape& to) {
  if (from.properties.empty()) return to.properties.empty();
  return std::all_of(from.properties.begin(), from.properties.end(),
                     [&](const schema::Property& argument) {
                       return (!argument.required && !from.required.empty()) ||
                              to.property(argument.name) != nullptr;
                     });
}

bool shares_limit(const Capability& a, const Capability& b) {
  return std::find_first_of(a.limits.begin(), a.limits.end(), b.limits.begin(), b.limits.end(),
                            [](const Limit& x, const Limit& y) { return x.id == y.id; }) !=
         a.limits.end();
}

// All that a schema may say of one place. A null pointer allows anything.
using Forms = std::vector<const schema::Shape*>;

// The forms of a member or, with no name, of an item. None if it is not declared.
Forms forms_inside(const Forms& forms, const std::string* name, bool& of_map) {
  Forms inner;
  for (const schema::Shape* form : forms) {
    if (form == nullptr) {
      inner.push_back(nullptr);
    } else if (!form->alternatives.empty()) {
      const Forms more = forms_inside(form->alternatives, name, of_map);
      inner.insert(inner.end(), more.begin(), more.end());
    } else if (name == nullptr) {
      inner.insert(inner.end(), form->prefix_items.begin(), form->prefix_items.end());
      inner.push_back(form->items);
    } else if (const schema::Property* property = form->property(*name)) {
      inner.push_back(property->shape);
      of_map = false;
    } else if (!form->closed && (form->types & schema::kObject) != 0) {
      inner.push_back(form->others);
    }
  }
  std::sort(inner.begin(), inner.end());
  inner.erase(std::unique(inner.begin(), inner.end()), inner.end());
  return inner;
}

class FactChanges {
 public:
  FactChanges(const Program& before, const Program& after) : before_(before), after_(after) {}

  // Past a map, `place` stays as it is, since a map's keys may be personal data.
  void compare(const Forms& was, const json::Value* shown, const Forms& is, const json::Value* now,
               const std::string& place, bool in_map) {
    if (was.empty() || is.empty() || (is_volatile(before_) && is_volatile(after_))) return;
    if (shown != nullptr && now != nullptr && *shown == *now) return;
    const auto both = [&](json::Kind kind) {
      return shown != nullptr && now != nullptr && shown->kind() == kind && now->kind() == kind;
    };
    if (both(json::Kind::object)) {
      const auto member = [&](const std::string& name) {
        bool of_map = true;
        const Forms inner_was = forms_inside(was, &name, of_map);
        const Forms inner_is = forms_inside(is, &name, of_map);
        path_.push_back(name);
        compare(inner_was, shown->find(name), inner_is, now->find(name),
                in_map || of_map ? place : place + "." + inert(name), in_map || of_map);
        path_.pop_back();
      };
      for (const json::Member& old : shown->object()) member(old.name);
      for (const json::Member& added : now->object()) {
        if (shown->find(added.name) == nullptr) member(added.name);
      }
    } else if (both(json::Kind::array) && shown->array().size() == now->array().size()) {
      bool unused = false;
      const Forms inner_was = forms_inside(was, nullptr, unused);
      const Forms inner_is = forms_inside(is, nullptr, unused);
      for (std::size_t i = 0; i < now->array().size(); ++i) {
        compare(inner_was, &shown->array()[i], inner_is, &now->array()[i],
                in_map ? place : fmt::format("{}[{}]", place, i), in_map);
      }
    } else if (places.empty() || places.back() != place) {
      places.push_back(place);
    }
  }

  std::vector<std::string> places;

 private:
  [[nodiscard]] bool is_volatile(const Program& program) const {
    return std::any_of(program.volatile_facts.begin(), program.volatile_facts.end(),
                       [&](const cel::Path& outer) { return is_within(path_, outer); });
  }

  const Program& before_;
  const Program& after_;
  cel::Path path_{"facts"};
};

}  // namespace

std::vector<const Capability*> heirs_of(const Policy& before, const Capability& capability,
                                        const Policy& after) {
  if (const Capability* same = after.find(capability.name)) return {same};
  const schema::Shape& args = capability.program->args.root();
  std::vector<const Capability*> likely, possible;
  for (const auto& [name, other] : after.capabilities) {
    if (before.find(name) != nullptr || other.effect != capability.effect) continue;
    const schema::Shape& other_args = other.program->args.root();
    if (other.resource == capability.resource || takes_arguments(args, other_args) ||
        takes_arguments(other_args, args)) {
      likely.push_back(&other);
    } else if (shares_limit(capability, other)) {
      possible.push_back(&other);
    }
  }
  return likely.empty() ? possible : likely;
}

std::optional<std::vector<Count>> count_again(const Capability& capability,
                                              std::string_view counter, const Inputs& inputs) {
  const Program& program = *capability.program;
  Scene scene(capability, inputs, true);
  std::vector<Count> counts;
  for (const Meter& meter : program.meters) {
    const auto own = std::find(meter.adds_to.begin(), meter.adds_to.end(), counter);
    if (own == meter.adds_to.end()) continue;
    std::vector<Demand> demands;
    if (scene.measure(meter, false, demands)) return std::nullopt;
    for (Demand& demand : demands)
      counts.emplace_back(*own, std::move(demand.scope), demand.amount);
  }
  if (program.adds_up) add_up(counts);
  for (const Tally& tally : program.tallies) {
    if (tally.counter != counter || (tally.same.writ && inputs.task.id.empty())) continue;
    std::vector<std::string> keys = scene.keys(tally.same);
    if (keys.empty()) return std::nullopt;
    for (std::string& key : keys) counts.emplace_back(tally.counter, std::move(key), Decimal(1));
  }
  return counts;
}

std::vector<std::string> changed_facts(const Capability& before, const json::Value& shown,
                                       const Capability& after, const json::Value& facts) {
  if (shown == facts) return {};
  const schema::Schema& schema = after.program->facts;
  const json::Value was = schema.typed_form(shown.is_null() ? json::Object() : shown);
  const json::Value is = schema.typed_form(facts.is_null() ? json::Object() : facts);
  FactChanges changes(*before.program, *after.program);
  changes.compare({&before.program->facts.root()}, &was, {&schema.root()}, &is, "facts", false);
  return std::move(changes.places);
}

std::vector<std::string> volatile_facts(const Capability& capability) {
  std::vector<std::string> names;
  for (const cel::Path& path : capability.program->volatile_facts) {
    names.push_back(fmt::format("{}", fmt::join(path, ".")));
  }
  return names;
}

}  // namespace wg::policy
