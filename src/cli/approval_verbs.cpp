#include <cstdio>
#include <sstream>

#include "show.hpp"
#include "verb.hpp"

namespace writgate::cli {
namespace {

std::string approvals_so_far(const Node& approvals) {
  if (!approvals.exists()) return "";
  if (approvals["requirements"].size() == 1 && !approvals["requirements"][0]["user"].exists()) {
    return fmt::format("{} of {}", shown(approvals["requirements"][0]["given"]),
                       shown(approvals["needed"]));
  }
  std::string text;
  for (const Node& wanted : approvals["requirements"]) {
    text += fmt::format("{}{} of {} ({})", text.empty() ? "" : "; ", shown(wanted["given"]),
                        shown(wanted["needed"]),
                        wanted["user"].exists() ? "the user" : shown_list(wanted["roles"]));
  }
  return text;
}

int run_count(Call& call) {
  for (const char* filter : {"--state", "--executor", "--tenant", "--from", "--limit"}) {
    if (call.has(filter))
      wrong_call(fmt::format("--count counts them all, and takes no {}", filter));
  }
  const Doc counts = call.gate().call(writgate_gate_request_counts);
  return call.print(counts, [&] { print_members("requests", counts); });
}

int run_requests(Call& call) {
  if (call.has("--count")) return run_count(call);
  const Doc list =
      call.gate().call(writgate_gate_requests,
                       call.options({"--state", "--executor", "--tenant"}, {"--from", "--limit"}));
  return call.print(list, [&] {
    std::vector<std::vector<std::string>> rows{
        {"REQUEST", "STATE", "SINCE", "CAPABILITY", "RESOURCE", "USER", "APPROVALS"}};
    for (const Node& item : list["requests"]) {
      const std::string approvals =
          item["outdated"].is_true() ? "outdated" : approvals_so_far(item["approvals"]);
      rows.push_back({shown(item["request"]), shown(item["state"]), shown_time(item["time"]),
                      shown(item["capability"]), shown(item["resource"]), shown(item["user"]["id"]),
                      approvals});
      if (!item["tenant"].exists()) continue;
      rows.back().push_back(shown(item["tenant"]));
      if (rows[0].back() != "TENANT") rows[0].emplace_back("TENANT");
    }
    if (rows.size() == 1) return fmt::print("No such requests\n");
    print_table(rows);
    if (list["more"].is_true()) fmt::print("There are more: add --from {}\n", shown(list["next"]));
  });
}

void print_card(const Node& card) {
  const auto value = [](const Node& one) { return one.exists() ? one.inert() : "nothing"; };
  print_field("title", shown(card["title"]));
  print_field("amount", shown(card["amount"]) + (card["currency"].exists() ? " " : "") +
                            shown(card["currency"]));
  for (const Node& change : card["changes"]) {
    print_field("changes", fmt::format("{} from {} to {}", shown(change["name"]),
                                       value(change["old"]), value(change["new"])));
  }
  if (card["more_changes"].exists()) {
    print_field("changes", shown(card["more_changes"]) + " more; see the arguments");
  }
}

void print_review(const Node& review) {
  fmt::print("{}  {}\n", shown(review["request"]), shown(review["state"]));
  print_card(review["card"]);
  print_field("action",
              fmt::format("{} on {}", shown(review["capability"]), shown(review["resource"])));
  print_field("", shown(review["description"]));
  print_field("agent", shown(review["agent"]));
  print_field("tenant", shown(review["tenant"]));
  if (review["user"].exists()) {
    print_field("user", fmt::format("{} ({})", shown(review["user"]["id"]),
                                    shown_list(review["user"]["roles"])));
  }
  print_members("agent says", review["args"]);
  print_members("context", review["context"]);
  print_writ(review["writ"]);
  print_members("facts", review["facts"]);
  print_field("may change", shown_list(review["volatile"]));
  print_members("history", review["history"]);
  print_totals(review[review["totals_now"].size() > 0 ? "totals_now" : "totals"]);
  for (const Node& change : review["changed"]) {
    print_field("changed", change["is"].exists()
                               ? fmt::format("{} was {}, and is {}", shown(change["what"]),
                                             change["was"].inert(), change["is"].inert())
                               : shown(change["what"]));
  }
  if (const Node declined = review["declined_before"]; declined.exists()) {
    print_field("declined",
                fmt::format("the same write was declined as {} {} {}", shown(declined["request"]),
                            shown(declined["by"]), shown(declined["note"])));
  }
  print_hold(review["held"]);
  print_reasons(review["reasons"]);
  print_field("approvals", approvals_so_far(review["approvals"]));
  print_field("approved by", shown_list(review["approvals"]["given"]));
  print_field("deadline", shown_time(review["deadline"]));
  if (review["outdated"].is_true()) {
    print_field("outdated", "the resource has changed; resume it first");
  }
}

int run_review(Call& call) {
  const Doc review = call.gate().call(writgate_gate_review, call.options({"REQUEST"}));
  return call.print(review, [&] { print_review(review); });
}

std::vector<std::string> listed_requests(const Call& call) {
  std::vector<std::string> names = call.all("REQUEST");
  if (call.has("--list")) {
    std::istringstream file(read_text(call.text("--list")));
    for (std::string word; file >> word;) {
      names.push_back(word.starts_with("\xef\xbb\xbf") ? word.substr(3) : word);
    }
    std::erase(names, "");
  }
  if (names.empty()) wrong_call("name at least one REQUEST");
  return names;
}

bool confirmed(const Call& call, const std::string& decision, std::size_t count) {
  return call.confirm(
      fmt::format("Sign and {} {}?", decision,
                  count == 1 ? "this request" : fmt::format("these {} requests", count)));
}

// Signs exactly the terms that were shown. A request that is refused does not stop the others.
Doc cast_vote(Call& call, const Key& key, const Node& review, const std::string& decision) {
  try {
    if (!review["terms"].exists()) {
      throw Error(WRITGATE_REFUSED, fmt::format("{} is {}, and not waiting for approval",
                                                shown(review["request"]), shown(review["state"])));
    }
    Doc options = call.options({"--note", "--approver"});
    call.add_list(options, "--roles");
    options.set("/decision", decision).set_json("/terms", review["terms"].json());
    return call.gate().call(writgate_gate_vote, key.sign_vote(options.json()));
  } catch (const Error& error) {
    if (error.status() != WRITGATE_REFUSED) throw;
    std::fflush(stdout);
    fmt::print(stderr, "writgate: {}\n", error.what());
    Doc refusal;
    refusal.set("/request", review["request"].text()).set("/error", error.what());
    return refusal;
  }
}

int run_vote(Call& call, const std::string& decision) {
  const std::optional<Key> key = call.key();
  std::vector<Doc> reviews;
  for (const std::string& name : listed_requests(call)) {
    reviews.push_back(call.gate().call(writgate_gate_review, Doc().set("/request", name)));
    if (!call.has("--json")) print_review(reviews.back());
  }
  if (!confirmed(call, decision, reviews.size())) return kNo;

  Doc report;
  bool all_counted = true;
  bool any_approved = false;
  for (const Doc& review : reviews) {
    const Doc after = cast_vote(call, *key, review, decision);
    report.set_json("/requests/-", after.json());
    all_counted = all_counted && !after["error"].exists();
    if (call.has("--json") || after["error"].exists()) continue;
    fmt::print("{} {}{}\n", decision == "approve" ? "Approved" : "Declined",
               shown(after["request"]),
               after["approvals"].exists() ? ": " + approvals_so_far(after["approvals"]) : "");
    any_approved = any_approved || decision == "approve";
  }
  call.print(report, [&] {
    if (!any_approved) return;
    fmt::print(
        "Once approved in full, a request runs when its agent sends it again or a worker resumes "
        "it.\n");
  });
  return all_counted ? kYes : kNo;
}

}  // namespace

Verbs approval_verbs() {
  const std::vector<Parameter> voting{
      {"REQUEST", "", "One request, or a batch", Parameter::many},
      {"--key", "KEY", "The approver's key: a PEM file or a pkcs11: URI", Parameter::required},
      {"--list", "FILE", "More requests, one a line"},
      {"--note", "TEXT", "For the log"},
      {"--approver", "ID", "With an approval service's key: the person that it signs for"},
      {"--roles", "A,B", "With an approval service's key: that person's roles"},
      {"--yes", "", "Do not ask first"}};
  const std::string shows =
      "Shows each request, asks once if it is on a terminal, and signs each one on its own.";
  return {
      {"requests",
       "List requests, oldest first",
       {{"--state", "STATE", "waiting, queued, ready, running, in_doubt, done, failed or denied"},
        {"--executor", "NAME", "Only those of this dedicated executor"},
        {"--tenant", "NAME", "Only those of this tenant"},
        {"--count", "", "Only say how many are in each state"},
        {"--from", "N", "Only what is new since a listing whose \"next\" was N"},
        {"--limit", "N", "At most this many (default: 1000)"}},
       "Without --state it lists all that are open. `ready` ones can be resumed.",
       run_requests},
      {"review",
       "Show a request's arguments, facts, totals and reasons",
       {{"REQUEST", "", "The request's name", Parameter::required}},
       "",
       run_review},
      {"approve", "Approve waiting requests", voting, shows,
       [](Call& call) { return run_vote(call, "approve"); }},
      {"decline", "Decline waiting requests, for good", voting, shows,
       [](Call& call) { return run_vote(call, "decline"); }},
  };
}

}  // namespace writgate::cli
