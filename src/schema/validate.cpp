#include "schema/validate.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "json/canonical.hpp"
#include "schema/number_text.hpp"
#include "schema/pattern.hpp"
#include "schema/types.hpp"

namespace wg::schema {
namespace {

using json::Value;

// A step is one value met by one shape, or 16 bytes of text read.
constexpr std::size_t kMaxSteps = 20'000'000;
constexpr std::size_t kBytesPerStep = 16;
constexpr std::size_t kStepsPerMemo = 16;
constexpr std::size_t kMaxListed = 20;
constexpr std::size_t kMaxFormsExplained = 4;

std::string must_be_one_of(const json::Array& values) {
  std::string text = values.size() == 1 ? "must be " : "must be one of ";
  for (std::size_t i = 0; i < std::min(values.size(), kMaxListed); ++i) {
    text += (i > 0 ? ", " : "") + inert(json::canonical(values[i]));
  }
  return values.size() > kMaxListed
             ? fmt::format("{} and {} more", text, values.size() - kMaxListed)
             : text;
}

class Validator {
 public:
  // With `null_is_absent`, null passes for any member that is not required.
  Validator(Mode mode, bool null_is_absent, std::size_t& steps)
      : mode_(mode), null_is_absent_(null_is_absent), steps_(steps) {}

  // Drops the undeclared members of `pruned`, which is `value` or null, if it passes.
  std::vector<Violation> run(const Shape& shape, const Value& value, Value* pruned) {
    room_ = kMaxViolations;
    if (check(shape, value, nullptr) && pruned != nullptr) prune({&shape}, *pruned);
    return std::move(found_);
  }

  bool passes(const Shape& shape, const Value& value) {
    const std::size_t room = std::exchange(room_, 0);
    const bool passed = check(shape, value, nullptr);
    room_ = room;
    return passed;
  }

 private:
  void spend(std::size_t steps) { spend_steps(steps_, steps); }

  [[nodiscard]] bool means_absent(const Property* property, const Value& value) const {
    return null_is_absent_ && value.is_null() && property != nullptr && !property->required &&
           !property->shape->nullable();
  }

  // Always false. With no room for a violation, only the verdict is wanted.
  template <typename Message>
  [[gnu::noinline]] bool refuse(const Step* at, const Message& message) {
    if (room_ == 0) return false;
    found_.push_back({spell(at), message()});
    --room_;
    return false;
  }

  bool check(const Shape& shape, const Value& value, const Step* at) {
    spend(1);
    const bool any_number = value.is_number() && (shape.types & kNumber) == kNumber;
    if (!any_number && (shape.types & type_of(value)) == 0) {
      return refuse(at, [&] {
        if (shape.types == 0) return std::string("is not allowed");
        return shape.values ? must_be_one_of(*shape.values)
                            : "must be " + describe_types(shape.types);
      });
    }
    if (!shape.alternatives.empty()) return check_choice(shape, value, at);
    if (!among_values(shape, value))
      return refuse(at, [&] { return must_be_one_of(*shape.values); });
    if (value.is_string()) return check_string(shape, value.string(), at);
    if (value.is_number()) return check_number(shape, value.number(), at);
    if (value.is_object()) return check_object(shape, value.object(), at);
    return !value.is_array() || check_array(shape, value.array(), at);
  }

  // The first violation alone, with its path from `value`.
  Violation first_violation(const Shape& shape, const Value& value) {
    const std::size_t room = std::exchange(room_, 1);
    const bool brief = std::exchange(brief_, true);
    check(shape, value, nullptr);
    room_ = room;
    brief_ = brief;
    Violation violation = std::move(found_.back());
    found_.pop_back();
    return violation;
  }

  bool among_values(const Shape& shape, const Value& value) {
    if (!shape.values) return true;
    spend(shape.values->size() / 4);
    return std::find(shape.values->begin(), shape.values->end(), value) != shape.values->end();
  }

  bool check_number(const Shape& shape, const Decimal& number, const Step* at) {
    spend(shape.multiple_of.size());
    const auto fault = range_fault(shape, number);
    return !fault || refuse(at, [&] { return *fault; });
  }

