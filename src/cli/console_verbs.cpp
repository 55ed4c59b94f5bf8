#include <cstdio>

#include "../console/console.hpp"
#include "show.hpp"
#include "verb.hpp"

namespace writgate::cli {
namespace {

int run_console(Call& call) {
  console::serve(call.gate(), {call.text("--listen"), call.text("--origin")},
                 [&](const std::string& origin, const std::string& address) {
                   call.print(Doc().set("/listen", address).set("/origin", origin), [&] {
                     fmt::print("The console is at {} (listening on {}). Ctrl-C stops it.\n",
                                origin, address);
                   });
                   std::fflush(stdout);
                 });
  return kYes;
}

int run_key_invite(Call& call) {
  Doc options = call.options({"NAME", "--origin", "--expires", "--tenant"});
  call.add_list(options, "--roles");
  if (!call.has("--origin"))
    options.set("/origin", console::loopback_origin(console::kDefaultPort));
  const Doc invitation = call.gate().call(writgate_gate_passkey_invite, options);
  return call.print(invitation, [&] {
    fmt::print(stderr, "Give this link to {} alone. It works once, until {}.\n",
               shown(options["name"]), shown_time(invitation["expires"]));
    fmt::print("{}\n", shown(invitation["link"]));
    if (invitation["change"].exists()) print_proposal(invitation);
  });
}

}  // namespace

Verbs console_verbs() {
  return {
      {"console",
       "Serve the web pages where people approve and audit",
       {{"--listen", "HOST:PORT", "Default: 127.0.0.1:7420. Port 0 takes any free one"},
        {"--origin", "URL", "The https address of the TLS proxy in front, if there is one"}},
       "People sign in with a passkey; `writgate key invite` enrols one.",
       run_console},
      {"key invite",
       "Print a one-time link with which a person enrols a passkey",
       {{"NAME", "", "The person's user id at the host", Parameter::required},
        {"--roles", "A,B", "Their approval roles. The role auditor reads everything",
         Parameter::required},
        {"--tenant", "NAME", "The tenant whose requests they see, or '*' for all"},
        {"--origin", "URL", "The console's address (default: http://localhost:7420)"},
        {"--expires", "DURATION",
         "How long the link lasts: 1h by default (1d with owners), 7d at most"}},
       "It cancels that person's earlier link.\n"
       "Example: writgate key invite u-7 --roles supervisor",
       run_key_invite},
  };
}

}  // namespace writgate::cli
