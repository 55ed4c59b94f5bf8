#include <cstdio>

#include "../serve/serve.hpp"
#include "verb.hpp"

namespace writgate::cli {
namespace {

std::optional<serve::LocalClient> local_client(const Call& call) {
  if (!call.has("--stdio")) {
    for (const std::string name : {"--agent", "--user", "--roles", "--tenant"}) {
      if (call.has(name))
        wrong_call(name + " goes with --stdio; over HTTP, a token says who calls");
    }
    if (call.has("--writ")) {
      wrong_call("--writ goes with --stdio; over HTTP, a client sends the header Writgate-Writ");
    }
    return std::nullopt;
  }
  if (call.text("--agent").empty() || call.text("--user").empty()) {
    wrong_call("--stdio needs --agent NAME and --user ID");
  }
  serve::LocalClient client{call.text("--agent"), {call.text("--user"), {}}};
  if (call.has("--tenant")) client.user.tenant = call.text("--tenant");
  if (call.has("--writ")) client.writ = call.text("--writ");
  Doc listed;
  call.add_list(listed, "--roles");
  for (const Node& role : listed["roles"]) client.user.roles.emplace_back(role.text());
  return client;
}

int run_serve(Call& call) {
  const serve::Options options{call.text("SETTINGS"), call.text("--gate"), local_client(call),
                               call.has("--check")};
  serve::run(options, [&](const std::string& address, const std::string& url) {
    if (options.stdio) return;  // standard output is the client's
    call.print(Doc().set("/listen", address).set("/url", url), [&] {
      if (url.empty()) return fmt::print("Sending notices. Ctrl-C stops it.\n");
      fmt::print("Serving {} (listening on {}). Ctrl-C stops it.\n", url, address);
    });
    std::fflush(stdout);
  });
  if (!options.only_check) return kYes;
  return call.print(Doc().set_json("/ok", "true"),
                    [&] { fmt::print("{} loads, and fits the gate.\n", options.settings); });
}

}  // namespace

Verbs serve_verbs() {
  return {
      {"serve",
       "Put the gate in front of REST APIs and MCP servers",
       {{"SETTINGS", "", "The YAML file of upstreams, routes, users and notices",
         Parameter::required},
        {"--check", "", "Check the settings against the gate, and serve nothing"},
        {"--stdio", "", "Serve one MCP client on standard input and output"},
        {"--agent", "NAME", "With --stdio: the agent that the client is"},
        {"--user", "ID", "With --stdio: the user whom it acts for"},
        {"--roles", "A,B", "With --stdio: that user's roles"},
        {"--tenant", "NAME", "With --stdio: that user's tenant"},
        {"--writ", "FILE", "With --stdio: a writ that binds every call"}},
       "A \"gate\" in the settings comes before --gate. `writgate policy import` writes settings.\n"
       "Example: writgate serve serve.yaml",
       run_serve},
  };
}

}  // namespace writgate::cli