  bool check_extent(const Extent& extent, std::size_t count, std::string_view unit,
                    const Step* at) {
    const bool too_few = count < extent.min;
    if (!too_few && count <= extent.max.value_or(count)) return true;
    const std::size_t bound = too_few ? extent.min : extent.max.value_or(0);
    return refuse(at, [&] {
      return fmt::format("must have at {} {} {}{}", too_few ? "least" : "most", bound, unit,
                         bound == 1 ? "" : "s");
    });
  }

  bool check_string(const Shape& shape, const std::string& text, const Step* at) {
    const std::size_t steps = text.size() / kBytesPerStep + 1;
    // A character is one to four bytes, which mostly settles the length without counting.
    if (text.size() / 4 < shape.length.min ||
        text.size() > shape.length.max.value_or(text.size())) {
      spend(steps);
      if (!check_extent(shape.length, count_code_points(text), "character", at)) return false;
    }
    if (const Format* format = shape.format; format != nullptr) {
      spend(steps);
      if (!format->accepts(text)) {
        return refuse(at, [&] {
          return fmt::format("must have the format {}, as in \"{}\"", format->name,
                             format->example);
        });
      }
    }
    for (const auto& pattern : shape.patterns) {
      spend(steps);
      if (!pattern->matches(text))
        return refuse(at, [&] { return "must match the pattern " + inert(pattern->source()); });
    }
    if (shape.text_ranges.empty()) return true;
    spend(steps + shape.text_ranges.size());
    const auto fault = number_text_fault(shape, text);
    return !fault || refuse(at, [&] { return *fault; });
  }

  bool check_array(const Shape& shape, const json::Array& items, const Step* at) {
    if (!check_extent(shape.item_count, items.size(), "item", at)) return false;
    bool passed = true;
    for (std::size_t i = 0; i < items.size() && (passed || room_ > 0); ++i) {
      const Shape* item = item_shape(shape, i);
      if (item == nullptr) break;
      const Step step{at, nullptr, i};
      passed &= check(*item, items[i], &step);
    }
    if (!passed || !shape.unique_items) return passed;
    std::map<std::string, std::size_t> seen;
    for (std::size_t i = 0; i < items.size(); ++i) {
      const auto entry = seen.try_emplace(json::canonical(items[i]), i);
      spend(entry.first->first.size() + 4);
      const Step step{at, nullptr, i};
      if (!entry.second)
        return refuse(&step,
                      [&] { return fmt::format("must not repeat item {}", entry.first->second); });
    }
    return true;
  }

  bool check_object(const Shape& shape, const json::Object& object, const Step* at) {
    bool passed = check_extent(shape.member_count, object.size(), "member", at);
    std::size_t next = 0;
    std::size_t required = 0;
    spend(object.size());
    for (const json::Member& member : object) {
      if (!passed && room_ == 0) return false;
      const Step step{at, &member.name};
      const Property* property = find_property(shape, member.name, next);
      if (property == nullptr && shape.closed) {
        if (mode_ != Mode::pruning)
          passed = refuse(at, [&] { return unknown_member(shape, object, member.name); });
        continue;
      }
      if (means_absent(property, member.value)) continue;
      if (shape.names != nullptr && !passes(*shape.names, member.name)) {
        passed = refuse(&step, [&] {
          return "has a name that " + first_violation(*shape.names, member.name).message;
        });
      }
      const Shape* inner = property != nullptr ? property->shape : shape.others;
      if (inner != nullptr) passed &= check(*inner, member.value, &step);
      required += property != nullptr && property->required ? 1 : 0;
    }
    if (required == shape.required.size()) return passed;
    spend(shape.required.size());
    for (const std::string& name : shape.required) {
      const Step step{at, &name};
      if (object.find(name) == nullptr) passed = refuse(&step, [] { return "is required"; });
    }
    return passed;
  }

