// Converts what a model sent to what its schema asks for, where only one reading is possible.
#include "schema/convert.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "json/parse.hpp"
#include "schema/types.hpp"
#include "schema/validate.hpp"
#include "schema/variants.hpp"

namespace wg::schema {
namespace {

constexpr std::size_t kMaxConvertedDepth = 64;
constexpr std::size_t kStepsPerCopy = 8;

bool any_declares(const Shapes& forms, std::string_view name) {
  return std::any_of(forms.begin(), forms.end(),
                     [&](const Shape* form) { return form->property(name) != nullptr; });
}

class Converter {
 public:
  Converter(bool strict, std::size_t& steps) : strict_(strict), steps_(steps) {}

  // A null `shape` allows anything.
  json::Value convert(const Shape* shape, const json::Value& value, std::size_t depth) {
    static const Shape* const kOpen = new Shape();
    if (shape == nullptr) shape = kOpen;
    if (depth > kMaxConvertedDepth) throw OutOfSteps{};
    spend_steps(steps_, kStepsPerCopy + (value.is_string() ? value.string().size() / 16 : 0));
    if (const auto inner = unwrapped(*shape, value, depth)) return plainly(*shape, *inner, depth);
    if (!shape->alternatives.empty()) return convert_choice(*shape, value, depth);
    return convert_form(*shape, {}, value, depth);
  }

 private:
  // What was written inside text was not held to the strict form.
  json::Value plainly(const Shape& shape, const json::Value& value, std::size_t depth) {
    return Converter(false, steps_).convert(&shape, value, depth);
  }

  std::optional<json::Value> parsed(const std::string& text, std::size_t depth) {
    spend_steps(steps_, text.size() + 100);
    try {
      return json::parse(text, "the text",
                         {.max_depth = kMaxConvertedDepth - depth, .portable_numbers = true});
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  std::optional<json::Value> unwrapped(const Shape& shape, const json::Value& value,
                                       std::size_t depth) {
    const json::Value* text = strict_ ? value.find(kJsonText) : nullptr;
    if (text == nullptr || !text->is_string() || value.object().size() > 1 ||
        any_declares(forms_of(shape), kJsonText)) {
      return std::nullopt;
    }
    // Text that is not JSON goes on as text, so that the wrapper is never taken for a map.
    return parsed(text->string(), depth).value_or(*text);
  }

  // A reading that passes, or else the nearest, so that the gate names the real fault.
  json::Value convert_choice(const Shape& shape, const json::Value& value, std::size_t depth) {
    const bool may_hold_nulls = strict_ && (value.is_object() || value.is_array());
    if (!may_hold_nulls && passes(shape, value, Mode::closed, steps_)) return value;
    const Shapes forms = forms_of(shape);
    // The strict form keeps an inner choice's forms apart, so there a member belongs to its form.
    const Shapes rivals = strict_ && depth > 0 ? Shapes() : forms;
    json::Value nearest = value;
    std::pair<std::size_t, std::size_t> least{kMaxViolations + 1, 0};
    for (const Shape* form : forms) {
      json::Value reading = convert_form(*form, rivals, value, depth);
      if ((form->types & type_of(reading)) == 0) continue;
      std::size_t faults = violations_of(*form, reading, Mode::closed, steps_).size();
      if (faults == 0 && !passes(shape, reading, Mode::closed, steps_)) faults = 1;
      // Of two readings, the one with fewer members has taken more nulls for "left out".
      const std::pair distance{faults, reading.is_object() ? reading.object().size() : 0};
      if (distance >= least) continue;
      least = distance;
      nearest = std::move(reading);
    }
    return nearest;
  }

  json::Value convert_form(const Shape& form, const Shapes& rivals, const json::Value& value,
                           std::size_t depth) {
    if (value.is_string() && (form.types & kString) == 0) {
      const auto inner = parsed(value.string(), depth);
      // A fraction for an integer is read too, and then refused for what it is.
      const unsigned wanted = form.types | ((form.types & kInteger) != 0 ? kFraction : 0);
      if (!inner || (wanted & type_of(*inner)) == 0) return value;
      return Converter(false, steps_).convert_form(form, rivals, *inner, depth);
    }
    if (value.is_number() && (form.types & kNumber) == 0 && form.format != nullptr &&
        form.format->spells_number) {
      return value.number().to_string();
    }
    if (value.is_object()) return convert_members(form, rivals, value.object(), depth);
    if (!value.is_array()) return value;
    json::Array items;
    for (const json::Value& item : value.array()) {
      items.push_back(convert(item_shape(form, items.size()), item, depth + 1));
    }
    return items;
  }

  json::Value convert_members(const Shape& form, const Shapes& rivals, const json::Object& object,
                              std::size_t depth) {
    std::vector<json::Member> members;
    std::size_t next = 0;
    for (const json::Member& member : object) {
      const Property* property = find_property(form, member.name, next);
      // A misspelled name stays, for the gate to point out.
      const bool left_out =
          member.value.is_null() &&
          (property != nullptr ? !property->required && (strict_ || !property->shape->nullable())
                               : (strict_ || form.closed) && any_declares(rivals, member.name));
      if (left_out) continue;
      const Shape* inner = property != nullptr ? property->shape : form.others;
      members.push_back({member.name, convert(inner, member.value, depth + 1)});
    }
    return json::Object(std::move(members));
  }

  bool strict_;
  std::size_t& steps_;
};

json::Value with_own_names(const Shape& root, json::Value sent) {
  for (const auto& [name, parameter] : parameter_names(root)) {
    const json::Value* given = sent.find(parameter);
    if (given == nullptr || sent.find(name) != nullptr) continue;
    sent.object().set(name, json::Value(*given));
    sent.object().erase(parameter);
  }
  return sent;
}

}  // namespace

json::Value converted(const Shape& shape, const json::Value& value, std::size_t& steps) {
  return Converter(false, steps).convert(&shape, value, 0);
}

json::Value arguments_from_model(const Schema& schema, const json::Value& sent, ToolForm form) {
  const Shape& root = schema.root();
  const bool strict = form == ToolForm::strict;
  if (!strict && schema.validate(sent).empty()) return sent;
  try {
    std::size_t steps = 0;
    // Text in place of all the arguments is read first, since it holds the parameters' names.
    static const Shape* const kAnyObject = [] {
      auto* shape = new Shape();
      shape->types = kObject;
      return shape;
    }();
    const json::Value named =
        with_own_names(root, sent.is_string() ? converted(*kAnyObject, sent, steps) : sent);
    return Converter(strict, steps).convert(&root, named, 0);
  } catch (const OutOfSteps&) {
    return sent;
  }
}

}  // namespace wg::schema
