#pragma once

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
#include "base/time.hpp"
#include "json/value.hpp"

namespace wg::policy {

// All the reasons that one capability can give fit in this many bytes of canonical JSON.
inline constexpr std::size_t kMaxReasonBytes = 48'000;

enum class Effect { read, write };
enum class Mode { read_only, propose, automatic };

struct Limit {
  std::string id;
  // Names what is counted: the capability, `per` and `sum`, however they are spelled. Limits with
  // the same counter share their counts, whatever their id, window, maximum or policy version.
  std::string counter;
  std::optional<Duration> window;  // empty for ever
  bool asks_approval = false;      // `over: approval`
};

struct Approvers {
  std::vector<std::string> roles;
  std::int64_t count = 1;
  Duration expires = std::chrono::hours(24);
  std::int64_t max_waiting = 1000;  // for each agent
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
  std::vector<Limit> limits;
  Approvers approvers;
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
  std::map<std::string, Capability, std::less<>> capabilities;
  // Into `capabilities`, so that a thousand are searched as quickly as two.
  std::unordered_map<std::string_view, const Capability*> index;

  [[nodiscard]] std::string label() const { return name + "@" + std::to_string(version); }
  [[nodiscard]] const Capability* find(std::string_view capability) const {
    const auto found = index.find(capability);
    return found == index.end() ? nullptr : found->second;
  }
};

// Throws Fault::policy with every error in the file, each laid out as a compiler would.
std::shared_ptr<const Policy> load(std::string_view text, std::string_view file_name);

}  // namespace wg::policy
