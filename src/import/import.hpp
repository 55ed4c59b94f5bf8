#pragma once

#include <string>
#include <vector>

// `writgate policy import`: from an OpenAPI file or an MCP server to a gate that serves it.
namespace writgate::importer {

constexpr std::string_view kApproverRole = "approver";

struct Options {
  std::vector<std::string> source;  // an OpenAPI file, an MCP server's URL, or its command
  std::string folder;
  std::string name;
  std::vector<std::string> only;       // operations; "*" matches any text
  std::string url;                     // of a REST API
  std::string token_variable;          // holds a bearer token for the upstream
  std::vector<std::string> variables;  // to pass to a command
  std::string agent = "assistant";
  std::vector<std::string> roles{"user"};
};

struct Summary {
  std::vector<std::string> reads;
  std::vector<std::string> writes;
  std::vector<std::pair<std::string, std::string>> skipped;  // each with the cause
  std::vector<std::string> to_decide;
};

// Writes policy.yaml, serve.yaml, two keys and a gate in a new folder. Throws writgate::Error.
Summary import(const Options& options);

}  // namespace writgate::importer
