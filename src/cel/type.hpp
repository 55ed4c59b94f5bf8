#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "json/value.hpp"

namespace wg::cel {

enum class Kind : std::uint8_t {
  error,    // of an expression that is already reported, so that one mistake gives one message
  nothing,  // the elements of an empty list or map, which fit any type
  null,
  boolean,
  integer,
  unsigned_integer,
  floating,
  decimal,
  string,
  bytes,
  timestamp,
  duration,
  type,
  list,
  map,
  object,
  optional,
  ip,
  cidr,
  url,
  writ,  // held as the user's words
  opaque,
  parameter,  // in the signature of a function that takes any type, as the T of list(T)
};

std::string_view kind_name(Kind kind);

struct Field;
struct Variant;

// A static type. Immutable, and cheap to copy.
class Type {
 public:
  Type() = default;
  // For the kinds that have no parts.
  explicit Type(Kind kind) : kind_(kind) {}

  static Type boolean() { return Type(Kind::boolean); }
  // A JSON number that is not a whole one of 64 bits, signed or unsigned, is an error when it is
  // read.
  static Type integer() { return Type(Kind::integer); }
  static Type decimal() { return Type(Kind::decimal); }
  static Type string() { return Type(Kind::string); }
  // A string of the format date, which timestamp() takes. In all else it is a string.
  static Type date();
  // In JSON, a string of the format date-time (RFC 3339).
  static Type timestamp() { return Type(Kind::timestamp); }
  // In JSON, a string of the format duration (ISO 8601). Years and months are an error when read.
  static Type duration() { return Type(Kind::duration); }
  static Type list(Type element);
  static Type map(Type value) { return map(string(), std::move(value)); }
  static Type map(Type key, Type value);
  static Type optional(Type element);
  // Closed: no other field can be named.
  static Type object(std::vector<Field> fields);
  // An object that is one of `variants`. Its `fields` are what can be said of all of them.
  static Type one_of(std::vector<Field> fields, std::vector<Variant> variants);
  // For values of no single type, which include elements that may be null. An expression can test
  // for one with has() and count a list of them; any other use is a compile error.
  static Type opaque() { return Type(Kind::opaque); }

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool is_date() const { return date_; }
  // Whether it is a list, a map or an optional.
  [[nodiscard]] bool has_element() const {
    return kind_ == Kind::list || kind_ == Kind::map || kind_ == Kind::optional;
  }
  [[nodiscard]] const Type& element() const;  // of a map, its values
  // The same kind of container, for another element.
  [[nodiscard]] Type with_element(Type element) const;
  // The element of the innermost container, or else this type.
  [[nodiscard]] const Type& innermost() const {
    return has_element() ? element().innermost() : *this;
  }
  [[nodiscard]] const Type& key() const;                   // of a map
  [[nodiscard]] const std::vector<Field>& fields() const;  // of an object, sorted by name
  [[nodiscard]] const Field* field(std::string_view name) const;
  [[nodiscard]] const std::vector<Variant>& variants() const;  // of an object
  [[nodiscard]] bool holds_opaque() const;
  // As policy authors know it, such as "list(string)".
  [[nodiscard]] std::string name() const;

  bool operator==(const Type& other) const;
  // Like ==, but never looks inside an object: two must come from one definition.
  [[nodiscard]] bool is_same(const Type& other) const {
    if (kind_ != other.kind_) return false;
    return has_element() ? key() == other.key() && element().is_same(other.element())
                         : parts_ == other.parts_;
  }

 private:
  struct Parts;
  [[nodiscard]] const Parts& parts() const;

  Kind kind_ = Kind::error;
  bool date_ = false;
  std::shared_ptr<const Parts> parts_;
};

// A field that is optional or nullable can be read only under has(), for which null is absent.
struct Field {
  std::string name;
  Type type;
  bool required = true;
  bool nullable = false;

  bool operator==(const Field& other) const = default;
};

// One alternative of a `oneOf` or an `anyOf`.
struct Variant {
  Type type;          // an object
  json::Object tags;  // for each field that has only certain values here, an array of them
};

// Whether < applies to a kind, and whether it can be a map's key.
bool is_ordered(Kind kind);
bool is_key(Kind kind);

// The type that holds the values of both, if any. Ints, doubles and decimals meet as decimals.
std::optional<Type> common_type(const Type& a, const Type& b);

}  // namespace wg::cel
