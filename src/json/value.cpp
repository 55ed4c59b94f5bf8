#include "json/value.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wg::json {
namespace {

bool member_before(const Member& a, const Member& b) { return name_before(a.name, b.name); }

template <typename Members>
auto place_of(Members& members, std::string_view name) {
  return std::partition_point(members.begin(), members.end(),
                              [&](const Member& member) { return name_before(member.name, name); });
}

}  // namespace

bool name_before(std::string_view a, std::string_view b) {
  const auto [x, y] = std::mismatch(a.begin(), a.end(), b.begin(), b.end());
  if (x == a.end() || y == b.end()) return y != b.end();
  // Byte order is code point order. UTF-16 differs from it in one way: U+E000 to U+FFFF, whose
  // lead bytes are EE and EF, come after the surrogate pairs, whose lead bytes are F0 to F4.
  const auto rank = [](unsigned char byte) {
    return byte == 0xee || byte == 0xef ? byte + 0x10 : byte;
  };
  return rank(*x) < rank(*y);
}

Object::Object(std::initializer_list<Member> members) : Object(std::vector<Member>(members)) {}

Object::Object(std::vector<Member> members) : members_(std::move(members)) {
  const auto first_misplaced = [this] {
    return std::adjacent_find(
        members_.begin(), members_.end(),
        [](const Member& a, const Member& b) { return !member_before(a, b); });
  };
  if (first_misplaced() == members_.end()) return;
  std::sort(members_.begin(), members_.end(), member_before);
  if (const auto twin = first_misplaced(); twin != members_.end()) {
    fail(Fault::invalid, "the member {} appears twice", quote(twin->name));
  }
}

const Value* Object::find(std::string_view name) const {
  // Among a few members, most comparisons end at the length.
  if (members_.size() <= 16) {
    for (const Member& member : members_) {
      if (same_text(member.name, name)) return &member.value;
    }
    return nullptr;
  }
  const auto place = place_of(members_, name);
  return place != members_.end() && place->name == name ? &place->value : nullptr;
}

Value* Object::find(std::string_view name) {
  return const_cast<Value*>(std::as_const(*this).find(name));
}

Value& Object::set(std::string_view name, Value value) {
  const auto place = place_of(members_, name);
  if (place != members_.end() && place->name == name) return place->value = std::move(value);
  const auto offset = place - members_.begin();
  // One step, where doubling from 1 would take four.
  if (members_.size() == members_.capacity()) members_.reserve(members_.size() * 2 + 8);
  return members_.insert(members_.begin() + offset, {std::string(name), std::move(value)})->value;
}

void Object::erase(std::string_view name) {
  const auto place = place_of(members_, name);
  if (place != members_.end() && place->name == name) members_.erase(place);
}

bool Object::operator==(const Object& other) const {
  return std::equal(
      begin(), end(), other.begin(), other.end(),
      [](const Member& a, const Member& b) { return a.name == b.name && a.value == b.value; });
}

std::string_view describe(Kind kind) {
  constexpr std::array<std::string_view, 6> kNames{"null",     "a boolean", "a number",
                                                   "a string", "an array",  "an object"};
  return kNames[static_cast<std::size_t>(kind)];
}

Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value::~Value() = default;

// Both go through a temporary, so that a value can be replaced by one of its own members.
Value& Value::operator=(const Value& other) { return *this = Value(other); }
Value& Value::operator=(Value&& other) noexcept {
  if (is_array() || is_object()) {
    Data taken = std::move(other.data_);
    data_ = std::move(taken);
  } else {
    data_ = std::move(other.data_);
  }
  return *this;
}

bool Value::operator==(const Value& other) const { return data_ == other.data_; }

std::int64_t Value::integer() const {
  const auto whole = number().to_int();
  if (!whole) fail(Fault::invalid, "expected a whole number, found {}", number().to_string());
  return *whole;
}

const Value& Value::at(std::string_view name) const {
  const Value* member = object().find(name);
  if (member == nullptr) fail(Fault::invalid, "the member {} is missing", quote(name));
  return *member;
}

void Value::fail_kind(Kind wanted) const {
  fail(Fault::invalid, "expected {}, found {}", describe(wanted), describe(kind()));
}

Array array_of(const std::vector<std::string>& strings) { return {strings.begin(), strings.end()}; }

}  // namespace wg::json
