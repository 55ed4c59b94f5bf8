#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "../http/message.hpp"
#include "tree.hpp"

// How a request's arguments become a call to an upstream.
namespace writgate::serve {

// Arguments that could not reach the upstream as one value each. The message is for the model.
class Unsendable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Text with {argument}, {user.id} or {user.tenant} in it.
struct Template {
  struct Part {
    bool is_name;
    std::string text;
  };
  // Empty if the braces do not pair up.
  static std::optional<Template> parse(std::string_view text);

  std::vector<Part> parts;
};

// One call of a route: a REST endpoint, or an MCP tool.
struct Target {
  [[nodiscard]] bool is_tool() const { return !tool.empty(); }
  // The arguments that it names.
  [[nodiscard]] std::vector<std::string> names() const;

  std::string upstream;
  Place place;
  std::vector<Tree> args;    // more arguments; text among them is a template
  bool passes_args = false;  // whether it gets those that it does not name
  std::string tool;
  bool errors_change_nothing = false;

  std::string method;
  std::vector<Template> segments;
  std::vector<std::pair<std::string, Template>> fixed_query;  // written after the path
  std::vector<std::string> query;                             // arguments, beside a body
  std::map<std::string, Template> headers;
  bool form = false;
  std::string body_arg;  // the argument that is the whole body
  bool encoded_slashes = false;
};

struct Outgoing {
  http::Request http;  // for a REST endpoint
  std::string tool;    // or for a tool, with its arguments as JSON
  std::string arguments;
  bool errors_change_nothing = false;
};

// `request` has "args" and perhaps "user". Throws Unsendable.
Outgoing build_call(const Target& target, const Node& request);

}  // namespace writgate::serve
