#pragma once

#include "agent.hpp"

// The server's side of MCP, for either transport. It keeps nothing between messages.
namespace writgate::serve::mcp {

struct Incoming {
  std::string_view message;
  const User& user;
  std::string_view client;
  const http::Fields* headers = nullptr;  // over HTTP
  std::string_view session;               // what an older client's `initialize` was given
  const Writ* writ = nullptr;             // of a whole run over stdio
};

struct Response {
  int status = 200;     // for HTTP
  std::string message;  // empty for a notification
  std::string session;  // after `initialize`. It holds the client's abilities, and no authority.
};

Response answer(Host& host, Agent& agent, const Incoming& incoming);

// What to tell an agent of a malfunction. The cause, which may name files, goes to the operator.
NothingRan for_the_agent(const std::exception& problem);

}  // namespace writgate::serve::mcp
