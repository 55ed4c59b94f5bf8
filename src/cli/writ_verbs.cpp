#include "show.hpp"
#include "verb.hpp"

namespace writgate::cli {
namespace {

int sign_writ(Call& call, decltype(writgate_key_issue_writ)* function, Doc options) {
  options.set_json("/grant", call.json("--grant"));
  const std::string_view json = options.json();
  const Doc writ = Doc::from(function, call.key()->get(), json.data(), json.size());
  return call.print(writ, [&] { fmt::print("{}\n", writ["writ"].text()); });
}

int run_writ_issue(Call& call) {
  return sign_writ(call, writgate_key_issue_writ,
                   call.options({"--audience", "--agent", "--user", "--tenant", "--words",
                                 "--expires", "--id"}));
}

int run_writ_narrow(Call& call) {
  Doc options = call.options({"--expires", "--id"});
  options.set("/to", read_text(call.text("--to"))).set("/writ", read_text("-"));
  return sign_writ(call, writgate_key_narrow_writ, std::move(options));
}

int run_writ_show(Call& call) {
  Doc options;
  options.set("/writ", read_text(call.has("FILE") ? call.text("FILE") : "-"));
  const std::string_view json = options.json();
  const Doc writ = call.has("--gate") ? call.gate().call(writgate_gate_writ_status, options)
                                      : Doc::from(writgate_writ_read, json.data(), json.size());
  return call.print(writ, [&] { print_writ(writ); });
}

int run_writ_revoke(Call& call) {
  const Doc report = call.gate().call(writgate_gate_writ_revoke, call.options({"ID", "--helper"}));
  return call.print(report, [&] {
    fmt::print("The {} is revoked\n", call.has("ID") ? "writ " + shown(report["id"]) : "key");
    if (report["used"].json() == "false") {
      fmt::print("No request has been made under that id. `writgate writ show` prints a writ's.\n");
    }
    if (report["closed"].json() != "0") {
      fmt::print("Waiting requests denied with it: {}\n", shown(report["closed"]));
    }
  });
}

}  // namespace

Verbs writ_verbs() {
  constexpr auto kRequired = Parameter::required;
  const Parameter grant{"--grant", "JSON", "What it allows, or @FILE", kRequired};
  const Parameter id{"--id", "ID", "To revoke and find it by (default: a random one)"};
  return {
      {"writ issue",
       "Sign a grant for one task, and print it",
       {{"--key", "KEY", "The issuer's key: a PEM file or a pkcs11: URI", kRequired},
        {"--audience", "NAME", "The API that it is for", kRequired},
        {"--agent", "NAME", "The agent that it is for", kRequired},
        {"--user", "ID", "The user whose task it is; none for an unattended one"},
        {"--tenant", "NAME", "The user's tenant, if the policy has tenants"},
        {"--words", "TEXT", "What the user asked for, in their own words"},
        grant,
        {"--expires", "DURATION", "How long it lasts (default: 10m; at most 7d)"},
        id},
       "Example: writgate writ issue --key front.pem --audience shop-api --user u-1842 \\\n"
       "  --agent support-agent --words 'Refund order ord_1001' \\\n"
       "  --grant '{\"propose_refund\": {\"args\": {\"order_id\": [\"ord_1001\"]}, \"uses\": 1}}'",
       run_writ_issue},
      {"writ narrow",
       "Hand part of the writ on standard input to another key",
       {{"--key", "KEY", "The key that holds it: at first, the agent's", kRequired},
        {"--to", "PUBLIC_FILE", "The helper's key, which need not be registered", kRequired},
        grant,
        {"--expires", "DURATION", "How long it lasts (default: as long as its parent)"},
        id},
       "Example: writgate writ narrow --key agent.pem --to helper.jwk \\\n"
       "  --grant '{\"read_order\": {}}' < task.writ > helper.writ",
       run_writ_narrow},
      {"writ show",
       "Show a writ's links and, with a gate, how much of each is used",
       {{"FILE", "", "The writ (default: standard input)"}},
       "",
       run_writ_show},
      {"writ revoke",
       "End a writ and all that was handed on from it, with their waiting requests",
       {{"ID", "", "The id of any of its links"},
        {"--helper", "KID", "Or every writ that is handed to this key"}},
       "It holds from the next request, in every process, and cannot be undone.",
       run_writ_revoke},
  };
}

}  // namespace writgate::cli
