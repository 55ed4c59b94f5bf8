#include <filesystem>

#include "show.hpp"
#include "verb.hpp"

namespace writgate::cli {
namespace {

void print_gate_info(const Node& info) {
  print_field("audience", shown(info["audience"]));
  print_field("policy", shown(info["policy"]));
  print_field("log key", shown(info["log_key"]));
}

int run_init(Call& call) {
  Doc options = call.options(
      {"--audience", "--store", "--receipt-key", "--log-key", "--checkpoint", "--durable-storage"});
  // The library would take a relative path from the gate's folder.
  for (const std::string name : {"store", "receipt_key", "log_key", "checkpoint"}) {
    const std::string_view place = options[name].text();
    if (!place.empty() && place.find(':') == std::string_view::npos) {
      options.set("/" + name, std::filesystem::absolute(place).string());
    }
  }
  const Doc info = Gate::create(call.folder(), options.json()).call(writgate_gate_info);
  return call.print(info, [&] {
    fmt::print("Made a gate in {}\n", call.folder());
    print_gate_info(info);
    fmt::print("Next: `writgate key add` for each agent, and `writgate policy activate`.\n");
  });
}

int run_info(Call& call) {
  const Doc info = call.gate().call(writgate_gate_info);
  return call.print(info, [&] {
    fmt::print("gate {}\n", shown(info["gate"]));
    print_gate_info(info);
    print_field("records", shown(info["size"]));
    print_field("paused",
                info["paused"].is_true() ? "all" : shown_list(info["paused_capabilities"]));
  });
}

int run_doctor(Call& call) {
  const Doc report = call.gate().call(writgate_gate_doctor);
  return call.print(report, [&] {
    for (const Node& check : report["checks"]) {
      fmt::print("{:<9}{:<13}{}\n", check["ok"].is_true() ? "ok" : "TROUBLE", shown(check["name"]),
                 shown(check["detail"]));
    }
  });
}

}  // namespace

Verbs gate_verbs() {
  return {
      {"init",
       "Make a new gate",
       {{"--audience", "NAME", "The API's name, which each envelope must give",
         Parameter::required},
        {"--store", "URL", "Where the state is kept (default: SQLite, in the gate's folder)"},
        {"--receipt-key", "KEY", "An existing key to sign receipts with (default: a new file)"},
        {"--log-key", "KEY", "An existing key to sign checkpoints with (default: a new file)"},
        {"--checkpoint", "FILE", "Where the checkpoint is kept (default: in the gate's folder)"},
        {"--durable-storage", "", "The server has fsync off, and is durable by other means"}},
       "Example: writgate init --gate gate --audience shop-api",
       run_init},
      {"info", "Show a gate's audience, policy, log key and pauses", {}, "", run_info},
      {"doctor",
       "Check a live gate, for monitoring",
       {},
       "Checks the store, the policy, keys, the clock, file permissions, requests in doubt, full\n"
       "caps, background jobs and the last checkpoint. Exits with 1 on any trouble.",
       run_doctor},
  };
}

}  // namespace writgate::cli
