#pragma once

#include <fmt/format.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>
#include <writgate/writgate.hpp>

namespace writgate::cli {

constexpr int kYes = 0;
constexpr int kNo = 1;
constexpr int kTrouble = 2;

struct Parameter {
  enum Need { optional, required, many };  // `many` takes any number of values

  std::string name;   // "--key", or "REQUEST" for one given by position
  std::string value;  // what an option takes, such as "FILE"; empty for a flag
  std::string help;
  Need need = optional;
};

// One run of a verb: its arguments, its gate and its output.
class Call {
 public:
  using Values = std::map<std::string, std::vector<std::string>>;
  explicit Call(Values values) : values_(std::move(values)) {}

  [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }
  [[nodiscard]] std::string text(const std::string& name) const;  // "" when it was not given
  [[nodiscard]] std::vector<std::string> all(const std::string& name) const;
  // The same, where "@FILE" reads it from a file.
  [[nodiscard]] std::string text_or_file(const std::string& name) const;
  // Ends a message about a wrong value, if that is a file's name without the "@".
  [[nodiscard]] std::string file_hint(const std::string& name) const;
  // As text_or_file, for an argument that must be JSON.
  [[nodiscard]] std::string json(const std::string& name) const;

  // The options for an ABI call, from those of these parameters that were given. "--dry-run"
  // becomes "dry_run" and "REQUEST" becomes "request". A flag becomes true.
  [[nodiscard]] Doc options(const std::vector<std::string>& texts,
                            const std::vector<std::string>& numbers = {}) const;
  // Adds a parameter's comma-separated values to `options`, as an array.
  void add_list(Doc& options, const std::string& name) const;

  [[nodiscard]] std::string folder() const;
  Gate& gate();
  std::optional<Key> key() const;  // from --key

  // Asks a person at a terminal. Anywhere else, and under --yes or --json, the answer is yes.
  [[nodiscard]] bool confirm(const std::string& question) const;

  // Prints `answer` under --json, and otherwise calls `for_people`. Returns the exit status.
  int print(const Doc& answer, const std::function<void()>& for_people) const;

 private:
  Values values_;
  std::optional<Gate> gate_;
};

struct Verb {
  std::string name;  // such as "key add"
  std::string summary;
  std::vector<Parameter> parameters;
  std::string details;  // ends its --help: what is worth knowing, and an example
  int (*run)(Call&);
};
using Verbs = std::vector<Verb>;

[[noreturn]] void wrong_call(const std::string& message);

// "-" is standard input. Reads one byte past `limit` at most, and leaves refusing it to the
// library.
std::string read_input(const std::string& path, std::size_t limit = std::size_t{8} << 20);
// The same for UTF-8 text. The library's own refusal of other bytes could not name the file.
std::string read_text(const std::string& path);

Verbs gate_verbs();
Verbs key_verbs();
Verbs writ_verbs();
Verbs policy_verbs();
Verbs diff_verbs();
Verbs rollout_verbs();
Verbs owner_verbs();
Verbs request_verbs();
Verbs approval_verbs();
Verbs proof_verbs();
Verbs search_verbs();
Verbs report_verbs();
Verbs upkeep_verbs();
Verbs migrate_verbs();
Verbs repair_verbs();
Verbs sandbox_verbs();
Verbs console_verbs();
Verbs serve_verbs();
Verbs import_verbs();

}  // namespace writgate::cli