  static std::string unknown_member(const Shape& shape, const json::Object& object,
                                    const std::string& name) {
    std::vector<std::string_view> absent;
    for (const Property& property : shape.properties) {
      if (object.find(property.name) == nullptr) absent.push_back(property.name);
    }
    return fmt::format("must not have the member {}{}", quote(name, 64), suggestion(name, absent));
  }

  // How many alternatives pass, counted only as far as decides the matter.
  int count_passing(const Shape& shape, const Value& value) {
    // A recursive choice meets each inner value once for every way down to it, so the verdicts
    // are kept. Scalars need none: one value's alternatives are a tree.
    const bool keep = steps_ > 1000 && (value.is_object() || value.is_array());
    if (keep) {
      if (const auto known = memo_.find({&shape, &value}); known != memo_.end())
        return known->second;
    }
    int count = 0;
    for (const Shape* option : shape.alternatives) {
      if (passes(*option, value) && ++count == (shape.exactly_one ? 2 : 1)) break;
    }
    if (keep) {
      spend(kStepsPerMemo);
      memo_[{&shape, &value}] = count;
    }
    return count;
  }

  bool check_choice(const Shape& shape, const Value& value, const Step* at) {
    const int count = count_passing(shape, value);
    if (count > 1)
      return refuse(at, [] { return "must fit exactly one of its forms, and fits several"; });
    if (count == 0 && room_ > 0) explain_choice(shape, value, at);
    return count == 1;
  }

  // Finds the form that was meant, by type and then by tag, and says what is wrong for that one.
  void explain_choice(const Shape& shape, const Value& value, const Step* at) {
    Shapes meant;
    const std::string* tag = nullptr;
    json::Array allowed;
    for (const Shape* option : shape.alternatives) {
      if ((option->types & type_of(value)) == 0) continue;
      const Property* wrong = wrong_tag(*option, value);
      if (wrong == nullptr && among_values(*option, value)) {
        meant.push_back(option);
        continue;
      }
      if (allowed.empty() && wrong != nullptr) tag = &wrong->name;
      if (wrong == nullptr ? tag == nullptr : tag != nullptr && *tag == wrong->name) {
        const auto& values = (wrong != nullptr ? wrong->shape : option)->values;
        if (values) allowed.insert(allowed.end(), values->begin(), values->end());
      }
    }
    if (meant.size() == 1) {
      check(*meant[0], value, at);
    } else if (meant.empty()) {
      const Step step{at, tag};
      refuse(tag != nullptr ? &step : at, [&] { return must_be_one_of(allowed); });
    } else {
      refuse(at, [&] { return list_forms(meant, value); });
    }
  }

  // The member that has one fixed value in this form, and another in `value`.
  const Property* wrong_tag(const Shape& form, const Value& value) {
    for (const Property& property : form.properties) {
      const auto& values = property.shape->values;
      const Value* member = values && values->size() == 1 ? value.find(property.name) : nullptr;
      if (member != nullptr && !among_values(*property.shape, *member)) return &property;
    }
    return nullptr;
  }

  std::string list_forms(const Shapes& forms, const Value& value) {
    std::string text = "must fit one of its forms";
    for (std::size_t i = 0; !brief_ && i < std::min(forms.size(), kMaxFormsExplained); ++i) {
      const Violation first = first_violation(*forms[i], value);
      text += i == 0 ? ": either " : ", or ";
      text += first.path.empty() ? first.text("it")
                                 : "its " + first.text("").substr(first.path[0] == '.' ? 1 : 0);
    }
    return text;
  }

  // A member stays if any form that fits declares it, so that none hides a fact from a rule.
  // A null among `shapes` allows anything, and keeps the value whole.
  void prune(Shapes shapes, Value& value) {
    if (!value.is_object() && !value.is_array()) return;
    if (std::find(shapes.begin(), shapes.end(), nullptr) != shapes.end()) return;
    for (std::size_t i = 0; i < shapes.size();) {
      const Shape* shape = shapes[i];
      if (shape->alternatives.empty()) {
        ++i;
        continue;
      }
      shapes.erase(shapes.begin() + static_cast<std::ptrdiff_t>(i));
      for (const Shape* option : shape->alternatives) {
        if (passes(*option, value)) shapes.push_back(option);
      }
    }
    std::sort(shapes.begin(), shapes.end());
    shapes.erase(std::unique(shapes.begin(), shapes.end()), shapes.end());
    if (value.is_object()) return prune_members(shapes, value.object());
    for (std::size_t i = 0; i < value.array().size(); ++i) {
      Value& item = value.array()[i];
      if (!item.is_object() && !item.is_array()) continue;
      Shapes inner;
      for (const Shape* shape : shapes) inner.push_back(item_shape(*shape, i));
      spend(shapes.size());
      prune(std::move(inner), item);
    }
  }

