#include "facts_command.hpp"
#include "show.hpp"
#include "verb.hpp"

namespace writgate::cli {
namespace {

int report_outcome(const Call& call, const Doc& outcome) {
  return call.print(outcome, [&] { print_outcome(outcome); });
}

int run_sign(Call& call) {
  Doc claims = call.options({"--policy", "--capability", "--resource"});
  claims.set("/iss", call.text("--agent")).set("/aud", call.text("--audience"));
  claims.set_json("/args", call.json("--args"));
  if (call.has("--user")) claims.set("/sub", call.text("--user"));
  if (call.has("--id")) claims.set("/jti", call.text("--id"));
  if (call.has("--writ")) claims.set("/writ", read_text(call.text("--writ")));
  if (call.has("--context")) claims.set_json("/context", call.json("--context"));
  Doc answer;
  answer.set("/envelope", call.key()->sign_request(claims.json()));
  return call.print(answer, [&] { fmt::print("{}\n", answer["envelope"].text()); });
}

int decide_verified(Call& call, const Verification& verification) {
  if (verification.outcome) return report_outcome(call, *verification.outcome);
  const Request& request = *verification.request;
  if (!call.has("--facts-from")) {
    return report_outcome(call, call.gate().decide(request, call.json("--facts")));
  }
  const FactsReply reply = run_facts_command(call.text("--facts-from"), request.json());
  if (!reply.refused) return report_outcome(call, call.gate().decide(request, reply.output));
  const std::string message = reply.output.substr(0, reply.output.find_first_of("\r\n"));
  return report_outcome(call, call.gate().refuse(request, message));
}

void check_one_source_of_facts(const Call& call) {
  if (call.has("--facts") && call.has("--facts-from")) {
    wrong_call("give either --facts or --facts-from");
  }
}

int run_submit(Call& call) {
  check_one_source_of_facts(call);
  Gate& gate = call.gate();
  return decide_verified(call, gate.verify(read_input("-"), call.json("--user")));
}

int run_resume(Call& call) {
  check_one_source_of_facts(call);
  const auto key = call.key();
  return decide_verified(
      call, call.gate().resume(call.text("REQUEST"), call.json("--user"), key ? &*key : nullptr));
}

int run_complete(Call& call) {
  const auto key = call.key();
  const Doc outcome = call.gate().complete(call.text("REQUEST"),
                                           call.has("--failed") ? WRITGATE_FAILED : WRITGATE_DONE,
                                           call.json("--result"), key ? &*key : nullptr);
  return call.print(outcome, [&] {
    fmt::print("{}\n", shown(outcome["state"]));
    print_reasons(outcome["reasons"]);
    print_field("receipt", shown(outcome["receipt"]));
  });
}

int run_status(Call& call) {
  return report_outcome(call, call.gate().call(writgate_gate_status, call.options({"REQUEST"})));
}

int run_cancel(Call& call) {
  const Doc outcome = call.gate().call(writgate_gate_cancel, call.options({"REQUEST", "--note"}));
  return call.print(outcome, [&] { fmt::print("Cancelled {}\n", shown(outcome["request"])); });
}

int run_resolve(Call& call) {
  if (call.has("--done") == call.has("--failed")) wrong_call("give either --done or --failed");
  Doc options = call.options({"REQUEST", "--note"});
  options.set("/state", call.has("--done") ? "done" : "failed");
  const Doc outcome = call.gate().call(writgate_gate_resolve, options);
  return call.print(outcome, [&] { fmt::print("Resolved as {}\n", shown(outcome["state"])); });
}

}  // namespace

Verbs request_verbs() {
  constexpr auto kRequired = Parameter::required;
  const Parameter request{"REQUEST", "", "The request's name, from its outcome", kRequired};
  const Parameter user{"--user", "JSON",
                       R"(Who is signed in: {"id": ..., "roles": [...]}, or @FILE)"};
  const Parameter facts{"--facts", "JSON",
                        "Or @FILE. For trials, since facts read beforehand can be stale"};
  const Parameter facts_from{"--facts-from", "COMMAND",
                             "Reads the verified request as JSON, and prints the facts"};
  const Parameter executor{"--key", "KEY", "The dedicated executor's key"};
  const std::string deciding = fmt::format(
      "Exits with 0 only for `execute`. A --facts-from command that finds no such resource prints\n"
      "why and exits with {}, which is logged as a denial.\n",
      kRefusalStatus);
  return {
      {"sign",
       "Sign a request as an agent, and print the envelope",
       {{"--key", "KEY", "The agent's key: a PEM file or a pkcs11: URI", kRequired},
        {"--agent", "NAME", "The agent's name", kRequired},
        {"--user", "ID", "The user that it acts for; none for an unattended capability"},
        {"--audience", "NAME", "The API that it is for", kRequired},
        {"--policy", "NAME[@N]", "The policy that it acts under", kRequired},
        {"--capability", "NAME", "What it asks to do", kRequired},
        {"--resource", "NAME", "What it asks to do that to", kRequired},
        {"--args", "JSON", "The arguments, or @FILE", kRequired},
        {"--id", "ID", "Keep it for a retry (default: a random one)"},
        {"--writ", "FILE", "The writ of the task that it is part of"},
        {"--context", "JSON", "Strings to log with it, such as the model or a trace id"}},
       "Example: writgate sign --key agent.pem --agent support-agent --user u-1842 \\\n"
       "  --audience shop-api --policy shop --capability read_order \\\n"
       "  --resource orders/ord_1001 --args '{\"order_id\": \"ord_1001\"}'",
       run_sign},
      {"submit",
       "Verify and decide the envelope on standard input",
       {user, facts, facts_from},
       deciding +
           R"(Example: writgate submit --user '{"id": "u-1842", "roles": ["support"]}' < envelope)",
       run_submit},
      {"resume",
       "Decide again a request that is approved or queued",
       {request, user, facts, facts_from, executor},
       deciding,
       run_resume},
      {"complete",
       "Record how a write ended, and print its receipt",
       {request,
        {"--result", "JSON", "What came of it, or @FILE", kRequired},
        {"--failed", "", "It is certain that nothing happened"},
        executor},
       "If you do not know whether it happened, do not complete it: it will be in doubt.",
       run_complete},
      {"status", "Show what has become of a request, without moving it", {request}, "", run_status},
      {"cancel",
       "End a request that is waiting or queued, for good",
       {request, {"--note", "TEXT", "For the log"}},
       "It frees the request's share of limits. One that has started cannot be cancelled.",
       run_cancel},
      {"resolve",
       "Settle a request in doubt",
       {request,
        {"--done", "", "It did happen"},
        {"--failed", "", "It did not happen, which frees its share of limits"},
        {"--note", "TEXT", "How you know", kRequired}},
       "Look the request's name up at the provider, where it is the idempotency key.",
       run_resolve},
  };
}

}  // namespace writgate::cli
