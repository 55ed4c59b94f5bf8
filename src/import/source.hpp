#pragma once

#include <functional>
#include <set>

#include "../serve/tree.hpp"

// What an OpenAPI file or an MCP server offers, in the terms of a policy.
namespace writgate::importer {

using serve::Tree;

struct Operation {
  std::string name;
  std::string description;
  bool is_read = false;
  bool overwrites = false;  // it sets a value, so the same call after another is no retry
  std::string resource;
  std::vector<std::string> resource_args;
  Tree args;             // a schema
  Tree call;             // for its route
  std::string problem;   // why it cannot be served, if so
  bool is_open = false;  // somewhere it takes any value, or any member
};

struct Source {
  std::vector<Operation> operations;
  std::string url;                 // where an API says that it is
  std::vector<std::string> notes;  // for a person to decide
};

// Says whether the operation of this name was chosen.
using Choice = std::function<bool(const std::string& name)>;

// Swagger 2.0, or OpenAPI 3. Throws serve::Mistake.
Source read_openapi(const Tree& document, const std::string& upstream, const Choice& is_chosen);
Source read_tools(const std::vector<Tree>& tools, const std::string& upstream,
                  const Choice& is_chosen);

// Letters, digits, "_" and "-", which every model's API takes. It differs from those `taken`.
std::string fresh_name(std::string_view words, std::set<std::string>& taken);
// One line of at most `limit` bytes, with nothing invisible and no braces.
std::string plain_words(std::string_view text, std::size_t limit);

}  // namespace writgate::importer
