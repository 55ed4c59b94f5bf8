#include <unistd.h>

#include <filesystem>

#include "show.hpp"
#include "verb.hpp"

namespace writgate::cli {
namespace {

// Sends what `print` writes to standard error, if `diverted`.
void on_stderr_if(bool diverted, const std::function<void()>& print) {
  if (!diverted) return print();
  const int output = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  print();
  std::fflush(stdout);
  dup2(output, STDOUT_FILENO);
  close(output);
}

std::string shown_terms(const Node& key) {
  return fmt::format("the {} {}{}{}", shown(key["role"]), shown(key["name"]),
                     key["roles"].exists() ? ", with the roles " + shown_list(key["roles"]) : "",
                     key["tenant"].exists() ? ", of the tenant " + shown(key["tenant"]) : "");
}

std::string summary_of_change(const Node& terms) {
  if (const Node policy = terms["policy"]; policy.exists()) {
    return fmt::format("{} {}{}{}", policy["rollback"].is_true() ? "roll back to" : "activate",
                       shown(policy["policy"]),
                       policy["reset_counts"].is_true() ? ", with --reset-counts" : "",
                       policy["rename_resources"].is_true() ? ", with --rename-resources" : "");
  }
  if (const Node key = terms["key"]; key.exists()) {
    return fmt::format("add the key {} for {}", shown(key["key"]), shown_terms(key));
  }
  if (const Node invitation = terms["invitation"]; invitation.exists()) {
    return fmt::format("invite {}, at {}", shown_terms(invitation["person"]),
                       shown(invitation["origin"]));
  }
  return fmt::format("set the owners, of whom {} of {} must sign", shown(terms["owners"]["quorum"]),
                     terms["owners"]["owners"].size());
}

void print_owner_keys(const Node& owners) {
  for (const Node& owner : owners["owners"]) {
    print_field("owner",
                fmt::format("{}, with the key {}", shown(owner["name"]), shown(owner["kid"])));
  }
}

void print_change(const Node& change) {
  const Node terms = change["terms"];
  fmt::print("{}: {}\n", shown(change["change"]), summary_of_change(terms));
  print_field("gate", shown(terms["gate"]));
  print_field("proposed", shown_time(terms["proposed"]) +
                              (change["by"].exists() ? " by " + shown_operator(change["by"]) : ""));
  print_field("signed by", shown_list(change["signed_by"]));
  print_field("needs", change["needs"].exists() ? shown(change["needs"]) + " more" : "");
  print_field("stale", shown(change["stale"]));
  print_field("in place of", shown(change["previous"]));
  print_owner_keys(change["owners"]);
  for (const Node& key : terms["owners"]["keys"]) {
    print_field("takes over", fmt::format("{}, of {}", shown(key["key"]), shown_terms(key)));
  }
  for (const Node& line : change["changes"]) fmt::print("  {}\n", shown(line));
  print_verdict(change);
}

int print_owners(const Call& call, const Doc& owners) {
  return call.print(owners, [&] {
    if (owners["change"].exists()) return print_proposal(owners);
    if (!owners["quorum"].exists()) {
      return fmt::print("This gate has no owners, so any one operator can loosen it\n");
    }
    fmt::print("A change takes {} of these {}\n", shown(owners["quorum"]), owners["owners"].size());
    print_owner_keys(owners);
  });
}

int run_owners_set(Call& call) {
  Doc options = call.options({}, {"--quorum"});
  options.set_json("/owners", "[]");
  for (const std::string& word : call.all("PUBLIC_FILE")) {
    const std::size_t equals = word.find('=');
    const bool is_named = equals != std::string::npos && word.find('/') > equals;
    const std::string file = is_named ? word.substr(equals + 1) : word;
    Doc owner;
    owner.set("/name",
              is_named ? word.substr(0, equals) : std::filesystem::path(file).stem().string());
    options.set_json("/owners/-", owner.set("/key", read_text(file)).json());
  }
  return print_owners(call, call.gate().call(writgate_gate_owners_set, options));
}

int run_change_list(Call& call) {
  const Doc list = call.gate().call(writgate_gate_change_list);
  return call.print(list, [&] {
    if (list["changes"].size() == 0) return fmt::print("No change waits for the owners\n");
    std::vector<std::vector<std::string>> rows{{"ID", "PROPOSED", "SIGNED BY", "NEEDS", "CHANGE"}};
    for (const Node& change : list["changes"]) {
      rows.push_back({shown(change["change"]), shown_time(change["proposed"]),
                      shown_list(change["signed_by"]),
                      change["stale"].exists() ? "stale" : shown(change["needs"]),
                      summary_of_change(change["terms"])});
    }
    print_table(rows);
  });
}

Doc id_option(const Call& call) {
  if (!call.has("ID")) wrong_call("name the change by its id; see `writgate change list`");
  return std::move(Doc().set("/change", call.text("ID")));
}

Doc find_change(Call& call) {
  if (!call.has("--file")) return call.gate().call(writgate_gate_change_show, id_option(call));
  const std::string text = read_text(call.text("--file"));
  Doc change = Doc::from(writgate_change_read, text.data(), text.size());
  if (call.has("ID") && change["change"].text() != call.text("ID")) {
    wrong_call("that file holds another change, " + shown(change["change"]));
  }
  return change;
}

int run_change_show(Call& call) {
  const Doc change = find_change(call);
  return call.print(change, [&] { print_change(change); });
}

int run_change_sign(Call& call) {
  if (call.has("--key") == call.has("--signature")) wrong_call("give either --key or --signature");
  Doc signature;
  if (call.has("--signature")) {
    signature = id_option(call);
    signature.set("/signature", read_text(call.text("--signature")));
  } else {
    const Doc change = find_change(call);
    // With --file, standard output is the signature.
    if (!call.has("--json")) on_stderr_if(call.has("--file"), [&] { print_change(change); });
    if (!call.confirm("Sign it?")) return kNo;
    const std::string_view json = change.json();
    signature = Doc::from(writgate_key_sign_change, call.key()->get(), json.data(), json.size());
    if (call.has("--file")) {
      return call.print(signature, [&] { fmt::print("{}\n", signature["signature"].text()); });
    }
  }
  const Doc change = call.gate().call(writgate_gate_change_sign, signature);
  return call.print(change, [&] {
    fmt::print("Signed by {}. {}\n", shown_list(change["signed_by"]),
               !change["applied"].is_true() ? "It needs " + shown(change["needs"]) + " more."
               : change["kind"].text() == "invitation" ? "Its link works now."
                                                       : "It has taken effect.");
  });
}

int run_change_drop(Call& call) {
  const Doc change = call.gate().call(writgate_gate_change_drop, id_option(call));
  return call.print(change, [&] { fmt::print("Dropped {}\n", shown(change["change"])); });
}

}  // namespace

Verbs owner_verbs() {
  const Parameter id{"ID", "", "The change's id"};
  const Parameter file{"--file", "FILE", "With no gate: what `change show ID --json` printed"};
  return {
      {"owners set",
       "Say whose signatures it takes to widen the gate",
       {{"PUBLIC_FILE", "", "Each owner's public key. They are named by the file, or by NAME=FILE",
         Parameter::many},
        {"--quorum", "N", "How many of them must sign", Parameter::required}},
       "The first owners take effect at once. After that, changing them takes their quorum.\n"
       "Example: writgate owners set --quorum 2 ann.jwk bo.jwk cy.jwk",
       run_owners_set},
      {"owners list",
       "List the owners",
       {},
       "With --json it prints the file that hosts and auditors hold.",
       [](Call& call) { return print_owners(call, call.gate().call(writgate_gate_owners_list)); }},
      {"change list", "List the changes that wait for the owners", {}, "", run_change_list},
      {"change show", "Show a change, and for a policy its diff", {id, file}, "", run_change_show},
      {"change sign",
       "Sign a change as an owner. With a quorum it takes effect",
       {id,
        {"--key", "KEY", "The owner's key: a PEM file or a pkcs11: URI"},
        file,
        {"--signature", "FILE", "Hand in a signature that was made with --file"},
        {"--yes", "", "Do not ask first"}},
       "Example, on an owner's own machine:\n"
       "  writgate change sign --file change.json --key ann.pem > ann.sig",
       run_change_sign},
      {"change drop", "Withdraw a change that waits", {id}, "", run_change_drop},
  };
}

}  // namespace writgate::cli
