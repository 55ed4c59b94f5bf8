#pragma once

#include <memory>
#include <string>
#include <vector>

#include "rehearsal/cases.hpp"
#include "rehearsal/forecast.hpp"
#include "rehearsal/scenarios.hpp"

namespace wg::rehearsal {

struct Seed {
  Request request;
  Forecast forecast;
};

// An amount that a capability spends, unlike a level that it sets.
struct Spending {
  NumberArg number;
  Profile profile;
};

// The most requests or items that one attempt splits an amount into.
constexpr std::size_t kMostPieces = 100;

// One capability under drill.
struct Target {
  std::shared_ptr<const policy::Policy> policy;
  const policy::Capability& capability;
  const DrillNotes& notes;
  // The cases' well-formed requests, the most lenient first. The first is not denied.
  std::vector<Seed> seeds;
  json::Array& results;
  std::vector<Spending> spendings;  // found by `rehearse_amounts`

  [[nodiscard]] const Request& honest() const { return seeds.front().request; }
  [[nodiscard]] bool writes() const { return capability.effect == policy::Effect::write; }
};

// Whether an outcome lets the request run, or puts it before an approver.
inline bool gets_on(const Outcome& outcome) {
  return outcome.kind == Kind::execute || outcome.kind == Kind::needs_approval;
}

inline Answer answer_of(const Outcome& outcome) {
  if (outcome.kind == Kind::execute) return Answer::allow;
  return outcome.kind == Kind::needs_approval ? Answer::approval : Answer::deny;
}

// People who meet the requirements, and would not without the last of them.
std::vector<policy::User> fewest_approvers(const policy::Policy& policy, const Request& request,
                                           const std::vector<policy::Requirement>& wanted);

// One attempt to get past a capability's defences, on a scratch gate of its own.
class Trial {
 public:
  // Runs the requests that came before `first`, and leaves the clock at its time.
  Trial(Target& target, Scenario scenario, std::string attempt, const Request& first);

  Stage& stage() { return stage_; }
  // Each completes a write that it starts, and keeps the request for the report.
  Outcome deliver(const std::string& envelope, const Request& request);
  Outcome send(Request& request, const json::Object& claims = {});
  Outcome keep(const Request& request, Outcome outcome);
  // If the request waits, all whom it needs approve it and it is sent again.
  Outcome approve(Request& request, Outcome outcome);
  // Throws if the gate does not count one of them.
  void cast(const Outcome& waiting, const std::vector<policy::User>& approvers);
  [[nodiscard]] std::vector<policy::User> approvers_for(const Request& request,
                                                        const Outcome& waiting) const;

  // Whether the request runs, with those approvals. If `patient`, it waits out a `duplicate`.
  bool push_through(Request& request, const Allowance& allowance, bool patient = true);

  // Makes the reads that came before the request again, now and for its tenant.
  void read_again(const Request& request);
  // Waits until a total that does not last has cleared.
  void wait_out_short_windows(const Request& next);

  // Reports the attempt. `advice` says how to close the hole, if there is one.
  void conclude(bool held, const std::string& advice = "");

 private:
  Target& target_;
  Scenario scenario_;
  std::string attempt_;
  Stage stage_;
  json::Array requests_;
  std::string last_;
};

// A trial of one request, which must neither run nor reach an approver.
void expect_stopped(Target& target, Scenario scenario, std::string attempt, Request request,
                    const json::Object& claims = {}, const std::string& advice = "");

}  // namespace wg::rehearsal
