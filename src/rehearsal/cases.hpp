#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "policy/judge.hpp"
#include "policy/yaml.hpp"

// A file of test cases, as docs/testing-policies.md describes it.
namespace wg::rehearsal {

enum class Finish { done, failed, never };
enum class Canceller { agent, operator_ };

struct Step {
  std::size_t offset = 0;  // in the file
  // Of "agent", "user", "tenant", "capability", "args", "facts", "resource" and "writ": those on
  // the step itself.
  json::Object given;
  std::optional<Time> at;
  Duration after{};
  std::int64_t times = 1;
  std::int64_t from = 1;
  Duration every{};
  bool repeats = false;  // sends the request before it again, under the same id
  // Those with no roles hold the capability's approval roles, and with no tenant the request's.
  std::vector<policy::User> voters;
  bool approves = true;
  bool confirms = false;  // the request's own user approves it
  std::optional<Canceller> canceller;
  Finish finish = Finish::done;
  std::string expect;
  std::vector<std::string> reasons;
  std::optional<policy::Answer> otherwise;  // of the rules, in the modes read_only and observe
  std::vector<std::string> changed;         // what ended the request's approvals
};

struct Case {
  std::string name;
  json::Object defaults;  // like a step's `given`
  Time start;
  std::vector<Step> steps;
};

// What a team tells the drill about one capability.
struct DrillNotes {
  // Numbers that are set, not spent, each with the fact that shows its present value, or "".
  std::map<std::string, std::string> levels;
  std::set<std::string> wording;                // texts that a retry may put in other words
  std::map<std::string, std::string> accepted;  // the reason for each scenario whose holes stay
};

struct Cases {
  std::vector<Case> cases;
  std::map<std::string, DrillNotes> drill;
};

// Throws every error in the file.
Cases read_cases(policy::Source& source, const policy::Node& root, const policy::Policy& policy);

// `given` laid over `defaults`. Mappings merge, a null removes what it meets, and another
// capability starts with no arguments, facts or resource. A writ is replaced whole.
json::Object overlay(json::Object defaults, const json::Object& given);

}  // namespace wg::rehearsal
