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

// One overload. Of those with one name, the first that fits is taken.
struct Function {
  std::string_view name;
  Style style;
  std::vector<Type> parameters;  // with the receiver first; opaque stands for any type
  Type result;
  Value (*apply)(const Call& call);
  // Does at compile time the work on a constant string that is the last argument, or says why not.
  std::shared_ptr<const void> (*prepare)(std::string_view argument, std::string& problem) = nullptr;
};

const std::vector<Function>& functions();
void add_conversions(std::vector<Function>& table);
void add_math_functions(std::vector<Function>& table);
void add_pattern_functions(std::vector<Function>& table);
void add_string_functions(std::vector<Function>& table);
void add_time_functions(std::vector<Function>& table);

[[nodiscard]] bool is_function(std::string_view name);
std::string explain_unknown_function(std::string_view name);
std::string explain_wrong_call(const Node& call);

inline Value count_result(std::size_t count) { return Value(static_cast<std::int64_t>(count)); }

}  // namespace wg::cel
