#include "show.hpp"
#include "verb.hpp"

namespace writgate::cli {
namespace {

int print_public_key(const Key& key) {
  fmt::print("{}\n", key.public_jwk().json());
  return kYes;
}

int run_key_generate(Call& call) {
  return print_public_key(Key::generate(call.text("KEY"), call.options({"--alg"}).json()));
}

int run_key_public(Call& call) { return print_public_key(Key::open(call.text("KEY"))); }

int run_key_add(Call& call) {
  Doc options = call.options({"--tenant"});
  for (const auto& [flag, role] :
       std::map<std::string, std::string>{{"--agent", "agent"},
                                          {"--issuer", "issuer"},
                                          {"--executor", "executor"},
                                          {"--approver", "approver"},
                                          {"--approval-service", "approval_service"},
                                          {"--host", "host"}}) {
    if (!call.has(flag)) continue;
    if (options["role"].exists()) wrong_call("a key has one owner and one role; name only one");
    options.set("/role", role).set("/name", role == "host" ? role : call.text(flag));
  }
  if (!options["role"].exists()) {
    wrong_call(
        "say whose key it is, with --agent, --issuer, --executor, --approver or "
        "--approval-service");
  }
  call.add_list(options, "--roles");
  options.set("/key", read_text(call.text("PUBLIC_FILE")));
  const Doc key = call.gate().call(writgate_gate_key_add, options);
  return call.print(key, [&] {
    if (key["change"].exists()) return print_proposal(key);
    fmt::print("Added {} for the {} {}\n", shown(key["kid"]), shown(key["role"]),
               shown(key["owner"]));
  });
}

int run_key_list(Call& call) {
  const Doc list = call.gate().call(writgate_gate_key_list);
  return call.print(list, [&] {
    std::vector<std::vector<std::string>> rows{
        {"KID", "ALG", "ROLE", "OWNER", "STATE", "ADDED", "ROLES", "TENANT"}};
    for (const Node& key : list["keys"]) {
      rows.push_back({shown(key["kid"]),
                      shown(key["alg"]) + (key["passkey"].exists() ? " passkey" : ""),
                      shown(key["role"]), shown(key["owner"]),
                      shown(key["state"]) + (key["refused"].is_true() ? ", but refused here" : ""),
                      shown_time(key["added"]), shown_list(key["roles"]), shown(key["tenant"])});
    }
    print_table(rows);
  });
}

int end_keys(Call& call, Gate::Call function) {
  const Doc report = call.gate().call(function, call.options({"KID", "--agent"}));
  return call.print(report, [&] {
    if (report["keys"].size() == 0) fmt::print("Nothing to change: that was done before.\n");
    for (const Node& key : report["keys"]) {
      fmt::print("The key {} of {} is {}\n", shown(key["kid"]),
                 key["role"].text() == "helper" ? "a helper" : shown(key["owner"]),
                 shown(key["state"]));
    }
    if (report["closed"].json() != "0") {
      fmt::print("Waiting requests denied with it: {}\n", shown(report["closed"]));
    }
  });
}

int run_receipt_verify(Call& call) {
  Doc options;
  options.set("/receipt", read_text("-")).set("/key", read_text(call.text("PUBLIC_FILE")));
  if (call.has("--result")) options.set_json("/result", call.json("--result"));
  const Doc report =
      Doc::from(writgate_receipt_verify, options.json().data(), options.json().size());
  return call.print(report, [&] {
    fmt::print("{}\n", report.ok() ? "The receipt is genuine" : "No: " + shown(report["problem"]));
    print_members("says", report["claims"]);
  });
}

}  // namespace

Verbs key_verbs() {
  const Parameter key{"KEY", "", "A PEM file, or a pkcs11: URI", Parameter::required};
  const Parameter public_file{"PUBLIC_FILE", "", "A JWK or a PEM public key", Parameter::required};
  return {
      {"key generate",
       "Make a private key, and print its public JWK",
       {key, {"--alg", "ALG", "ES256 (default) or Ed25519"}},
       "A file gets mode 0600. A key in a token is made inside it, and cannot be extracted.\n"
       "Example: writgate key generate agent.pem > agent.jwk",
       run_key_generate},
      {"key public", "Print the public JWK of a private key", {key}, "", run_key_public},
      {"key add",
       "Register a public key for its one owner",
       {public_file,
        {"--agent", "NAME", "An agent, which signs requests"},
        {"--issuer", "NAME", "A front end or a scheduler, which signs writs"},
        {"--executor", "NAME", "A dedicated executor, which signs receipts"},
        {"--approver", "NAME", "A person who approves, by their user id at the host"},
        {"--approval-service", "NAME", "A back office that signs for named people"},
        {"--host", "", "The gate itself, for a new receipt key"},
        {"--roles", "A,B", "The approver's roles, or the only ones that a service may vouch for"},
        {"--tenant", "NAME", "The tenant whose requests they decide, or '*' for all"}},
       "PUBLIC_FILE may be - for standard input. To rotate, add the new key and retire the old.\n"
       "A key's owner and roles never change.\n"
       "Example: writgate key add agent.jwk --agent support-agent",
       run_key_add},
      {"key list", "List every registered key", {}, "", run_key_list},
      {"key retire",
       "Stop new requests from a key, and leave its waiting ones valid",
       {{"KID", "", "The key's id", Parameter::required}},
       "",
       [](Call& call) { return end_keys(call, writgate_gate_key_retire); }},
      {"key revoke",
       "Stop a key at once, with its waiting requests and its approvals",
       {{"KID", "", "The key's id"}, {"--agent", "NAME", "Every key of this agent"}},
       "It holds from the next request, in every process, and cannot be undone.",
       [](Call& call) { return end_keys(call, writgate_gate_key_revoke); }},
      {"receipt verify",
       "Check the receipt on standard input, with no gate",
       {public_file, {"--result", "JSON", "Also check that it is for this result (or @FILE)"}},
       "Example: writgate receipt verify payments.jwk < receipt.jws",
       run_receipt_verify},
  };
}

}  // namespace writgate::cli
