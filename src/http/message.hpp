#pragma once

#include <chrono>
#include <map>
#include <string>
#include <string_view>

// HTTP/1.1 for the console and for `serve`. Boost.Beast parses it, and OpenSSL is its TLS.
namespace writgate::http {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

// In a message that was received, headers have their names in lower case, and one that came
// several times has its values joined, so that it equals none of them.
using Fields = std::map<std::string, std::string, std::less<>>;

inline std::string_view field(const Fields& fields, std::string_view name) {
  const auto found = fields.find(name);
  return found != fields.end() ? std::string_view(found->second) : "";
}

struct Request {
  std::string method;
  std::string target;  // the path and the query, still percent-encoded
  Fields headers;
  std::string body;

  [[nodiscard]] std::string_view path() const {
    return std::string_view(target).substr(0, target.find('?'));
  }
};

struct Response {
  int status = 200;
  Fields headers;
  std::string body;
};

std::string lower_case(std::string_view text);
// A Content-Type in lower case, without its parameters.
std::string media_type(const Fields& headers);

bool is_header_name(std::string_view text);
// Whether every receiver reads it back as it is: printable ASCII, with no space at either end.
bool is_header_value(std::string_view text);

// A message's bytes. They throw std::invalid_argument if a part could be read as two.
std::string serialize(const Request& request);
std::string serialize(const Response& response, bool with_body);

}  // namespace writgate::http
