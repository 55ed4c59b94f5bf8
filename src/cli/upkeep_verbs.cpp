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
  if (plan["unclaimed"].json() != "0") {
    print_field("left", fmt::format("{} decisions on the same resources name no subject; "
                                    "--resource erases them",
                                    shown(plan["unclaimed"])));
  }
}

int run_log_erase(Call& call) {
  Doc options = call.options({"--subject", "--user", "--resource", "--before"});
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
  const std::string folder = call.folder();
  if (!call.confirm("Replace the gate's store, and pause the gate?")) return kNo;
  const Doc answer = [&] {
    Meter meter("Verifying the backup");
    return Doc::from(writgate_store_restore, folder.data(), folder.size(), options.json().data(),
                     options.json().size(), Meter::show, &meter);
  }();
  return call.print(answer, [&] {
    fmt::print("Restored {} records. The gate is paused.\n", shown(answer["size"]));
    print_field("lost", "at least " + shown(answer["lost"]) + " later records");
    print_field("in doubt", shown(answer["in_doubt"]) + " requests");
    print_field("old store", shown(answer["replaced"]));
    fmt::print("Reconcile it as the runbook says, then run `writgate unpause --reconciled`.\n");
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
       "Verify a backup, and make it the gate's store",
       {{"FILE", "", "The backup", Parameter::required},
        {"--to", "STORE", "A new file or an empty database, to use from now on"},
        yes},
       "Stop the gate's hosts first. The old store is kept. The gate starts paused, with its open\n"
       "requests in doubt.",
       run_store_restore},
  };
}

}  // namespace writgate::cli
