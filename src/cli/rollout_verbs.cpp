#include "show.hpp"
#include "verb.hpp"

namespace writgate::cli {
namespace {

const std::vector<std::string> kActivationFlags{"--dry-run", "--reset-counts",
                                                "--rename-resources"};

void print_changes(const Node& changes) {
  for (const Node& change : changes) fmt::print("  {}\n", shown(change));
}

int print_activation(const Call& call, const Doc& report) {
  return call.print(report, [&] {
    const std::string policy = shown(report["policy"]);
    const std::string previous = shown(report["previous"]);
    if (policy == previous) return fmt::print("{} is already active\n", policy);
    fmt::print("{} {}{}\n", report["activated"].is_true() ? "Activated" : "Would activate", policy,
               previous.empty() ? "" : " in place of " + previous);
    print_changes(report["changes"]);
    print_verdict(report);
    if (report["change"].exists()) print_proposal(report);
  });
}

int run_policy_activate(Call& call) {
  Doc options = call.options(kActivationFlags);
  options.set("/file", call.text("FILE"));
  return print_activation(
      call, call.gate().activate_policy(read_input(call.text("FILE")), options.json()));
}

int run_policy_rollback(Call& call) {
  return print_activation(call, call.gate().call(writgate_gate_policy_rollback,
                                                 call.options(kActivationFlags, {"VERSION"})));
}

int run_policy_history(Call& call) {
  const Doc report = call.gate().call(writgate_gate_policy_history);
  return call.print(report, [&] {
    for (const Node& item : report["history"]) {
      fmt::print(
          "{}  {} {} by {}{}\n", shown_time(item["time"]),
          item["rollback"].is_true() ? "rolled back to" : "activated", shown(item["policy"]),
          shown_operator(item["by"]),
          item["signed_by"].size() > 0 ? "; signed by " + shown_list(item["signed_by"]) : "");
      print_changes(item["changes"]);
    }
    fmt::print("Active: {}\n", report["active"].exists() ? shown(report["active"]) : "none");
  });
}

int move_brake(Call& call, Gate::Call function) {
  const Doc state = call.gate().call(function, call.options({"CAPABILITY", "--reconciled"}));
  return call.print(state, [&] {
    const std::string some = shown_list(state["paused_capabilities"]);
    fmt::print("Paused: {}\n", state["paused"].is_true() ? "the whole gate"
                               : some.empty()            ? "nothing"
                                                         : some);
  });
}

std::vector<Parameter> with_activation_flags(Parameter first) {
  return {std::move(first),
          {"--dry-run", "", "Only show what would change"},
          {"--reset-counts", "", "Go on though the log cannot tell all that a limit has counted"},
          {"--rename-resources", "",
           "Go on though some recent writes cannot be given their new names"}};
}

}  // namespace

Verbs rollout_verbs() {
  const Parameter capability{"CAPABILITY", "", "Only this one (default: the whole gate)"};
  return {
      {"policy activate", "Make a policy the active one, and show what changes",
       with_activation_flags({"FILE", "", "The policy, in YAML or JSON", Parameter::required}),
       "It holds from the next request, in every process. Its version must be a new, higher one.",
       run_policy_activate},
      {"policy history", "List each activation and what it changed", {}, "", run_policy_history},
      {"policy rollback", "Make an earlier version active again",
       with_activation_flags({"VERSION", "", "Its number", Parameter::required}), "",
       run_policy_rollback},
      {"pause",
       "Deny every request from now on, in every process",
       {capability},
       "Running writes can still complete, and waiting ones keep their approvals.",
       [](Call& call) { return move_brake(call, writgate_gate_pause); }},
      {"unpause",
       "Undo a pause",
       {capability,
        {"--reconciled", "", "After a restore: what the store forgot has been put right"}},
       "",
       [](Call& call) { return move_brake(call, writgate_gate_unpause); }},
  };
}

}  // namespace writgate::cli
