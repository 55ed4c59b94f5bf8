#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cel/tree.hpp"

namespace wg::cel {

inline constexpr std::size_t kMaxArguments = 4;

// One call. No argument is an error, and one pass over each string is already paid for.
struct Call {
  std::span<const Value> arguments;
  const Node& node;
  Context& context;

  const Value& operator[](std::size_t index) const { return arguments[index]; }
  [[nodiscard]] std::size_t size() const { return arguments.size(); }
};

enum class Style : std::uint8_t { global, method, either };

// What a function asks of the T in its signature.
enum class Needs : std::uint8_t { nothing, equality, order };

// One overload. Of those with one name, the first that fits is taken.
struct Function {
  std::string_view name;
  Style style;
  std::vector<Type> parameters;  // with the receiver first; opaque stands for any type
  Type result;
  Value (*apply)(const Call& call);  // null for or() and orValue(), which the evaluator runs
  // Does at compile time the work on a constant string that is the second argument, counting the
  // receiver, or says why not.
  std::shared_ptr<const void> (*prepare)(std::string_view argument, std::string& problem) = nullptr;
  Needs needs = Needs::nothing;
};

const std::vector<Function>& functions();
void add_conversions(std::vector<Function>& table);
void add_list_functions(std::vector<Function>& table);
void add_math_functions(std::vector<Function>& table);
void add_network_functions(std::vector<Function>& table);
void add_optional_functions(std::vector<Function>& table);
void add_pattern_functions(std::vector<Function>& table);
void add_string_functions(std::vector<Function>& table);
void add_time_functions(std::vector<Function>& table);
void add_url_functions(std::vector<Function>& table);
void add_writ_functions(std::vector<Function>& table);

[[nodiscard]] bool is_function(std::string_view name);
// Whether it starts the names of functions, as "math" does.
[[nodiscard]] bool is_namespace(std::string_view name);
// Whether the function can be called in this way, with so many arguments, counting the receiver.
[[nodiscard]] inline bool has_form(const Function& function, bool method, std::size_t count) {
  return function.parameters.size() == count &&
         function.style != (method ? Style::global : Style::method);
}

// The byte after the character at `at`.
inline std::size_t next_character(std::string_view text, std::size_t at) {
  for (++at; at < text.size() && (text[at] & 0xc0) == 0x80;) ++at;
  return at;
}

inline Value count_result(std::size_t count) { return Value(static_cast<std::int64_t>(count)); }

}  // namespace wg::cel
