#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "socket.hpp"

namespace writgate::http {

// What became of one request.
struct Exchange {
  enum End {
    answered,
    too_large,  // the response has its status and headers, and not its whole body
    not_sent,   // no byte of the request left this process
    broken,     // the server may have acted on it
  };

  End end = answered;
  Response response;
  std::string problem;  // for any end but `answered`
};

// Sends requests to one origin, from any number of threads. It follows no redirect, uses no proxy,
// and never sends a request twice.
class Client {
 public:
  // `authorities` is a PEM file to trust in place of the system's, or "". Throws NetworkError.
  Client(Url url, const std::string& authorities, std::size_t max_body);

  // `is_enough` sees the response as its body grows, and may end the reading of a stream.
  Exchange send(Request request, Deadline deadline,
                const std::function<bool(const Response&)>& is_enough = {});

  [[nodiscard]] const Url& url() const { return url_; }

 private:
  struct Idle {
    Socket socket;
    Clock::time_point since;
  };

  Socket connection(Deadline deadline);

  Url url_;
  std::optional<Trust> trust_;
  std::size_t max_body_;
  std::mutex mutex_;
  std::vector<Idle> idle_;  // the latest last
};

}  // namespace writgate::http
