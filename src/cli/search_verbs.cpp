#include <algorithm>
#include <cstdio>
#include <thread>

#include "show.hpp"
#include "verb.hpp"

namespace writgate::cli {
namespace {

using Cells = std::vector<std::string>;

constexpr std::uint64_t kSearchPage = 1000;
constexpr std::uint64_t kTableRows = 100;

// What a record says happened, in a word or two.
std::string gist(const Node& record) {
  if (record["outcome"].exists() && record["type"].text() == "decision") {
    return shown(record["outcome"]);
  }
  for (const char* name : {"decision", "state", "action", "policy", "of"}) {
    if (record[name].exists()) return shown(record["type"]) + " " + shown(record[name]);
  }
  return shown(record["type"]);
}

// A summary has counts in place of reasons.
std::string reasons_in(const Node& record) {
  const Node counts = record["refusals"];
  if (!counts.exists()) return reason_names(record["reasons"]);
  std::string text;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    text += fmt::format("{}{} more {}", i == 0 ? "" : ", ", shown(counts[counts.name(i)]),
                        shown(Doc().set("", counts.name(i))));
  }
  return record["rule"].exists() ? text + " " + shown(record["rule"]) : text;
}

bool starts_a_formula(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \""), text.size()));
  for (const char* sign : {"=", "+", "-", "@", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"}) {
    if (text.starts_with(sign)) return true;
  }
  return false;
}

// A spreadsheet would run a cell that starts like a formula, so such a one gets an apostrophe.
// Where lists are separated by semicolons it starts a cell at each, even between these quotes.
std::string csv_cell(std::string_view text) {
  std::string cell = starts_a_formula(text) || text.starts_with('\'') ? "\"'" : "\"";
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == ';' && starts_a_formula(text.substr(i + 1))) {
      cell += "\\u003b";
    } else {
      cell.append(text[i] == '"' ? 2 : 1, text[i]);
    }
  }
  return cell + '"';
}

class Listing {
 public:
  Listing(std::string format, bool details) : format_(std::move(format)) {
    if (details)
      columns_.insert(columns_.end(), {"status", "user", "resource", "args", "approver"});
    if (format_ != "csv") return;
    std::string heading;
    for (const std::string& name : columns_) heading += (heading.empty() ? "" : ",") + name;
    fmt::print("{}\r\n", heading);
  }

  void add(const Node& record) {
    if (record["tampered"].is_true()) {
      fmt::print(stderr,
                 "record {} has lost its evidence, and no erasure lists it: the store was tampered "
                 "with. Run `writgate log verify`.\n",
                 shown(record["index"]));
    }
    if (format_ == "jsonl") return fmt::print("{}\n", record.inert());
    if (format_ == "csv") return print_csv(record);
    const std::string resource = record["tampered"].is_true() ? "(TAMPERED)"
                                 : record["erased"].is_true() ? "(erased)"
                                                              : shown(record["resource"]);
    rows_.push_back({shown(record["index"]), shown_time(record["time"]), gist(record),
                     shown(record["agent"]), shown(record["capability"]), resource,
                     shown(record["user"]), shown(record["request"]), shown(record["status"]),
                     reasons_in(record)});
  }

  void flush() {
    if (rows_.size() > 1) print_table(rows_);
    rows_.resize(1);
    if (std::fflush(stdout) != 0) throw Error(WRITGATE_STORE, "cannot write to standard output");
  }

 private:
  void print_csv(const Node& record) const {
    std::string line = shown(record["index"]);
    for (auto name = columns_.begin() + 1; name != columns_.end(); ++name) {
      const Node value = record[*name];
      line += ',' + csv_cell(*name == "reasons" ? reasons_in(record) : shown(value));
    }
    fmt::print("{}\r\n", line);
  }

  std::string format_;
  Cells columns_{"index",   "time",    "type",     "agent", "key",     "capability", "policy",
                 "request", "outcome", "decision", "state", "reasons", "public",     "by"};
  std::vector<Cells> rows_{{"INDEX", "TIME", "WHAT", "AGENT", "CAPABILITY", "RESOURCE", "USER",
                            "REQUEST", "NOW", "REASONS"}};
};

