#include <sstream>

#include "show.hpp"
#include "verb.hpp"

namespace writgate::cli {
namespace {

std::string outcome_line(const Node& judged) {
  std::string line = shown(judged["outcome"]);
  if (judged["reasons"].size() > 0) line += " (" + shown_list(judged["reasons"]) + ")";
  std::string_view joint = ", by ";
  for (const Node& by : judged["by"]) {
    line += std::exchange(joint, " and ");
    line += by["roles"].size() == 0
                ? "the user"
                : fmt::format("{} of {}", shown(by["count"]), shown_list(by["roles"]));
  }
  return judged["counts"].exists() ? line + ", on top of " + shown(judged["counts"]) : line;
}

void print_finding(const Node& finding) {
  fmt::print(
      "\n{}: {}.{}\n", finding["capability"].exists() ? shown(finding["capability"]) : "The policy",
      shown(finding["verdict"]), finding["detail"].exists() ? " " + shown(finding["detail"]) : "");
  for (const Node& setting : finding["settings"]) print_field("changed", shown(setting));
  for (const Node& expression : finding["expressions"]) print_field("unsettled", shown(expression));
  if (!finding["example"].exists()) return;
  print_field("old", outcome_line(finding["example"]["old"]));
  print_field("new", outcome_line(finding["example"]["new"]));
  fmt::print("\n");
  std::istringstream lines{std::string(finding["case"].text())};
  // The library has made each line inert.
  for (std::string line; std::getline(lines, line);) fmt::print("  {}\n", line);
}

int run_policy_diff(Call& call) {
  if (call.text("OLD") == "-" && call.text("NEW") == "-") {
    wrong_call("only one of the policies can come from standard input");
  }
  const std::string before = read_input(call.text("OLD"));
  const std::string after = read_input(call.text("NEW"));
  const std::string options(call.options({"OLD", "NEW", "--time-limit"}).json());
  const Doc report = Doc::from(writgate_policy_diff, before.data(), before.size(), after.data(),
                               after.size(), options.data(), options.size());
  return call.print(report, [&] { print_verdict(report); });
}

}  // namespace

void print_verdict(const Node& report) {
  static const std::map<std::string, std::string> kMeanings{
      {"same", "it is proved that each request is treated as before"},
      {"tighter", "it is proved that no request is treated more leniently"},
      {"looser", "it allows what the old version did not"},
      {"unknown", "it may allow what the old version did not"}};
  if (!report["verdict"].exists()) return;
  const std::string verdict = shown(report["verdict"]);
  fmt::print("Verdict: {}: {}\n", verdict, kMeanings.at(verdict));
  for (const Node& finding : report["findings"]) print_finding(finding);
}

Verbs diff_verbs() {
  return {{"policy diff",
           "Prove that a new version allows nothing more, or show what it does",
           {{"OLD", "", "The policy as it was", Parameter::required},
            {"NEW", "", "The policy as it would be", Parameter::required},
            {"--time-limit", "TIME", "When to give up, and answer unknown (default: 30s)"}},
           "It needs Z3 and no gate. It exits with 0 for same and tighter, which are proved, and "
           "with 1\nfor looser and unknown.\n"
           "Example: git show main:policy.yaml | writgate policy diff - policy.yaml",
           run_policy_diff}};
}

}  // namespace writgate::cli
