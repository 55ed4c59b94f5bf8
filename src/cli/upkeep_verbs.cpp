#include <filesystem>

#include "meter.hpp"
#include "show.hpp"
#include "verb.hpp"

namespace writgate::cli {
namespace {

void print_erasure_plan(const Node& plan) {
  fmt::print("To erase: the evidence of {} records, of {} requests\n", shown(plan["records"]),
             shown(plan["requests"]));
  print_field("from", shown_time(plan["first"]));
  print_field("to", shown_time(plan["last"]));
  if (plan["open"].size() > 0) {
    print_field("left", "these are still open; erase again when they have ended:");
    for (const Node& request : plan["open"]) print_field("", shown(request));
  }
  const std::map<std::string, const char*, std::less<>> ties{
      {"same_resource", "name no subject, and are on the subject's resources"},
      {"mentions", "name no subject, and hold the subject's id"},
      {"same_user", "name no subject, and came from a user of the subject's requests"},
      {"no_tenant", "were logged with no tenant, and may be theirs"},
      {"no_subject", "more name no subject, so they may be anyone's"}};
  for (const Node& group : plan["left"]) {
    print_field("left", fmt::format("{} records {}. To erase them:", shown(group["count"]),
                                    ties.at(shown(group["why"]))));
    print_field("", shown(group["command"]));
  }
  for (const Node& missing : plan["not_reached"]) print_field("left", shown(missing));
}

int run_log_erase(Call& call) {
  Doc options =
      call.options({"--subject", "--user", "--resource", "--before", "--no-subject", "--tenant"});
  for (const std::string& folder : call.all("--archive")) options.set("/archive/-", folder);
  if (call.has("--records")) {
    Doc listed;
    call.add_list(listed, "--records");
    options.set_json("/records", "[]");
    for (const Node& index : listed["records"]) {
      const std::string digits(index.text());
      if (digits.empty() || digits.size() > 18 ||
          digits.find_first_not_of("0123456789") != std::string::npos) {
        wrong_call("--records must be records' indexes, such as 12,40");
      }
      options.set_json("/records/-", std::to_string(std::stoll(digits)));
    }
  }
  const Doc plan = call.gate().call(writgate_gate_log_erase, options.set_json("/dry_run", "true"));
  if (call.has("--dry-run")) return call.print(plan, [&] { print_erasure_plan(plan); });
  if (!call.has("--json")) print_erasure_plan(plan);
  if (plan["records"].json() != "0" && !call.confirm("Erase it for good?")) return kNo;
  // This runs with nothing to erase too, which finishes an erasure that was cut short.
  options.set_json("/dry_run", "false").set_json("/end", plan["end"].json());
  const Doc done = call.gate().call(writgate_gate_log_erase, options);
  return call.print(done, [&] {
    fmt::print(
        "Erased the evidence of {} records.\nBackups, exports and stores that a restore replaced "
        "keep their own copies.\n",
        shown(done["records"]));
  });
}

int run_store_backup(Call& call) {
  const Doc answer = call.gate().call(writgate_gate_store_backup, call.options({"FILE"}));
  return call.print(answer, [&] {
    fmt::print(
        "Backed up {} records to {}\nIt holds no key: restoring it needs the gate's folder.\n",
        shown(answer["size"]), shown(answer["file"]));
  });
}

int run_store_restore(Call& call) {
  Doc options = call.options({"FILE", "--to"});
  // The library would take a relative path from the gate's folder.
  if (call.has("--to") && call.text("--to").find("://") == std::string::npos) {
    options.set("/to", std::filesystem::absolute(call.text("--to")).string());
  }
  for (const std::string& file : call.all("--later")) options.set("/later/-", file);
  const std::string folder = call.folder();
  if (!call.confirm("Replace the gate's store, and pause the gate?")) return kNo;
  const Doc answer = [&] {
    Meter meter("Verifying the backup");
    return Doc::from(writgate_store_restore, folder.data(), folder.size(), options.json().data(),
                     options.json().size(), Meter::show, &meter);
  }();
  return call.print(answer, [&] {
    fmt::print("Restored {} records, {} of them from after the backup. The gate is paused.\n",
               shown(answer["size"]), shown(answer["taken_back"]));
    print_field("lost", answer["whole"].is_true() ? "nothing"
                        : answer["lost"].json() == "0"
                            ? "perhaps some later records: nothing shows where the log ended"
                            : "at least " + shown(answer["lost"]) + " later records");
    print_field("in doubt", shown(answer["in_doubt"]) + " requests");
    print_field("old store", shown(answer["replaced"]));
    print_field("not read", shown(answer["old_store_problem"]));
    fmt::print("{}, then run `writgate unpause --reconciled`.\n",
               answer["whole"].is_true() ? "Check it" : "Reconcile it as the runbook says");
  });
}

}  // namespace

Verbs upkeep_verbs() {
  const Parameter yes{"--yes", "", "Do not ask first, even at a terminal"};
  return {
      {"log erase",
       "Erase personal data from the log's evidence, for good",
       {{"--subject", "ID", "This subject's requests, and the refusals on their resources"},
        {"--user", "ID", "What this user asked for, and the approvals that they gave"},
        {"--resource", "NAME", "Every request on this resource"},
        {"--before", "DATE", "Every request that ended before this date, time or age"},
        {"--records", "LIST", "These records, by index, and the rest of each decision's request"},
        {"--no-subject", "", "Every request that names no subject"},
        {"--tenant", "NAME",
         "Within this tenant; with tenants, a subject, user or resource needs it"},
        {"--archive", "DIR", "Where the archive's files are, if they have moved", Parameter::many},
        {"--dry-run", "", "Only say what would be erased"},
        yes},
       "Only finished requests are erased. Every proof, used id and limit still holds.",
       run_log_erase},
      {"store backup",
       "Copy the live store into a new file",
       {{"FILE", "", "The file to make", Parameter::required}},
       "Writers carry on meanwhile. Keep gate.key too, apart from the backups.",
       run_store_backup},
      {"store restore",
       "Make a backup, and all that came after it, the gate's store",
       {{"FILE", "", "The backup", Parameter::required},
        {"--to", "STORE", "A new file or an empty database, to use from now on"},
        {"--later", "FILE", "An export with evidence, or a SQLite store, that holds later records",
         Parameter::many},
        yes},
       "Stop the gate's hosts first. It takes back the later records that the old store still "
       "has,\n"
       "and keeps that store. The gate starts paused. If anything may be lost, its open requests\n"
       "are in doubt.",
       run_store_restore},
  };
}

}  // namespace writgate::cli