int list_records(Call& call, Doc& options, const std::string& format) {
  const bool follow = call.has("--follow");
  const bool table = format == "table";
  std::uint64_t room = options["limit"].exists() ? std::stoull(shown(options["limit"]))
                       : table && !follow        ? kTableRows
                                                 : UINT64_MAX;
  if (table) options.set_json("/details", "true");
  std::optional<Listing> listing;
  for (bool any = false;;) {
    options.set_json("/limit", std::to_string(std::min(room, kSearchPage)));
    const Doc page = call.gate().call(writgate_gate_log_search, options);
    if (!listing) listing.emplace(format, call.has("--details"));
    for (const Node& record : page["records"]) listing->add(record);
    listing->flush();
    any = any || page["records"].size() > 0;
    room -= page["records"].size();
    const bool more = page["more"].is_true();
    if (room == 0 || (!more && !follow)) {
      if (table && more) fmt::print("There are more: add --from {}\n", shown(page["next"]));
      if (table && !any) fmt::print("No such records\n");
      return kYes;
    }
    options.set_json("/from", page["next"].json());
    // An age would move on from page to page, and skip records that a slow reader has yet to see.
    if (!call.has("--newest-first") && call.has("--since")) options.set("/since", "1970-01-01");
    if (!more) std::this_thread::sleep_for(std::chrono::milliseconds(250));
  }
}

int run_log_search(Call& call) {
  Doc options =
      call.options({"--since", "--until", "--agent", "--key", "--user", "--subject", "--resource",
                    "--capability", "--outcome", "--reason", "--type", "--request", "--tenant",
                    "--writ", "--trace", "--newest-first", "--details"},
                   {"--from", "--limit"});
  if (call.has("--follow") && (call.has("--newest-first") || call.has("--until"))) {
    wrong_call("--follow cannot go with --newest-first or --until");
  }
  if (call.has("--json") && !call.has("--follow") && !call.has("--format")) {
    return call.print(call.gate().call(writgate_gate_log_search, options), {});
  }
  const std::string format = call.has("--format")   ? call.text("--format")
                             : call.has("--follow") ? "jsonl"
                                                    : "table";
  if (format != "table" && format != "jsonl" && format != "csv") {
    wrong_call("--format must be table, jsonl or csv");
  }
  return list_records(call, options, format);
}

// Facts and totals are shown once, and again only when they have changed.
void print_decision(const Node& event, std::string& facts, std::string& totals) {
  print_field("policy", shown(event["policy"]));
  if (std::exchange(facts, event["facts"].json()) != event["facts"].json()) {
    print_members("facts", event["facts"]);
  }
  if (std::exchange(totals, event["totals"].json()) != event["totals"].json()) {
    print_totals(event["totals"]);
  }
  print_reasons(event["reasons"]);
  print_field("approvals",
              event["approvals"].exists() ? "in records " + shown_list(event["approvals"]) : "");
  const Node again = event["again"];
  if (!again.exists()) return;
  print_field("again",
              again["by_state"].is_true() ? "the gate's state denied it, not the policy"
              : again["evaluator"].exists()
                  ? fmt::format("{} version of Writgate decided it; this one gives {} ({})",
                                again["evaluator"].text() == "older" ? "an older" : "a newer",
                                shown(again["answer"]), reason_names(again["reasons"]))
              : again["same"].is_true()
                  ? "decided again from its evidence: the same answer"
                  : fmt::format("DIFFERENT: its evidence gives {} ({})", shown(again["answer"]),
                                reason_names(again["reasons"])));
}

