// Writes a schema in the part of JSON Schema that model providers share. They refuse a whole
// request over one keyword, so every schema here has one type, or is an `anyOf` of such.
#include "schema/tool.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "json/canonical.hpp"
#include "schema/convert.hpp"
#include "schema/tool_scalars.hpp"
#include "schema/types.hpp"
#include "schema/validate.hpp"
#include "schema/variants.hpp"

namespace wg::schema {
namespace {

// OpenAI's limits for a strict schema. Its 10 levels must also hold a wrapper for JSON text.
constexpr int kMaxStrictLevels = 9;
constexpr std::size_t kMaxToolMembers = 5000;
constexpr std::size_t kMaxToolValues = 1000;
constexpr std::size_t kMaxValuesInOneEnum = 250;
constexpr std::size_t kMaxToolLetters = 120'000;

constexpr int kMaxPlainLevels = 16;
constexpr int kLevelsInWords = 2;
constexpr std::size_t kMaxToolSchemas = 20'000;
constexpr std::size_t kMaxToolBytes = 200'000;

struct ToolTooLarge {};

struct ToolSize {
  std::size_t schemas = 0;
  std::size_t members = 0;
  std::size_t values = 0;
  std::size_t letters = 0;
};

// One member of an object that may have several forms.
struct Parameter {
  Shapes shapes;
  std::size_t required_by = 0;
  bool null_differs = false;  // from leaving it out
};

json::Object typed_as(std::string_view type) { return {{"type", type}}; }

std::string description_of(const Shape& shape) {
  const json::Value* text = shape.annotations.find("description");
  return text != nullptr ? text->string() : "";
}

// Joins lists of strings that differ in nothing else, such as the tags of several forms.
void add_option(json::Array& options, json::Object option) {
  const auto is_list = [](const json::Object& schema) {
    return schema.size() == 2 && schema.find("enum") != nullptr && *schema.find("type") == "string";
  };
  for (json::Value& known : options) {
    if (known.object() == option) return;
    if (!is_list(known.object()) || !is_list(option)) continue;
    json::Array& values = known.object().find("enum")->array();
    const json::Array& more = option.find("enum")->array();
    if (values.size() + more.size() > kMaxValuesInOneEnum) continue;
    for (const json::Value& value : more) {
      if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(value);
    }
    return;
  }
  options.emplace_back(std::move(option));
}

class ToolWriter {
 public:
  // Objects and arrays are written out to the depth of `levels`, and only outlined below it.
  ToolWriter(ToolForm form, int levels, ToolSize& size)
      : form_(form), levels_(levels), size_(size) {}

  json::Object write_root(const Shape& root) {
    Shapes forms = forms_of(root);
    std::erase_if(forms, [](const Shape* form) { return (form->types & kObject) == 0; });
    if (strict() && !std::all_of(forms.begin(), forms.end(), has_fixed_members)) {
      return as_json_text(root, kObject);
    }
    const auto names = parameter_names(root);
    open_.push_back(&root);
    json::Object out = typed_as("object");
    say(out, description_of(root));
    write_members(forms, &names, out);
    if (forms.size() > 1) say(out, forms_in_words(forms, names));
    return out;
  }

  // For a root that is too large for anything else.
  json::Object write_outline(const Shape& root) {
    json::Object out = outline(root, kObject);
    if (strict()) return wrapper(out);
    out.set("properties", json::Object());
    out.set("additionalProperties", true);
    return out;
  }

 private:
  [[nodiscard]] bool strict() const { return form_ == ToolForm::strict; }

  void count(std::size_t ToolSize::*part, std::size_t more) {
    size_.*part += more;
    if (size_.schemas > kMaxToolSchemas || size_.members > kMaxToolMembers ||
        size_.letters > kMaxToolLetters) {
      throw ToolTooLarge{};
    }
  }

  // An object that only tolerates other members is offered without them.
  static bool has_fixed_members(const Shape* form) {
    const auto is_declared = [&](const std::string& name) {
      return form->property(name) != nullptr;
    };
    return form->closed || (form->others == nullptr && !form->properties.empty() &&
                            std::all_of(form->required.begin(), form->required.end(), is_declared));
  }

