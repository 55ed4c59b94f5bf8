#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/decimal.hpp"
#include "base/time.hpp"
#include "cel/environment.hpp"
#include "cel/type.hpp"
#include "json/value.hpp"

namespace wg::cel {

inline constexpr std::size_t kMaxSourceBytes = 64 * 1024;
inline constexpr int kMaxNesting = 100;
// For one evaluation. A step is about one operation, or 16 bytes read or allocated.
inline constexpr std::int64_t kMaxSteps = 2'000'000;

// A variable's value, borrowed for one evaluation: JSON for any type, a view for a string, or a
// Time for a timestamp. One that is unset or does not fit its type is an error when it is read.
using Input = std::variant<std::monostate, const json::Value*, std::string_view, Time>;
using Inputs = std::span<const Input>;  // by slot

template <typename T>
struct Evaluated {
  std::optional<T> value;
  std::string error;  // when there is no value; it quotes no input
};

struct Diagnostic {
  std::size_t offset = 0;  // in bytes, into the source
  std::size_t length = 0;
  std::string message;  // ends with a suggestion where there is one
};

// A variable and its fields, such as {"facts", "order", "paid"}.
using Path = std::vector<std::string>;

enum class Expect {
  boolean,
  decimal,  // an int or a number literal is converted
  json,     // a scalar, or a list or map of them
  anything,
};

struct Node;
struct Compiled;

// A checked expression. Immutable, cheap to copy, and safe to evaluate from many threads.
class Program {
 public:
  // Each of these needs a program that was compiled to expect its type.
  [[nodiscard]] Evaluated<bool> boolean(Inputs inputs) const;
  [[nodiscard]] Evaluated<Decimal> decimal(Inputs inputs) const;
  // For any program. Equal values give equal JSON: timestamps (in UTC), durations, bytes and map
  // keys are strings.
  [[nodiscard]] Evaluated<json::Value> json(Inputs inputs) const;

  [[nodiscard]] const Type& type() const;
  // The source in one spelling, whatever its spacing, comments, quotes and spare parentheses.
  // Constants keep their names. Stored counters are known by this text, so it never changes.
  [[nodiscard]] std::string normalized() const;
  // The longest paths that it reads or tests with has(), sorted and distinct.
  [[nodiscard]] std::vector<Path> paths() const;
  // The checked tree, with constants folded: see cel/tree.hpp.
  [[nodiscard]] const Node& root() const;

 private:
  struct Code;
  friend Compiled compile(std::string_view, const Environment&, Expect);
  explicit Program(std::shared_ptr<const Code> code) : code_(std::move(code)) {}

  std::shared_ptr<const Code> code_;
};

// A program, or at least one diagnostic, in source order. A syntax error ends the search for more.
struct Compiled {
  std::optional<Program> program;
  std::vector<Diagnostic> diagnostics;
};

Compiled compile(std::string_view source, const Environment& environment, Expect expect);

}  // namespace wg::cel
