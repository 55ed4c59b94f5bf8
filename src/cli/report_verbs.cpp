#include "../console/times.hpp"
#include "meter.hpp"
#include "show.hpp"
#include "verb.hpp"

namespace writgate::cli {
namespace {

constexpr std::size_t kReasonsShown = 5;

// Such as "3 denied, 12 execute", without the zeros.
std::string shown_counts(const Node& counts) {
  std::string text;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const std::string count = shown(counts[counts.name(i)]);
    if (count == "0") continue;
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count,
                        shown(Doc().set("", counts.name(i))));
  }
  return text;
}

std::string shown_wait(const Node& seconds) { return console::spelled_wait(seconds.json()); }

// Such as "1 decision" or "2 decisions".
std::string shown_count(const Node& count, std::string_view thing) {
  return fmt::format("{} {}{}", shown(count), thing, count.json() == "1" ? "" : "s");
}

void print_commonest(const Node& reasons) {
  for (std::size_t i = 0; i < std::min(reasons.size(), kReasonsShown); ++i) {
    const Node reason = reasons[i];
    print_field(i == 0 ? "reasons" : "",
                fmt::format("{} {}{}{}", shown(reason["count"]), shown(reason["code"]),
                            reason["rule"].exists() ? " " : "", shown(reason["rule"])));
  }
}

void print_decisions(const Node& tally) {
  print_field("outcomes", shown_counts(tally["outcomes"]));
  print_commonest(tally["reasons"]);
}

std::string shown_spread(const Node& spread) {
  return fmt::format("usually {}, 95% up to {}, largest {}", shown(spread["median"]),
                     shown(spread["p95"]), shown(spread["max"]));
}

// Limits with one `sum` and different `per` differ only in their days.
void print_amounts(const Node& amounts) {
  std::map<std::string, std::vector<std::string>> days;
  for (const Node& amount : amounts) {
    const std::string per = amount["per"].size() > 0 ? " per " + shown_list(amount["per"]) : "";
    std::string heading =
        shown_count(amount["total"], amount["each"].exists() ? "item" : "request");
    if (amount["sum"].exists()) {
      heading = fmt::format("{} in all of {}; a request is {}", shown(amount["total"]),
                            shown(amount["sum"]), shown_spread(amount["request"]));
    }
    days[heading].push_back(fmt::format("  a day{}: {}", per, shown_spread(amount["day"])));
  }
  for (const auto& [heading, lines] : days) {
    print_field("ran", heading);
    for (const std::string& line : lines) print_field("", line);
  }
}

void print_limits(const Node& limits) {
  constexpr std::size_t kAgentsShown = 3;
  for (const Node& limit : limits) {
    std::string totals = shown(limit["total"]);
    for (std::size_t i = 0; i < std::min(limit["agents"].size(), kAgentsShown); ++i) {
      const Node one = limit["agents"][i];
      totals +=
          fmt::format("{}{} by {}", i == 0 ? "" : ", ", shown(one["total"]), shown(one["agent"]));
    }
    if (totals.empty()) continue;
    print_field("fullest now", fmt::format("{} ({}{}): {}", shown(limit["limit"]),
                                           limit["max"].exists() ? shown(limit["max"]) + ", " : "",
                                           shown(limit["window"]), totals));
  }
}

void print_capability(const Node& tally) {
  fmt::print("\n{}{}: {}\n", shown(tally["name"]),
             tally["mode"].exists() ? " (" + shown(tally["mode"]) + ")" : "",
             shown_count(tally["decisions"], "decision"));
  print_decisions(tally);
  print_field("would be", shown_counts(tally["would"]));
  if (tally["would_left_out"].exists()) {
    print_field("left out", fmt::format("{} that version 0.1.0 logged without running "
                                        "totals; `writgate policy backtest` judges them",
                                        shown_count(tally["would_left_out"], "trial")));
  }
  print_field("requests", shown_counts(tally["requests"]));
  print_field("results", shown_counts(tally["results"]));
  print_amounts(tally["amounts"]);
  print_limits(tally["limits_now"]);
  const Node approvals = tally["approvals"];
  if (approvals["asked"].json() != "0") {
    print_field("approvals", fmt::format("{} asked, {} approved, {} declined, {} lapsed",
                                         shown(approvals["asked"]), shown(approvals["approved"]),
                                         shown(approvals["declined"]), shown(approvals["lapsed"])));
  }
  if (approvals["rate"].exists()) {
    const Node wait = approvals["wait"];
    print_field("", fmt::format("{:.1f}% of the answers were yes",
                                100 * std::stod(shown(approvals["rate"]))));
    print_field("waited",
                fmt::format("median {}, 95% within {}, longest {}", shown_wait(wait["median"]),
                            shown_wait(wait["p95"]), shown_wait(wait["max"])));
  }
  for (const Node& step : tally["series"]) {
    print_field("", shown_time(step["time"]) + "  " + shown_counts(step["outcomes"]));
  }
}

