#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/bytes.hpp"
#include "base/decimal.hpp"

namespace wg::json {

class Value;
struct Member;
using Array = std::vector<Value>;

// RFC 8785 section 3.2.3: names are ordered by their UTF-16 code units.
bool name_before(std::string_view a, std::string_view b);

// Members are unique and always in canonical order.
class Object {
 public:
  // These wait for Member to be complete, or clang would instantiate the vector too early.
  Object();
  Object(const Object& other);
  Object(Object&& other) noexcept;
  Object& operator=(const Object& other);
  Object& operator=(Object&& other) noexcept;
  ~Object();

  Object(std::initializer_list<Member> members);
  // Throws if two members have one name.
  explicit Object(std::vector<Member> members);

  [[nodiscard]] const Value* find(std::string_view name) const;
  Value* find(std::string_view name);
  // Looks first at the member in `likely_place`.
  [[nodiscard]] const Value* find(std::string_view name, std::size_t likely_place) const;
  // Adds or replaces. Linear in the size, so build a large object from a vector.
  Value& set(std::string_view name, Value value);
  void erase(std::string_view name);

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool empty() const;
  [[nodiscard]] const Member* begin() const;
  [[nodiscard]] const Member* end() const;
  bool operator==(const Object& other) const;

 private:
  std::vector<Member> members_;
};

enum class Kind { null, boolean, number, string, array, object };
// "a number", "an object" and so on, for messages.
std::string_view describe(Kind kind);

// A JSON value whose numbers are exact. Strings must be valid UTF-8.
class Value {
 public:
  Value() = default;
  Value(std::nullptr_t) {}
  template <std::integral T>
  Value(T value) {
    if constexpr (std::same_as<T, bool>) {
      data_ = value;
    } else if constexpr (std::signed_integral<T>) {
      data_ = Decimal(value);
    } else {
      data_ = Decimal::from_unsigned(value);
    }
  }
  Value(Decimal value) : data_(value) {}
  Value(std::string value) : data_(std::move(value)) {}
  Value(std::string_view value) : data_(std::string(value)) {}
  Value(const char* value) : data_(std::string(value)) {}
  Value(Array value) : data_(std::move(value)) {}
  Value(Object value) : data_(std::move(value)) {}
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  [[nodiscard]] Kind kind() const { return static_cast<Kind>(data_.index()); }
  [[nodiscard]] bool is_null() const { return kind() == Kind::null; }
  [[nodiscard]] bool is_bool() const { return kind() == Kind::boolean; }
  [[nodiscard]] bool is_number() const { return kind() == Kind::number; }
  [[nodiscard]] bool is_string() const { return kind() == Kind::string; }
  [[nodiscard]] bool is_array() const { return kind() == Kind::array; }
  [[nodiscard]] bool is_object() const { return kind() == Kind::object; }

  // Each throws when the value is of another kind.
  [[nodiscard]] bool boolean() const { return as<Kind::boolean>(*this); }
  [[nodiscard]] const Decimal& number() const { return as<Kind::number>(*this); }
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] const std::string& string() const { return as<Kind::string>(*this); }
  [[nodiscard]] const Array& array() const { return as<Kind::array>(*this); }
  Array& array() { return as<Kind::array>(*this); }
  [[nodiscard]] const Object& object() const { return as<Kind::object>(*this); }
  Object& object() { return as<Kind::object>(*this); }

  // Null when the value is not an object, or has no such member.
  [[nodiscard]] const Value* find(std::string_view name) const {
    return is_object() ? object().find(name) : nullptr;
  }
  // Throws when there is no such member.
  [[nodiscard]] const Value& at(std::string_view name) const;

  bool operator==(const Value& other) const;

 private:
  using Data = std::variant<std::monostate, bool, Decimal, std::string, Array, Object>;

  [[noreturn]] void fail_kind(Kind wanted) const;
  template <Kind kWanted, typename Self>
  static auto as(Self& self) -> decltype(std::get<static_cast<std::size_t>(kWanted)>(self.data_)) {
    auto* held = std::get_if<static_cast<std::size_t>(kWanted)>(&self.data_);
    if (held == nullptr) self.fail_kind(kWanted);
    return *held;
  }

  Data data_;
};

struct Member {
  std::string name;
  Value value;
};

inline Object::Object() = default;
inline Object::Object(const Object& other) = default;
inline Object::Object(Object&& other) noexcept = default;
inline Object& Object::operator=(const Object& other) = default;
inline Object& Object::operator=(Object&& other) noexcept = default;
inline Object::~Object() = default;
inline std::size_t Object::size() const { return members_.size(); }
inline bool Object::empty() const { return members_.empty(); }
inline const Member* Object::begin() const { return members_.data(); }
inline const Member* Object::end() const { return members_.data() + members_.size(); }
inline const Value* Object::find(std::string_view name, std::size_t likely_place) const {
  const bool there = likely_place < size() && same_text(begin()[likely_place].name, name);
  return there ? &begin()[likely_place].value : find(name);
}

Array array_of(const std::vector<std::string>& strings);

}  // namespace wg::json
