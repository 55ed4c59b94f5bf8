#include "json/pointer.hpp"

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wg::json {
namespace {

constexpr std::ptrdiff_t kMaxPointerSteps = 64;

// `pointer` starts with a slash.
std::string take_step(std::string_view& pointer) {
  std::string step(pointer.substr(1, pointer.find('/', 1) - 1));
  pointer.remove_prefix(step.size() + 1);
  for (auto at = step.find('~'); at != std::string::npos; at = step.find('~', at + 1)) {
    if (step[at + 1] == '0' || step[at + 1] == '1')
      step.replace(at, 2, step[at + 1] == '0' ? "~" : "/");
  }
  return step;
}

const Value* child_at(const Value& parent, std::string_view step) {
  if (!parent.is_array()) return parent.find(step);
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(step.begin(), step.end(), index);
  const bool valid = error == std::errc() && end == step.end() && index < parent.array().size();
  return valid ? &parent.array()[index] : nullptr;
}

void place_at(Value& parent, std::string_view pointer, Value value) {
  if (pointer.empty()) {
    parent = std::move(value);
    return;
  }
  const std::string step = take_step(pointer);
  if (const Value* child = child_at(parent, step)) {
    place_at(*const_cast<Value*>(child), pointer, std::move(value));
    return;
  }
  Value child;
  place_at(child, pointer, std::move(value));
  if (parent.is_null()) parent = step == "-" ? Value(Array()) : Value(Object());
  if (parent.is_array() && step == "-") {
    parent.array().push_back(std::move(child));
  } else if (parent.is_object()) {
    parent.object().set(step, std::move(child));
  } else {
    fail(Fault::invalid, "cannot put {} into {}", quote(step), describe(parent.kind()));
  }
}

}  // namespace

std::vector<std::string> pointer_steps(std::string_view pointer) {
  std::vector<std::string> steps;
  while (!pointer.empty()) steps.push_back(take_step(pointer));
  return steps;
}

const Value* find_at(const Value& root, std::string_view pointer) {
  const Value* value = &root;
  while (value != nullptr && pointer.starts_with('/')) value = child_at(*value, take_step(pointer));
  return pointer.empty() ? value : nullptr;
}

void set_at(Value& root, std::string_view pointer, Value value) {
  if ((!pointer.empty() && pointer[0] != '/') || !is_utf8(pointer) ||
      std::count(pointer.begin(), pointer.end(), '/') > kMaxPointerSteps) {
    fail(Fault::invalid, "{} is not a JSON Pointer of at most {} steps, such as \"/order/id\"",
         quote(pointer), kMaxPointerSteps);
  }
  place_at(root, pointer, std::move(value));
}

}  // namespace wg::json