  // Moves nothing that has yet to be visited, since the memo knows values by their address.
  void prune_members(const Shapes& shapes, json::Object& object) {
    std::vector<const json::Member*> dropped;
    Shapes inner;
    for (const json::Member& member : object) {
      spend(shapes.size());
      inner.clear();
      for (const Shape* shape : shapes) {
        std::size_t next = 0;
        const Property* property = find_property(*shape, member.name, next);
        if (means_absent(property, member.value)) continue;
        if (property != nullptr || !shape->closed)
          inner.push_back(property != nullptr ? property->shape : shape->others);
      }
      if (inner.empty()) {
        dropped.push_back(&member);
      } else if (member.value.is_object() || member.value.is_array()) {
        prune(inner, *object.find(member.name));
      }
    }
    if (dropped.empty()) return;
    std::vector<json::Member> kept;
    for (const json::Member& member : object) {
      if (std::binary_search(dropped.begin(), dropped.end(), &member)) continue;
      kept.push_back({member.name, std::move(*object.find(member.name))});
    }
    object = json::Object(std::move(kept));
  }

  Mode mode_;
  bool null_is_absent_;
  std::size_t& steps_;
  std::vector<Violation> found_;
  std::size_t room_ = 0;
  bool brief_ = false;
  std::map<std::pair<const Shape*, const Value*>, int> memo_;
};

}  // namespace

std::string spell(const Step* step) {
  if (step == nullptr) return "";
  if (step->name == nullptr) return fmt::format("{}[{}]", spell(step->parent), step->index);
  const std::string& name = *step->name;
  const bool plain =
      !name.empty() && name.size() <= 64 &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") ==
          std::string::npos;
  return spell(step->parent) + (plain ? "." + name : "[" + quote(name, 64) + "]");
}

const Property* find_property(const Shape& shape, const std::string& name, std::size_t& next) {
  const auto& known = shape.properties;
  if (next < known.size() && known[next].name == name) return &known[next++];
  const auto place = std::partition_point(
      known.begin(), known.end(),
      [&](const Property& property) { return json::name_before(property.name, name); });
  if (place == known.end() || place->name != name) return nullptr;
  next = static_cast<std::size_t>(place - known.begin()) + 1;
  return &*place;
}

void spend_steps(std::size_t& steps, std::size_t more) {
  if ((steps += more) > kMaxSteps) throw OutOfSteps{};
}

bool passes(const Shape& shape, const Value& value, Mode mode, std::size_t& steps) {
  return Validator(mode, mode == Mode::pruning, steps).passes(shape, value);
}

namespace {

std::vector<Violation> check_whole(const Shape& shape, const Value& value, Mode mode, Value* pruned,
                                   std::size_t& steps) {
  auto found = Validator(mode, mode == Mode::pruning, steps).run(shape, value, pruned);
  if (found.empty() || mode != Mode::pruning) return found;
  // A null may be just what tells the forms of a `oneOf` apart.
  if (Validator(mode, false, steps).run(shape, value, pruned).empty()) found.clear();
  return found;
}

}  // namespace

std::vector<Violation> violations_of(const Shape& shape, const Value& value, Mode mode,
                                     std::size_t& steps) {
  return check_whole(shape, value, mode, nullptr, steps);
}

std::vector<Violation> prune_value(const Shape& shape, Value& value, std::size_t& steps) {
  return check_whole(shape, value, Mode::pruning, &value, steps);
}

}  // namespace wg::schema