  // A null among `shapes` allows anything.
  json::Object write_place(const Shapes& shapes, json::Array extra = {}) {
    static const Shape* const kUnlimited = new Shape();
    json::Array options;
    std::vector<std::string> descriptions;
    const json::Value* fallback = nullptr;
    for (const Shape* shape : shapes) {
      if (shape == nullptr) shape = kUnlimited;
      for (const Shape* form : forms_of(*shape)) add_form(*form, form != shape, options);
      const std::string text = description_of(*shape);
      if (std::count(descriptions.begin(), descriptions.end(), text) == 0)
        descriptions.push_back(text);
      if (shapes.size() == 1 && shape->default_value) fallback = &*shape->default_value;
    }
    for (json::Value& option : extra) add_option(options, std::move(option.object()));
    if (options.empty()) options.emplace_back(typed_as("null"));
    json::Object out = options.size() == 1 ? std::move(options[0].object())
                                           : json::Object{{"anyOf", std::move(options)}};
    if (const json::Value* own = out.find("description")) descriptions.push_back(own->string());
    out.erase("description");
    for (const std::string& text : descriptions) say(out, text);
    if (fallback != nullptr && !fallback->is_null()) {
      say(out, fmt::format("The default is {}.", json::canonical(*fallback)));
    }
    return out;
  }

  void add_form(const Shape& form, bool with_description, json::Array& options) {
    count(&ToolSize::schemas, 1);
    if (form.only_number_text) return;  // the number beside it says the same, with its bounds
    if (form.types == kAnyType && !form.values) {
      return add_option(options, strict() ? wrapper({}) : json::Object());
    }
    for (const TypeName& type : names_of(form.types)) {
      json::Object option = write_type(form, type);
      if (with_description && type.bits != kNull) say(option, description_of(form));
      add_option(options, std::move(option));
    }
  }

  json::Object write_type(const Shape& form, const TypeName& type) {
    json::Object out = typed_as(type.name);
    if (type.bits == kObject || type.bits == kArray) {
      const bool too_deep = std::ssize(open_) >= levels_ ||
                            std::find(open_.begin(), open_.end(), &form) != open_.end();
      if (strict() && (too_deep || (type.bits == kObject && !has_fixed_members(&form)))) {
        return as_json_text(form, type.bits);
      }
      if (too_deep) return outline(form, type.bits);
      open_.push_back(&form);
      type.bits == kObject ? write_members({&form}, nullptr, out) : write_items(form, out);
      open_.pop_back();
    } else if (type.bits == kString) {
      write_tool_string(form, form_, out);
    } else if ((type.bits & kNumber) != 0) {
      write_tool_number(form, form_, out);
    }
    if (form.values && type.bits != kNull) write_values(*form.values, type.bits, out);
    return out;
  }

  // Gemini lists only strings.
  void write_values(json::Array values, unsigned types, json::Object& out) {
    std::erase_if(values, [&](const json::Value& value) { return (type_of(value) & types) == 0; });
    const bool listed = types == kString || (strict() && (types & (kObject | kArray)) == 0);
    if (!listed || values.size() > kMaxValuesInOneEnum ||
        size_.values + values.size() > kMaxToolValues) {
      return say(out, fmt::format("Must be {}.", either_of(values)));
    }
    size_.values += values.size();
    count(&ToolSize::letters, json::canonical(values).size());
    out.set("enum", std::move(values));
  }

  void write_items(const Shape& form, json::Object& out) {
    Shapes items = form.prefix_items;
    Extent extent = form.item_count;
    if (form.items != nullptr && form.items->types == 0) {
      extent.max = std::min(extent.max.value_or(items.size()), items.size());
    }
    if (items.empty() || !extent.max || *extent.max > items.size()) items.push_back(form.items);
    out.set("items", write_place(items));
    if (extent.min > 0) out.set("minItems", extent.min);
    if (extent.max) out.set("maxItems", *extent.max);
    for (std::size_t i = 0; i < form.prefix_items.size(); ++i) {
      say(out, fmt::format("Item {} is {}.", i + 1, describe_types(form.prefix_items[i]->types)));
    }
    if (form.unique_items) say(out, "No item may be repeated.");
  }

  static std::map<std::string, Parameter> parameters_of(const Shapes& forms) {
    std::map<std::string, Parameter> parameters;
    for (const Shape* form : forms) {
      for (const Property& property : form->properties) {
        const Shape* shape = property.shape;
        if (shape->types == 0) continue;
        Parameter& parameter = parameters[property.name];
        if (std::count(parameter.shapes.begin(), parameter.shapes.end(), shape) == 0) {
          parameter.shapes.push_back(shape);
        }
        parameter.required_by += property.required ? 1 : 0;
        parameter.null_differs |=
            shape->nullable() && shape->types != kAnyType && shape->default_value != json::Value();
      }
    }
    return parameters;
  }