void print_story(const Node& story) {
  fmt::print("{}  {}\n", shown(story["request"]), shown(story["status"]));
  print_field("action", shown(story["capability"]) +
                            (story["resource"].exists() ? " on " + shown(story["resource"]) : ""));
  if (story["user"].exists()) {
    print_field("user", fmt::format("{} ({})", shown(story["user"]["id"]),
                                    shown_list(story["user"]["roles"])));
  }
  print_field("tenant", shown(story["tenant"]));
  print_field("agent", fmt::format("{}, key {}", shown(story["agent"]), shown(story["key"])));
  print_members("agent says", story["args"]);
  print_members("with defaults", story["with_defaults"]);
  print_members("context", story["context"]);
  print_field("trace", shown(story["traceparent"]));
  print_writ(story["writ"]);
  if (story["archived"].is_true()) fmt::print("(some of its records are in the archive)\n");
  if (story["truncated"].is_true()) fmt::print("(earlier records are left out)\n");
  std::string facts;
  std::string totals;
  for (const Node& event : story["timeline"]) {
    fmt::print("{}  {}  (record {})\n", shown_time(event["time"]), gist(event),
               shown(event["index"]));
    if (event["type"].text() == "decision") {
      print_decision(event, facts, totals);
    } else {
      print_reasons(event["reasons"]);
    }
    for (const char* name : {"approver", "service", "by", "note"})
      print_field(name, shown(event[name]));
    print_field("result", event["result"].inert());
    if (event["receipt"].exists())
      print_field("receipt", "signed by " + shown(event["executor_key"]));
    if (event["conflict"].is_true()) print_field("conflict", "this contradicts the resolution");
    if (event["erased"].is_true()) print_field("evidence", "erased");
    if (event["tampered"].is_true())
      print_field("evidence", "TAMPERED: gone, and no erasure lists it");
  }
}

int run_log_explain(Call& call) {
  Doc options = call.options({"REQUEST"});
  for (const std::string& folder : call.all("--archive")) options.set("/archive/-", folder);
  const Doc story = call.gate().call(writgate_gate_log_explain, options);
  return call.print(story, [&] { print_story(story); });
}

}  // namespace

Verbs search_verbs() {
  return {
      {"log search",
       "List the records that match every filter",
       {{"--since", "TIME", "From this time, date or age, such as 2027-01-31, 24h or 6mo"},
        {"--until", "TIME", "Before this one"},
        {"--agent", "NAME", "Of this agent"},
        {"--key", "KID", "Signed with this key, or about it"},
        {"--user", "ID", "Asked for or approved by this user"},
        {"--subject", "ID", "Of this subject's data"},
        {"--resource", "NAME", "On this resource"},
        {"--capability", "NAME", "Of this capability"},
        {"--outcome", "OUTCOME", "execute, needs_approval, queued, denied or rejected"},
        {"--reason", "CODE", "With this reason's code, or this rule's or limit's id"},
        {"--type", "TYPE", "Of this type, such as decision, approval, result, key or policy"},
        {"--request", "REQUEST", "Of this request"},
        {"--tenant", "NAME", "Of this tenant; with tenants, a user, subject or resource needs it"},
        {"--writ", "ID", "Made under this writ, or one that it was narrowed to"},
        {"--trace", "ID", "Of this W3C trace: its id, or a whole traceparent"},
        {"--newest-first", "", "Start from the end of the log"},
        {"--from", "INDEX", "Start at this record"},
        {"--limit", "N", "Stop after this many (default: 100 in a table or with --json, else all)"},
        {"--format", "FORMAT", "table (the default), jsonl or csv"},
        {"--details", "", "Add users, resources and arguments, which a table always shows"},
        {"--follow", "", "Wait for new records, as JSON Lines by default"}},
       "Example: writgate log search --key KID --outcome execute --format csv --details",
       run_log_search},
      {"log explain",
       "Tell one request's story, and decide it again",
       {{"REQUEST", "", "Its name", Parameter::required},
        {"--archive", "DIR", "Where the archive's files are, if they have moved", Parameter::many}},
       "Exits with 1 if a decision's evidence gives another answer than the one that was logged.",
       run_log_explain},
  };
}

}  // namespace writgate::cli