int run_report(Call& call) {
  Doc options = call.options({"--since", "--until", "--capability", "--step", "--tenant"});
  for (const std::string& folder : call.all("--archive")) options.set("/archive/-", folder);
  const Doc report = call.gate().call(writgate_gate_report, options);
  return call.print(report, [&] {
    if (!report["first"].exists()) return fmt::print("No such records\n");
    fmt::print("{}, from {} to {}\n", shown_count(report["records"], "record"),
               shown_time(report["first"]), shown_time(report["last"]));
    for (const Node& tally : report["capabilities"]) print_capability(tally);
    if (report["other"]["outcomes"].size() > 0) {
      fmt::print("\nWith no capability:\n");
      print_decisions(report["other"]);
    }
    if (report["summarised"].size() == 0) return;
    fmt::print("\nRefusals that were only counted:\n");
    print_field("summarised", shown_counts(report["summarised"]));
    print_commonest(report["summarised_reasons"]);
  });
}

void print_backtest(const Node& report) {
  fmt::print("{} would change {} of {} decisions\n", shown(report["policy"]),
             shown(report["changed"]), shown(report["decisions"]));
  for (const Node& kind : report["summary"]) {
    fmt::print("  {}: {} from {} to {}\n", shown(kind["capability"]), shown(kind["count"]),
               shown(kind["was"]), shown(kind["would"]));
  }
  if (report["unknown"].json() != "0") {
    fmt::print("{} are unknown: it needs facts that were not logged\n", shown(report["unknown"]));
  }
  if (report["erased"].json() != "0") {
    fmt::print("{} more were left out: their evidence is erased\n", shown(report["erased"]));
  }
  std::vector<std::vector<std::string>> rows{
      {"TIME", "REQUEST", "RESOURCE", "WAS", "WOULD", "BECAUSE"}};
  for (const Node& change : report["changes"]) {
    rows.push_back({shown_time(change["time"]), shown(change["request"]), shown(change["resource"]),
                    shown(change["was"]), shown(change["would"]), reason_names(change["reasons"])});
  }
  if (rows.size() == 1) return;
  fmt::print("\n");
  print_table(rows);
  if (rows.size() - 1 <
      std::stoull(shown(report["changed"])) + std::stoull(shown(report["unknown"]))) {
    fmt::print("There are more: raise --limit, or narrow the period\n");
  }
}

int run_policy_backtest(Call& call) {
  const std::string text = read_input(call.text("FILE"));
  const Doc options = call.options({"FILE", "--since", "--until"}, {"--limit"});
  const Doc report = [&] {
    Meter meter("Backtesting");
    return Doc::from(writgate_gate_policy_backtest, call.gate().get(), text.data(), text.size(),
                     options.json().data(), options.json().size(), Meter::show, &meter);
  }();
  return call.print(report, [&] { print_backtest(report); });
}

}  // namespace

Verbs report_verbs() {
  const Parameter since{"--since", "TIME",
                        "From this time, date or age, such as 2027-01-31, 30d or 6mo"};
  const Parameter until{"--until", "TIME", "Before this one"};
  return {
      {"report",
       "Sum up each capability's outcomes, reasons, amounts and approvals",
       {since,
        until,
        {"--capability", "NAME", "Only this one"},
        {"--tenant", "NAME", "Only this tenant's requests"},
        {"--step", "DURATION", "Also count outcomes over time, in steps such as 1d"},
        {"--archive", "DIR", "Where the archive's files are, if they have moved", Parameter::many}},
       "It is the evidence for moving a capability from read_only or observe to propose to auto.",
       run_report},
      {"policy backtest",
       "List the logged decisions that a policy would change",
       {{"FILE", "", "The candidate policy", Parameter::required},
        since,
        until,
        {"--limit", "N", "List at most this many (default: 100)"}},
       "Its limits count what it would have let through. Nothing is activated or logged.",
       run_policy_backtest},
  };
}

}  // namespace writgate::cli