  // The members of all of `forms`, under their `names` if there are any.
  void write_members(const Shapes& forms, const std::map<std::string, std::string>* names,
                     json::Object& out) {
    std::vector<json::Member> members;
    json::Array required;
    for (const auto& [own_name, parameter] : parameters_of(forms)) {
      const std::string& name = names != nullptr ? names->at(own_name) : own_name;
      count(&ToolSize::members, 1);
      count(&ToolSize::letters, name.size());
      const bool optional = parameter.required_by < forms.size();
      Shapes shapes = parameter.shapes;
      for (const Shape* form : forms) {
        if (!strict() && !form->closed && form->property(own_name) == nullptr)
          shapes.push_back(form->others);
      }
      json::Array extra;
      if (strict() && optional) extra.emplace_back(typed_as("null"));
      if (strict() && optional && parameter.null_differs) extra.emplace_back(wrapped_null());
      members.push_back({name, write_place(shapes, std::move(extra))});
      if (strict() && optional) say(members.back().value.object(), "Null leaves it out.");
      if (strict() || !optional) required.emplace_back(name);
    }
    out.set("properties", json::Object(std::move(members)));
    if (strict() || !required.empty()) out.set("required", std::move(required));
    Shapes others;
    for (const Shape* form : forms) {
      if (!form->closed && !strict()) others.push_back(form->others);
    }
    const bool any = std::count(others.begin(), others.end(), nullptr) > 0;
    out.set("additionalProperties",
            others.empty() || any ? json::Value(any) : json::Value(write_place(others)));
    if (forms.size() != 1) return;
    say_extent(out, forms[0]->member_count, "members");
    if (forms[0]->names != nullptr && !strict()) {
      say(out,
          fmt::format("Each name must fit {}.", json::canonical(write_place({forms[0]->names}))));
    }
  }

  static std::string forms_in_words(const Shapes& forms,
                                    const std::map<std::string, std::string>& names) {
    std::string text = "Give the arguments of one of these forms.";
    for (std::size_t i = 0; i < forms.size(); ++i) {
      const json::Object tags = tags_of(*forms[i]);
      text += fmt::format(" Form {}:", i + 1);
      const char* separator = " ";
      for (const Property& property : forms[i]->properties) {
        if (property.shape->types == 0) continue;
        text += std::exchange(separator, ", ") + names.at(property.name);
        const json::Value* values = tags.find(property.name);
        if (values != nullptr && values->array().size() <= 3)
          text += " = " + either_of(values->array());
        if (!property.required) text += " (optional)";
      }
      text += forms[i]->properties.empty() ? " none." : ".";
    }
    return text;
  }

  static json::Object outline(const Shape& shape, unsigned type) {
    if (type == kArray) return {{"type", "array"}, {"items", json::Object()}};
    json::Object out = typed_as("object");
    json::Array names;
    for (const Shape* form : forms_of(shape)) {
      for (const Property& property : form->properties) names.emplace_back(property.name);
    }
    if (!names.empty()) say(out, fmt::format("Its members can be {}.", either_of(names)));
    return out;
  }

  json::Object as_json_text(const Shape& shape, unsigned type) {
    json::Array options;
    ToolWriter plain(ToolForm::plain, kLevelsInWords, size_);
    for (const Shape* form : forms_of(shape)) {
      if ((form->types & type) != 0)
        add_option(options, plain.write_type(*form, names_of(type)[0]));
    }
    return wrapper(options.size() == 1 ? options[0].object() : json::Object{{"anyOf", options}});
  }

  json::Object wrapped_null() {
    json::Object text = typed_as("string");
    write_values({"null"}, kString, text);
    json::Object out = holding(std::move(text));
    say(out, "Sets it to null.");
    return out;
  }

  json::Object wrapper(const json::Object& schema) {
    json::Object text = typed_as("string");
    say(text, schema.empty() ? "Any value, written as JSON."
                             : "A value written as JSON, which fits " + json::canonical(schema));
    return holding(std::move(text));
  }

  json::Object holding(json::Object text) {
    count(&ToolSize::members, 1);
    count(&ToolSize::letters, kJsonText.size());
    return {{"type", "object"},
            {"properties", json::Object{{std::string(kJsonText), std::move(text)}}},
            {"required", json::Array{kJsonText}},
            {"additionalProperties", false}};
  }

  ToolForm form_;
  int levels_;
  ToolSize& size_;
  Shapes open_;  // the objects and arrays that are being written
};

}  // namespace

json::Value tool_parameters(const Schema& schema, ToolForm form) {
  ToolSize size;
  for (int levels = form == ToolForm::strict ? kMaxStrictLevels : kMaxPlainLevels; levels > 0;
       --levels) {
    try {
      json::Value written = ToolWriter(form, levels, size).write_root(schema.root());
      if (levels == 1 || json::canonical(written).size() <= kMaxToolBytes) return written;
    } catch (const ToolTooLarge&) {
      // Fewer levels may fit.
    }
    size = {};
  }
  return ToolWriter(form, 0, size).write_outline(schema.root());
}

}  // namespace wg::schema
