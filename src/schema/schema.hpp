#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "json/value.hpp"
#include "schema/shape.hpp"

// JSON Schema 2020-12, as docs/schemas.md describes it.
namespace wg::schema {

// Outside `standard`, a schema with no `type` has the type that its keywords imply, and a root
// that implies none is an object.
enum class Mode {
  closed,    // undeclared members are refused: arguments and sandbox output
  pruning,   // undeclared members are dropped: facts
  standard,  // undeclared members pass, as the specification has it
};

// Why a schema does not load.
struct Problem {
  // Member names and array indexes (in digits) from the schema's root to the place at fault.
  std::vector<std::string> path;
  std::string message;   // ends with a suggestion where there is one
  bool in_name = false;  // the fault is the last member's name, not its value

  [[nodiscard]] std::string pointer() const;  // such as "#/properties/amount/maximum"
  bool operator==(const Problem&) const = default;
};

// Why a value does not pass. It quotes none of the value but members' names, made inert.
struct Violation {
  std::string path;     // "" for the root, or such as ".lines[2].amount"
  std::string message;  // such as "must be at most 200"

  // Such as "args.amount must be at most 200", where `root` is "args".
  [[nodiscard]] std::string text(std::string_view root) const {
    return std::string(root) + path + " " + message;
  }
};

inline constexpr std::size_t kMaxViolations = 10;

// Immutable, cheap to copy, and safe to share between threads.
class Schema {
 public:
  // Empty when the schema does not load; then every problem has been added to `problems`.
  static std::optional<Schema> compile(const json::Value& source, Mode mode,
                                       std::vector<Problem>& problems);
  // Throws Fault::invalid with every problem, naming the schema as `what`.
  static Schema compile(const json::Value& source, Mode mode, std::string_view what);

  // Empty when `value` passes, and otherwise at most kMaxViolations.
  [[nodiscard]] std::vector<Violation> validate(const json::Value& value) const;
  // Validates, and when `value` passes a pruning schema, drops its undeclared members.
  [[nodiscard]] std::vector<Violation> prune(json::Value& value) const;

  // Lives as long as any copy of this schema.
  [[nodiscard]] const Shape& root() const { return shapes_->front(); }
  // A schema that any validator reads as this one is read here: for tool definitions.
  [[nodiscard]] json::Value to_json() const;

 private:
  Schema(std::shared_ptr<const std::deque<Shape>> shapes, Mode mode)
      : shapes_(std::move(shapes)), mode_(mode) {}

  std::shared_ptr<const std::deque<Shape>> shapes_;
  Mode mode_;
};

// The violations' texts on one line, with "; " between them.
std::string describe(const std::vector<Violation>& violations, std::string_view root);

}  // namespace wg::schema
