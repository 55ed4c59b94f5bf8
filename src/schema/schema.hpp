#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/origin.hpp"
#include "json/lenient.hpp"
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

struct Options {
  // In a stored schema, a default that cannot be filled in is no error, and is left out.
  Origin origin = Origin::fresh;
  // An object of schemas for `$ref: "#/schemas/NAME"`. Only those that are used are read, and the
  // path of a problem in one starts with "schemas" and its name. Inside one, "#" is that schema.
  const json::Value* shared = nullptr;
};

// Why a schema does not load.
struct Problem {
  // Member names and array indexes (in digits) from the schema's root to the place at fault.
  std::vector<std::string> path;
  std::string message;     // ends with a suggestion where there is one
  bool in_name = false;    // the fault is the last member's name, not its value
  bool in_shared = false;  // `path` leads into Options::shared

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
                                       std::vector<Problem>& problems, const Options& options = {});
  // Throws Fault::invalid with every problem, naming the schema as `what`.
  static Schema compile(const json::Value& source, Mode mode, std::string_view what,
                        const Options& options = {});

  // Empty when `value` passes, and otherwise at most kMaxViolations. To pass a closed schema, it
  // must pass with its defaults filled in too.
  [[nodiscard]] std::vector<Violation> validate(const json::Value& value) const;
  // Validates, and when `value` passes a pruning schema, drops its undeclared members, and
  // each null that stands for an optional member that cannot be null. `repairs` are those of
  // json::parse_lenient: one in a member that stays is a violation.
  [[nodiscard]] std::vector<Violation> prune(json::Value& value,
                                             const std::vector<json::Repair>& repairs = {}) const;
  // For a host's facts, before they are pruned: the objects that have none of their declared
  // members, as when facts are wrapped or left out (null). An empty object counts only at the root.
  // So the steps are json::parse_lenient, `vanished`, and `prune` with the repairs. Facts that were
  // already pruned, such as those in the log, may rightly be empty, and need `prune` alone.
  [[nodiscard]] std::vector<Violation> vanished(const json::Value& facts) const;

  [[nodiscard]] bool has_defaults() const { return has_defaults_; }
  // A value that passes, with each absent member's default at any depth. The result passes too.
  // A null that was given stays null.
  [[nodiscard]] json::Value with_defaults(json::Value value) const;
  // A form in which two spellings of one value are equal, at any depth: null, absent and the
  // default; one instant, UUID or address; one number, also as text. It is only for comparing, and
  // need not pass. It never throws: it takes any value, and leaves what does not fit as it is.
  [[nodiscard]] json::Value typed_form(const json::Value& value) const;

  // Lives as long as any copy of this schema.
  [[nodiscard]] const Shape& root() const { return shapes_->front(); }
  // A schema that any validator reads as this one is read here: for tool definitions.
  [[nodiscard]] json::Value to_json() const;
  // False where `to_json` can only come near, as JSON Schema cannot bound a number in a string.
  [[nodiscard]] bool is_exact_as_json() const;

 private:
  Schema(std::shared_ptr<const std::deque<Shape>> shapes, Mode mode);

  std::shared_ptr<const std::deque<Shape>> shapes_;
  Mode mode_;
  bool has_defaults_;
};

// The violations' texts on one line, with "; " between them.
std::string describe(const std::vector<Violation>& violations, std::string_view root);

}  // namespace wg::schema
