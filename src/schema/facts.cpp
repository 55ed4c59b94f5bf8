// What keeps a fact from being lost or changed on its way to the rules.
#include <algorithm>
#include <charconv>
#include <deque>

#include "base/error.hpp"
#include "base/text.hpp"
#include "schema/validate.hpp"

namespace wg::schema {
namespace {

class VanishedFacts {
 public:
  std::vector<Violation> run(const Shape& root, const json::Value& facts) {
    try {
      visit({&root}, facts, nullptr);
    } catch (const OutOfSteps&) {
      return {{"", std::string(kTooLarge)}};
    }
    return std::move(found_);
  }

 private:
  void add_fitting(const Shape& shape, const json::Value& value, Shapes& forms) {
    if (shape.alternatives.empty()) forms.push_back(&shape);
    for (const Shape* form : shape.alternatives) {
      if (passes(*form, value, Mode::pruning, steps_)) add_fitting(*form, value, forms);
    }
  }

  void visit(const Shapes& shapes, const json::Value& value, const Step* at) {
    if (shapes.empty() || found_.size() == kMaxViolations) return;
    if (!value.is_object() && !value.is_array()) return;
    Shapes forms;
    for (const Shape* shape : shapes) add_fitting(*shape, value, forms);
    std::sort(forms.begin(), forms.end());
    forms.erase(std::unique(forms.begin(), forms.end()), forms.end());
    if (value.is_object()) return visit_members(forms, value.object(), at);
    for (std::size_t i = 0; i < value.array().size(); ++i) {
      spend_steps(steps_, forms.size());
      Shapes inner;
      for (const Shape* form : forms) {
        if (const Shape* item = item_shape(*form, i)) inner.push_back(item);
      }
      const Step step{at, nullptr, i};
      visit(inner, value.array()[i], &step);
    }
  }

  void visit_members(const Shapes& forms, const json::Object& object, const Step* at) {
    bool any_declared = false;
    for (const json::Member& member : object) {
      spend_steps(steps_, forms.size());
      Shapes inner;
      for (const Shape* form : forms) {
        std::size_t next = 0;
        const Property* property = find_property(*form, member.name, next);
        const Shape* shape = property != nullptr ? property->shape : form->others;
        if (shape != nullptr) inner.push_back(shape);
      }
      any_declared |= !inner.empty();
      const Step step{at, &member.name};
      visit(inner, member.value, &step);
    }
    if (any_declared || (object.empty() && at != nullptr)) return;
    const auto declaring = std::find_if(
        forms.begin(), forms.end(), [](const Shape* form) { return !form->properties.empty(); });
    if (declaring == forms.end() || found_.size() == kMaxViolations) return;
    const std::string instead =
        object.empty() ? "" : fmt::format(", and has {} instead", quote(object.begin()->name, 64));
    found_.push_back({spell(at), fmt::format("has none of its declared members, such as {}{}; give "
                                             "null for one that is known to be absent",
                                             quote((*declaring)->properties[0].name), instead)});
  }

  std::vector<Violation> found_;
  std::size_t steps_ = 0;
};

// The path as a violation spells it. Empty when `root` has nothing there.
std::optional<std::string> spell_in(const json::Value& root, const std::vector<std::string>& path) {
  std::deque<Step> steps;
  const json::Value* value = &root;
  for (const std::string& name : path) {
    Step step{steps.empty() ? nullptr : &steps.back(), value->is_array() ? nullptr : &name};
    if (value->is_array()) {
      step.index = value->array().size();
      std::from_chars(name.data(), name.data() + name.size(), step.index);
      value = step.index < value->array().size() ? &value->array()[step.index] : nullptr;
    } else {
      value = value->find(name);
    }
    if (value == nullptr) return std::nullopt;
    steps.push_back(step);
  }
  return spell(steps.empty() ? nullptr : &steps.back());
}

}  // namespace

std::vector<Violation> Schema::vanished(const json::Value& facts) const {
  if (facts.is_null()) return vanished(json::Object());
  return VanishedFacts().run(root(), facts);
}

std::vector<Violation> Schema::prune(json::Value& value,
                                     const std::vector<json::Repair>& repairs) const {
  std::vector<Violation> found;
  std::size_t steps = 0;
  try {
    found = mode_ == Mode::pruning ? prune_value(root(), value, steps) : validate(value);
  } catch (const OutOfSteps&) {
    return {{"", std::string(kTooLarge)}};
  }
  const bool passed = found.empty();
  for (const json::Repair& repair : repairs) {
    const auto path = spell_in(value, repair.path);
    if (!path) continue;
    if (passed && found.size() < kMaxViolations) found.push_back({*path, {}});
    for (Violation& violation : found) {
      if (violation.path == *path) violation.message = repair.cause;
    }
  }
  return found;
}

}  // namespace wg::schema
