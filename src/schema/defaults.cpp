// Fills in defaults, so that the rules see what the executor will act on.
#include "schema/defaults.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "json/canonical.hpp"
#include "schema/convert.hpp"
#include "schema/validate.hpp"

namespace wg::schema {
namespace {

constexpr int kMaxDefaultsInDefaults = 16;

class Filler {
 public:
  // While a schema loads, its defaults do not yet hold their own members' defaults.
  Filler(Mode mode, bool loading) : mode_(mode), loading_(loading) {}

  [[nodiscard]] std::size_t added() const { return added_; }

  // `rivals` are the forms that `value` must not come to fit.
  void fill(const Shape& shape, json::Value& value, int depth, const Shapes& rivals = {}) {
    if (!value.is_object() && !value.is_array()) return;
    spend_steps(steps_, 1);
    if (!shape.alternatives.empty()) return fill_choice(shape, value, depth, rivals);
    if (value.is_object()) return fill_members(shape, value, depth, rivals);
    for (std::size_t i = 0; i < value.array().size(); ++i) {
      if (const Shape* item = item_shape(shape, i)) fill(*item, value.array()[i], depth);
    }
  }

 private:
  void fill_choice(const Shape& shape, json::Value& value, int depth, Shapes rivals) {
    for (const Shape* form : shape.alternatives) {
      if (!passes(*form, value, mode_, steps_)) continue;
      for (const Shape* other : shape.alternatives) {
        if (shape.exactly_one && other != form) rivals.push_back(other);
      }
      return fill(*form, value, depth, rivals);
    }
  }

  void fill_members(const Shape& shape, json::Value& value, int depth, const Shapes& rivals) {
    json::Object& object = value.object();
    std::size_t next = 0;
    for (const json::Member& member : object) {
      if (!member.value.is_object() && !member.value.is_array()) continue;
      const Property* property = find_property(shape, member.name, next);
      const Shape* inner = property != nullptr ? property->shape : shape.others;
      if (inner != nullptr) fill(*inner, *object.find(member.name), depth);
    }
    spend_steps(steps_, shape.properties.size());
    for (const Property& property : shape.properties) {
      const auto& fallback = property.shape->default_value;
      if (!fallback || object.find(property.name) != nullptr) continue;
      added_ += property.name.size() + property.shape->default_size + 4;
      if (added_ > kMaxDefaultBytes || depth > kMaxDefaultsInDefaults) throw OutOfSteps{};
      json::Value& member = object.set(property.name, *fallback);
      if (loading_) fill(*property.shape, member, depth + 1);
      // In "either a or b", b's default is not for a value that has a.
      const auto takes_over = [&](const Shape* rival) {
        const Property* same = rival->property(property.name);
        return same != nullptr && same->required && passes(*rival, value, mode_, steps_);
      };
      if (std::any_of(rivals.begin(), rivals.end(), takes_over)) object.erase(property.name);
    }
  }

  Mode mode_;
  bool loading_;
  std::size_t steps_ = 0;
  std::size_t added_ = 0;
};

// The shape itself, or else the first of its alternatives, that states a default.
const Shape* stating_default(const Shape& shape) {
  if (shape.annotations.find("default") != nullptr) return &shape;
  for (const Shape* form : shape.alternatives) {
    if (const Shape* found = stating_default(*form)) return found;
  }
  return nullptr;
}

// The shapes of optional members that have a default. Only there can one be filled in.
std::vector<Shape*> defaulted_members(std::deque<Shape>& shapes) {
  std::set<const Shape*> optional;
  for (const Shape& shape : shapes) {
    for (const Property& property : shape.properties) {
      if (!property.required && shape.alternatives.empty()) optional.insert(property.shape);
    }
  }
  std::vector<Shape*> found;
  for (Shape& shape : shapes) {
    if (shape.types != 0 && optional.contains(&shape) && stating_default(shape) != nullptr) {
      found.push_back(&shape);
    }
  }
  return found;
}

}  // namespace

void settle_defaults(std::deque<Shape>& shapes, Mode mode, std::vector<Problem>& problems) {
  const std::vector<Shape*> members = defaulted_members(shapes);
  std::map<std::vector<std::string>, std::string> faults;
  std::size_t steps = 0;
  std::size_t added = 0;
  // Leaves the shape with `value` as its default, or with none.
  const auto settle = [&](Shape& shape, json::Value value, bool complete) {
    std::string fault;
    try {
      if (!complete) {
        // API descriptions often write a default such as `true` in quotes.
        if (!passes(shape, value, mode, steps)) value = converted(shape, value, steps);
      } else {
        if (added > 16 * kMaxDefaultBytes) throw OutOfSteps{};
        Filler filler(mode, true);
        added += kMaxDefaultBytes;  // stays if the filler gives up
        filler.fill(shape, value, 0);
        added -= kMaxDefaultBytes - filler.added();
      }
      fault = describe(violations_of(shape, value, mode, steps), "the default");
    } catch (const OutOfSteps&) {
      fault = "the default has no end, or is too large, once the defaults inside it are filled in";
    }
    shape.default_value.reset();
    if (fault.empty()) {
      shape.default_size = json::canonical(value).size();
      shape.default_value = std::move(value);
    } else if (!value.is_null()) {  // generators write `default: null` for "optional"
      faults.try_emplace(stating_default(shape)->default_path, std::move(fault));
    }
  };
  for (Shape* shape : members) {
    settle(*shape, *stating_default(*shape)->annotations.find("default"), false);
  }
  for (Shape* shape : members) {
    if (shape->default_value) settle(*shape, *shape->default_value, true);
  }
  // A default that one branch of a choice rules out is still right for another.
  for (const Shape* shape : members) {
    if (shape->default_value) faults.erase(stating_default(*shape)->default_path);
  }
  for (auto& [path, fault] : faults) problems.push_back({path, std::move(fault)});
}

bool fill_defaults(const Shape& shape, json::Value& value, Mode mode) {
  Filler filler(mode, false);
  filler.fill(shape, value, 0);
  return filler.added() > 0;
}

}  // namespace wg::schema
