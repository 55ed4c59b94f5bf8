#pragma once

#include <cctz/time_zone.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/bytes.hpp"
#include "base/origin.hpp"
#include "base/time.hpp"
#include "json/value.hpp"

namespace wg::policy {

// All the reasons that one capability can give fit in this many bytes of canonical JSON.
inline constexpr std::size_t kMaxReasonBytes = 48'000;

// Rises with each change to the loader, the schemas or the expressions that could give a logged
// request another answer. Each decision records it.
inline constexpr std::int64_t kEvaluatorVersion = 2;

enum class Effect { read, write };
enum class Mode { read_only, propose, automatic, observe };

// The stretch of time that a limit or a history counts over.
struct Window {
  enum class Kind { forever, sliding, day, week, month, year };
  Kind kind = Kind::forever;
  Duration length{};      // of a sliding one
  std::string zone;       // of a calendar period; empty for UTC
  cctz::time_zone rules;  // those of `zone`

  // What was counted after this moment still counts at `now`. None for ever. It never falls as
  // `now` rises.
  [[nodiscard]] std::optional<Time> since(Time now) const;
  // The first moment at which what was counted at `counted` no longer counts. None for ever.
  [[nodiscard]] std::optional<Time> end(Time counted) const;
  // Such as "forever", "24h" or "month in Europe/Paris".
  [[nodiscard]] std::string text() const;
};

// Who must approve: `count` people who each hold one of `roles`, or else the requesting user.
struct Requirement {
  std::vector<std::string> roles;  // sorted
  std::int64_t count = 1;
  bool by_user = false;
  bool operator==(const Requirement&) const = default;
};

struct Limit {
  std::string id;
  // Names what is counted: the capability, `per` and `sum`, however they are spelled. Limits with
  // the same counter share their counts, whatever their id, window, maximum or policy version.
  std::string counter;
  Window window;
  bool asks_approval = false;  // `over: approval`
  std::string budget;          // empty for none
  bool spans_tenants = false;  // the policy has tenants, and they share its counts
};

// What a policy does with one counter, which limits, a budget or histories name.
struct Counter {
  // All that decides what is counted, and under which keys. While it stays the same from one policy
  // to the next, the counts carry on. Otherwise they are made again from the log.
  std::string recipe;
  std::string label;                      // for a person, such as "refund: the limit agent-day"
  std::vector<std::string> capabilities;  // those that add to it
  std::vector<Window> windows;            // all that it is read over
  // A key holds a value that has several spellings, such as a UUID. Format 1 kept each apart.
  bool respelled = false;
};

struct Approvers {
  std::vector<std::string> roles;
  std::int64_t count = 1;
  Duration expires = std::chrono::hours(24);
  // The most requests of one agent that wait at once: in all, for one user and on one resource.
  std::int64_t max_waiting = 1000;
  std::int64_t max_waiting_per_user = 200;
  std::int64_t max_waiting_per_resource = 100;
};

struct Program;  // a capability's compiled schemas and expressions

struct Capability {
  std::string name;
  std::string description;
  Effect effect = Effect::write;
  Mode mode = Mode::propose;  // automatic for a read
  bool reversible = false;
  std::string accept_risk;
  std::vector<std::string> agents;  // sorted
  std::vector<std::string> roles;   // sorted
  bool unattended = false;
  std::string resource;  // the template
  std::string executor;  // empty when the host executes
  Duration lease = std::chrono::minutes(5);
  Duration repeat_window = std::chrono::minutes(10);
  std::vector<std::string> public_args;
  std::optional<std::vector<std::string>> same_when;  // empty for all the arguments
  bool overwrites = false;
  std::optional<Duration> idempotent_for;
  bool needs_writ = false;
  std::vector<Limit> limits;
  Approvers approvers;
  // Of all that decides its requests, constants included. Descriptions and messages are left out.
  Digest digest;
  // All that names its resources and makes two of its writes the same. While it stays as it is from
  // one policy to the next, holds and marks against duplicates carry on.
  std::string target_recipe;
  // The arguments that its rules, limits, resource, subject and `same_when` read: each a list of
  // names, in which a list stands for its items.
  json::Array judged;
  std::shared_ptr<const Program> program;

  [[nodiscard]] bool admits_agent(std::string_view agent) const {
    return std::binary_search(agents.begin(), agents.end(), agent);
  }
};

// A loaded policy. Immutable, and safe in any thread.
struct Policy {
  Policy() = default;
  Policy(const Policy&) = delete;
  Policy& operator=(const Policy&) = delete;

  std::string name;
  std::int64_t version = 0;
  std::string description;
  std::string text;  // as written, in UTF-8
  // Of the content: the same for any spelling of it, in YAML or JSON, with or without comments.
  Digest digest;
  json::Value content;  // the file as JSON
  bool tenants = false;
  std::map<std::string, Capability, std::less<>> capabilities;
  std::map<std::string, Counter, std::less<>> counters;
  // Into `capabilities`, so that a thousand are searched as quickly as two.
  std::unordered_map<std::string_view, const Capability*> index;

  [[nodiscard]] std::string label() const { return name + "@" + std::to_string(version); }
  [[nodiscard]] const Capability* find(std::string_view capability) const {
    const auto found = index.find(capability);
    return found == index.end() ? nullptr : found->second;
  }
};

// Throws Fault::policy with every error in the file, each laid out as a compiler would.
// A stored policy is spared the checks that were added after it may have been activated.
std::shared_ptr<const Policy> load(std::string_view text, std::string_view file_name,
                                   Origin origin = Origin::fresh);

}  // namespace wg::policy
