#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

namespace writgate::http {
class Server;
}

// All that the console needs of HTTP.
namespace writgate::console {

using Fields = std::map<std::string, std::string>;

inline std::string field(const Fields& fields, const std::string& name) {
  const auto found = fields.find(name);
  return found != fields.end() ? found->second : "";
}

struct HttpRequest {
  bool is_post = false;
  std::string path;
  Fields query;
  Fields headers;  // by their names in lower case
  std::string body;
};

struct HttpResponse {
  int status = 200;
  std::string type;
  std::string body;
  Fields headers;
};

// A "name=value" list with "&" between, for a link.
std::string query_string(const Fields& query);

// Takes GET, HEAD and POST, each within a bound on its size and time, and one a connection.
class HttpServer {
 public:
  HttpServer(const std::string& host, int port);
  ~HttpServer();
  [[nodiscard]] int port() const;
  // Calls `answer` in many threads, until SIGINT or SIGTERM.
  void run(const std::function<HttpResponse(const HttpRequest&)>& answer);

 private:
  std::unique_ptr<http::Server> server_;
};

}  // namespace writgate::console
