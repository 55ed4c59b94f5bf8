#include <fmt/format.h>
#include <fmt/ranges.h>

#include "../import/import.hpp"
#include "show.hpp"
#include "verb.hpp"

namespace writgate::cli {
namespace {

std::vector<std::string> comma_list(const Call& call, const std::string& name) {
  Doc listed;
  call.add_list(listed, name);
  std::vector<std::string> words;
  for (const Node& word : listed[name.substr(2)]) words.emplace_back(word.text());
  return words;
}

Doc describe_import(const importer::Summary& summary) {
  Doc answer = Doc::parse(R"({"reads": [], "writes": [], "skipped": {}, "to_decide": []})");
  for (const std::string& name : summary.reads) answer.set("/reads/-", name);
  for (const std::string& name : summary.writes) answer.set("/writes/-", name);
  for (const auto& [name, cause] : summary.skipped) answer.set("/skipped/" + name, cause);
  for (const std::string& point : summary.to_decide) answer.set("/to_decide/-", point);
  return answer;
}

int run_policy_import(Call& call) {
  importer::Options options{.source = call.all("SOURCE"),
                            .folder = call.text("--out"),
                            .name = call.text("--name"),
                            .only = comma_list(call, "--only"),
                            .url = call.text("--url"),
                            .token_variable = call.text("--token-env"),
                            .variables = comma_list(call, "--env")};
  if (options.source.empty()) {
    wrong_call("give an OpenAPI file, an MCP server's URL, or its command after --");
  }
  if (call.has("--agent")) options.agent = call.text("--agent");
  if (call.has("--roles")) options.roles = comma_list(call, "--roles");
  const importer::Summary summary = importer::import(options);
  const Doc answer = describe_import(summary);
  return call.print(answer, [&] {
    fmt::print("Made {}, with policy.yaml, serve.yaml, two keys and a gate.\n", options.folder);
    print_field("reads", shown_list(answer["reads"]));
    print_field("writes", shown_list(answer["writes"]));
    for (const auto& [name, cause] : summary.skipped) print_field("left out", name + ": " + cause);
    fmt::print("\nTo decide next:\n");
    for (const std::string& point : summary.to_decide) fmt::print("- {}\n", point);
    fmt::print(
        "\nAn MCP client runs:  writgate serve {0}/serve.yaml --stdio --agent {1} --user me "
        "--roles {2}\nTo approve a write:  writgate approve REQUEST --gate {0}/gate --key "
        "{0}/approver.pem\n",
        options.folder, options.agent, fmt::join(options.roles, ","));
  });
}

}  // namespace

Verbs import_verbs() {
  return {
      {"policy import",
       "Write a policy and its routes from an OpenAPI file or an MCP server",
       {{"SOURCE", "", "An OpenAPI file, an MCP server's URL, or after -- its command",
         Parameter::many},
        {"--out", "DIR", "A new folder, for the policy, the settings, two keys and a gate",
         Parameter::required},
        {"--only", "A,B", "The operations or tools to take; * matches any text (default: all)"},
        {"--name", "NAME", "The policy's name (default: the folder's)"},
        {"--url", "URL", "Where the API is, in place of what its file says"},
        {"--token-env", "NAME", "The variable that holds the upstream's bearer token"},
        {"--env", "A,B", "The variables that the command needs"},
        {"--agent", "NAME", "Default: assistant"},
        {"--roles", "A,B", "The roles of the users that it may act for (default: user)"}},
       "Reads are allowed, and every write waits for approval.\n"
       "Example: writgate policy import --out git -- mcp-server-git --repository /srv/repo",
       run_policy_import},
  };
}

}  // namespace writgate::cli
