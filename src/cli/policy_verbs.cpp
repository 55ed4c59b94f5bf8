#include <cstdio>
#include <fstream>
#include <sstream>

#include "show.hpp"
#include "verb.hpp"

namespace writgate::cli {
namespace {

// Calls a function that takes a policy's text and options.
template <typename Function>
Doc on_policy_file(const Call& call, Function function, const std::vector<std::string>& options) {
  const std::string text = read_input(call.text("FILE"));
  const std::string json(call.options(options).json());
  return Doc::from(function, text.data(), text.size(), json.data(), json.size());
}

void print_checklist(const Node& capability) {
  fmt::print("\n{} ({})\n", shown(capability["name"]), shown(capability["effect"]));
  for (const Node& check : capability["checks"]) {
    fmt::print("  {:<6}{:<11}{}\n",
               check["skipped"].exists() ? "skip"
               : check["ok"].is_true()   ? "ok"
                                         : "WARN",
               shown(check["check"]), shown(check["detail"]));
  }
  fmt::print("  The most for one agent in a day, with no approval:\n");
  for (const Node& bound : capability["daily_exposure"]) {
    fmt::print("    {}: {}\n", shown(bound["of"]),
               bound["most"].json() == "null"
                   ? "UNBOUNDED"
                   : shown(bound["most"]) + ", by " + shown(bound["by"]));
  }
}

int run_policy_check(Call& call) {
  const Doc report = on_policy_file(call, writgate_policy_check, {"FILE", "--strict"});
  return call.print(report, [&] {
    // The library has made each line of its errors inert.
    if (report["errors"].exists()) return fmt::print(stderr, "{}\n", report["errors"].text());
    fmt::print("{} loads\n", shown(report["policy"]));
    for (const Node& capability : report["capabilities"]) print_checklist(capability);
    fmt::print("\nWarnings: {}\n", shown(report["warnings"]));
  });
}

int run_policy_catalog(Call& call) {
  const Doc catalog =
      call.has("FILE") ? on_policy_file(call, writgate_policy_catalog, {"FILE", "--agent"})
                       : call.gate().call(writgate_gate_policy_catalog, call.options({"--agent"}));
  return call.print(catalog, [&] {
    fmt::print("Tools of this agent in {}: {}\n", shown(catalog["policy"]),
               catalog["tools"].size());
    for (const Node& tool : catalog["tools"]) {
      fmt::print("\n{} ({})\n", shown(tool["name"]), shown(tool["effect"]));
      print_field("description", shown(tool["description"]));
      print_field("resource", shown(tool["resource"]));
      print_members("args", tool["input_schema"]["properties"]);
      print_field("required", shown_list(tool["input_schema"]["required"]));
    }
  });
}

Doc suite_options(const Call& call) {
  Doc options = call.options({"FILE", "--cases", "--strict"});
  if (!call.has("FILE")) options.set("/file", "policy.yaml");
  return options;
}

void print_failed_case(const Node& result) {
  fmt::print("{}: FAILED {}\n", shown(result["place"]), shown(result["name"]));
  std::istringstream lines{std::string(result["failure"].text())};
  for (std::string line; std::getline(lines, line);)
    fmt::print("    {}\n", shown(Doc().set("", line)));
}

int run_policy_test(Call& call) {
  Doc options = suite_options(call);
  if (call.has("--junit")) options.set_json("/junit", "true");
  const Doc report = Doc::from(writgate_policy_test, options.json().data(), options.json().size());
  if (call.has("--junit") &&
      !(std::ofstream(call.text("--junit")) << report["junit"].text()).flush()) {
    wrong_call("cannot write " + call.text("--junit"));
  }
  return call.print(report, [&] {
    for (const Node& result : report["cases"]) {
      if (!result["passed"].is_true()) print_failed_case(result);
    }
    const Node coverage = report["coverage"];
    fmt::print("{}: {} passed, {} failed; {} of {} rules and limits triggered\n",
               shown(report["policy"]), shown(report["passed"]), shown(report["failed"]),
               shown(coverage["triggered"]), shown(coverage["total"]));
    for (const Node& missed : coverage["untriggered"]) {
      fmt::print("  not triggered: the {} {} of {}\n", shown(missed["kind"]), shown(missed["id"]),
                 shown(missed["capability"]));
    }
  });
}

// Cuts a long line between characters. --json has the whole.
std::string clipped(std::string_view text) {
  std::size_t size = 300;
  if (text.size() <= size) return std::string(text);
  while ((text[size] & 0xc0) == 0x80) --size;
  return std::string(text.substr(0, size)) + "...";
}

void print_hole(const Node& trial) {
  fmt::print("\n{} {}, {}: {}\n", trial["accepted"].exists() ? "accepted" : "GOT THROUGH",
             shown(trial["capability"]), shown(trial["scenario"]), shown(trial["attempt"]));
  if (trial["accepted"].exists()) return print_field("because", shown(trial["accepted"]));
  std::string facts = "{}";
  for (const Node& request : trial["requests"]) {
    if (request["facts"].inert() != facts) {
      facts = request["facts"].inert();
      print_field("facts", clipped(facts));
    }
    std::string line;
    if (request["tenant"].exists()) line += "for " + shown(request["tenant"]) + ": ";
    if (request["capability"].text() != trial["capability"].text())
      line += shown(request["capability"]) + " ";
    print_field("request",
                line + clipped(request["args"].inert()) + " -> " + shown(request["outcome"]));
  }
  print_field("advice", shown(trial["advice"]));
}

void print_drill(const Doc& report, bool verbose) {
  struct Tally {
    int held = 0;
    int tried = 0;
  };
  std::map<std::pair<std::string, std::string>, Tally> tallies;
  std::vector<std::vector<std::string>> rows{{"CAPABILITY", "SCENARIO", "HELD"}};
  if (verbose) rows[0].insert(rows[0].end(), {"ATTEMPT", "OUTCOME"});
  for (const Node& trial : report["trials"]) {
    const bool held = trial["result"].text() == "held";
    Tally& tally = tallies[{shown(trial["capability"]), shown(trial["scenario"])}];
    tally = {tally.held + int{held}, tally.tried + 1};
    if (!verbose) continue;
    rows.push_back({shown(trial["capability"]), shown(trial["scenario"]), held ? "yes" : "NO",
                    shown(trial["attempt"]), shown(trial["outcome"])});
  }
  for (const auto& [name, tally] : tallies) {
    if (!verbose)
      rows.push_back({name.first, name.second, fmt::format("{} of {}", tally.held, tally.tried)});
  }
  print_table(rows);
  for (const Node& trial : report["trials"]) {
    if (trial["result"].text() != "held") print_hole(trial);
  }
  fmt::print("\n");
  for (const Node& result : report["failed_cases"]) print_failed_case(result);
  for (const Node& name : report["unrehearsed"]) {
    fmt::print("NOT REHEARSED {}: it needs a test case whose request can run\n", shown(name));
  }
  for (const Node& name : report["as_propose"]) {
    fmt::print("{} is read_only, and was rehearsed in the mode propose\n", shown(name));
  }
  for (const Node& name : report["as_auto"]) {
    fmt::print("{} is observed, and was rehearsed in the mode auto\n", shown(name));
  }
  fmt::print("{} {} the drill: {} held, {} got through, {} accepted\n", shown(report["policy"]),
             report.ok() ? "passes" : "FAILS", shown(report["held"]), shown(report["got_through"]),
             shown(report["accepted"]));
}

int run_drill(Call& call) {
  const std::string options(suite_options(call).json());
  const Doc report = Doc::from(writgate_drill, options.data(), options.size());
  return call.print(report, [&] { print_drill(report, call.has("--verbose")); });
}

}  // namespace

Verbs policy_verbs() {
  const Parameter suite{"FILE", "", "A policy, or its test cases (default: policy.yaml)"};
  const Parameter cases{"--cases", "FILE",
                        "The test cases (default: NAME.test.yaml beside NAME.yaml)"};
  return {
      {"policy check",
       "Find a policy's mistakes, and go through the go-live checklist",
       {{"FILE", "", "The policy, in YAML or JSON", Parameter::required},
        {"--strict", "", "Answer no to a warning too"}},
       "It needs no gate. It also shows the most that one agent can do in a day with no approval.",
       run_policy_check},
      {"policy test",
       "Run a policy's test cases through a scratch gate",
       {suite,
        cases,
        {"--junit", "FILE", "Also write the results as JUnit XML"},
        {"--strict", "", "Fail if a rule or limit is never triggered"}},
       "The smallest file of cases is:\n"
       "  defaults: {agent: NAME, user: {id: u-1, roles: [ROLE]}, capability: NAME}\n"
       "  cases: [{name: a plain request, args: {...}, facts: {...}, expect: execute}]\n"
       "Example: writgate policy test examples/refund/policy.yaml",
       run_policy_test},
      {"policy catalog",
       "Show one agent's capabilities as tool definitions",
       {{"FILE", "", "A policy (default: the gate's active one)"},
        {"--agent", "NAME", "The agent", Parameter::required}},
       "It shows no rules or limits, so it is safe to give to a model.",
       run_policy_catalog},
      {"drill",
       "Rehearse attacks on a policy, and show what gets through",
       {suite, cases, {"--verbose", "", "List every attempt"}},
       "It builds them from the policy and its test cases, and never touches a live gate.\n"
       "Example: writgate drill examples/refund/policy.yaml",
       run_drill},
  };
}

}  // namespace writgate::cli
