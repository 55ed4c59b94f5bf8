#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/decimal.hpp"
#include "cel/program.hpp"
#include "cel/type.hpp"
#include "json/value.hpp"

namespace wg::cel {

// Of a duration, or of a timestamp since 1970.
using Nanoseconds = __int128;

// A value or an error during evaluation. It owns nothing: it points into the inputs, the program
// or the context. Its kind is that of its static type, with three exceptions:
// - a decimal may be held as an int;
// - an int above 2^63 - 1 is held as a decimal;
// - an optional that has a value is held as that value. See `no_value`.
struct Value {
  // A list's elements, or a map's keys and values in turn, sorted by key.
  struct Items {
    const Value* data;
    std::size_t count;
  };
  // A list, map or object that is read in place.
  struct Json {
    const json::Value* value;
    const Type* element;
    const std::vector<Field>* fields;
  };
  // An IP address, or a network.
  struct Address {
    unsigned __int128 bits;  // from the top, also for IPv4
    int width;               // 32 or 128
    int prefix;              // of a network
    bool operator==(const Address& other) const = default;
  };

  Value() : integer(0) {}
  explicit Value(bool value) : kind(Kind::boolean), boolean(value) {}
  explicit Value(std::int64_t value) : kind(Kind::integer), integer(value) {}
  explicit Value(std::uint64_t value) : kind(Kind::unsigned_integer), natural(value) {}
  explicit Value(double value) : kind(Kind::floating), floating(value) {}
  explicit Value(const Decimal& value) : kind(Kind::decimal), exact(value) {}
  Value(Kind of, std::string_view value) : kind(of), text(value) {}
  Value(Kind of, Nanoseconds value) : kind(of), nanoseconds(value) {}
  Value(Kind of, Items value) : kind(of), items(value) {}
  Value(Kind of, Address value) : kind(of), address(value) {}
  Value(Kind of, Json value) : kind(of), in_place(true), source(value) {}

  [[nodiscard]] bool failed() const { return kind == Kind::error; }
  [[nodiscard]] Decimal decimal() const { return kind == Kind::integer ? Decimal(integer) : exact; }
  // An int as a position or a count, where any that is too large is as good as another.
  [[nodiscard]] std::int64_t clamped() const {
    return kind == Kind::integer ? integer : std::numeric_limits<std::int64_t>::max();
  }

  Kind kind = Kind::null;
  bool in_place = false;
  union {
    bool boolean;
    std::int64_t integer;
    std::uint64_t natural;
    double floating;
    Decimal exact;
    Nanoseconds nanoseconds;
    std::string_view text;  // a string, bytes, a URL, a type's name or an error's cause
    Items items;
    Json source;
    Address address;
  };
};

// `cause` is a literal, so no error can quote an input.
inline Value failure(std::string_view cause) { return {Kind::error, cause}; }
inline Value out_of_steps() { return failure("the expression takes too many steps"); }
inline Value unfit_input() { return failure("an input does not fit its type"); }
inline Value integer_overflow() { return failure("a whole number overflows"); }
inline Value exact_result(const std::optional<Decimal>& number) {
  return number ? Value(*number) : failure("a decimal overflows its 38 digits or its range");
}

// An int of 64 bits, signed or unsigned.
inline Value wide_result(const Decimal& number) {
  if (const auto narrow = number.to_int()) return Value(*narrow);
  return number.to_unsigned() ? Value(number) : integer_overflow();
}

// The empty optional. Its `integer` counts the optionals around it, which are not empty.
inline Value no_value() {
  Value none;
  none.kind = Kind::optional;
  return none;
}
inline bool has_value(const Value& optional) {
  return optional.kind != Kind::optional || optional.integer > 0;
}
// Into an optional, and out of one that has a value. An error stays as it is.
inline Value wrapped(Value value) {
  if (value.kind == Kind::optional) ++value.integer;
  return value;
}
inline Value unwrapped(Value optional) {
  if (optional.kind == Kind::optional) --optional.integer;
  return optional;
}

using Memory = std::vector<std::unique_ptr<char[]>>;

// The state of one evaluation: its inputs, the steps left and the memory that it has taken.
class Context {
 public:
  explicit Context(Inputs inputs, std::int64_t steps = kMaxSteps)
      : inputs_(inputs), steps_(steps) {}

  [[nodiscard]] const Input* input(std::size_t slot) const {
    return slot < inputs_.size() ? &inputs_[slot] : nullptr;
  }
  const Value*& local(std::size_t slot) { return locals_[slot]; }

  // Each is false, or null, once the steps have run out, and from then on.
  [[nodiscard]] bool spend(std::size_t steps) {
    return (steps_ -= static_cast<std::int64_t>(steps)) >= 0;
  }
  [[nodiscard]] bool spend_bytes(std::size_t count) { return spend(count / 16); }
  [[nodiscard]] char* allocate(std::size_t bytes);
  [[nodiscard]] Value* allocate_values(std::size_t count) {
    return reinterpret_cast<Value*>(allocate(count * sizeof(Value)));
  }
  [[nodiscard]] bool exhausted() const { return steps_ < 0; }
  void set_steps(std::int64_t steps) { steps_ = steps; }
  Memory release_memory() { return std::move(memory_); }

  // A string or bytes with its own copy of `text`.
  Value keep(Kind kind, std::string_view text);

 private:
  Inputs inputs_;
  std::int64_t steps_;
  Memory memory_;
  std::array<const Value*, std::size_t{2} * kMaxNesting> locals_;  // each is set before it is read
};

Value load(const json::Value& value, const Type& type);
// Null when the member is absent or null.
const json::Value* present_member(const json::Value& object, std::string_view name);

// For a list or a map. A map's items are its keys, in their fixed order.
std::size_t count_items(const Value& container);
Value item_at(const Value& container, std::size_t index);
Value map_value_at(const Value& map, std::size_t index);
std::optional<std::size_t> find_key(const Value& map, const Value& key, Context& context);
bool key_before(const Value& a, const Value& b);

// A list whose items are all read, so that `items` holds them. Or the first error among them.
Value loaded_list(const Value& list, Context& context);
// Each pays for itself, and may be an error.
Value make_list(std::span<const Value> items, Context& context);
Value make_map(std::span<const Value> keys_and_values, Context& context);
// `items` in the order of their `keys`, with equal ones as they were.
Value sorted_list(std::span<const Value> items, std::span<const Value> keys, Context& context);
inline std::span<const Value> items_of(const Value& loaded) {
  return {loaded.items.data, loaded.items.count};
}

// For two values whose static types have a common type.
Value equal(const Value& a, const Value& b, Context& context);
// For scalars. Unordered when one is NaN.
std::partial_ordering order(const Value& a, const Value& b);

Evaluated<json::Value> to_json(const Value& value, Context& context);

}  // namespace wg::cel
