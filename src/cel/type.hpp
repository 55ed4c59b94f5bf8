#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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
  opaque,
};

std::string_view kind_name(Kind kind);

struct Field;

// A static type. Immutable, and cheap to copy.
class Type {
 public:
  Type() = default;
  // For the kinds that have no parts.
  explicit Type(Kind kind) : kind_(kind) {}

  static Type boolean() { return Type(Kind::boolean); }
  // A JSON number that is not a whole 64-bit one is an error when it is read.
  static Type integer() { return Type(Kind::integer); }
  static Type decimal() { return Type(Kind::decimal); }
  static Type string() { return Type(Kind::string); }
  // In JSON, a string of the format date-time (RFC 3339).
  static Type timestamp() { return Type(Kind::timestamp); }
  // In JSON, a string of the format duration (ISO 8601). Years and months are an error when read.
  static Type duration() { return Type(Kind::duration); }
  static Type list(Type element);
  static Type map(Type value) { return map(string(), std::move(value)); }
  static Type map(Type key, Type value);
  // Closed: no other field can be named.
  static Type object(std::vector<Field> fields);
  // For values of no single type, which include elements that may be null. An expression can test
  // for one with has() and count a list of them; any other use is a compile error.
  static Type opaque() { return Type(Kind::opaque); }

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] const Type& element() const;               // of a list, or the values of a map
  [[nodiscard]] const Type& key() const;                   // of a map
  [[nodiscard]] const std::vector<Field>& fields() const;  // of an object, sorted by name
  [[nodiscard]] const Field* field(std::string_view name) const;
  [[nodiscard]] bool holds_opaque() const;
  // As policy authors know it, such as "list(string)".
  [[nodiscard]] std::string name() const;

  bool operator==(const Type& other) const;

 private:
  struct Parts;
  [[nodiscard]] const Parts& parts() const;

  Kind kind_ = Kind::error;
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

// The type that holds the values of both, if any. Ints, doubles and decimals meet as decimals.
std::optional<Type> common_type(const Type& a, const Type& b);

}  // namespace wg::cel
