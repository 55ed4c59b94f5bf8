#include "client.hpp"

#include "parser.hpp"

namespace writgate::http {
namespace {

// A server that closes an idle connection just as a write is sent leaves that write in doubt. So a
// connection is used again only well within the shortest common idle time, which is 2 s.
constexpr std::chrono::seconds kReuseTime{1};

// Returns whether the connection can take another request.
bool read_response(Socket& socket, Response& response, std::size_t max_body, bool answers_head,
                   Deadline deadline, const std::function<bool(const Response&)>& is_enough) {
  std::string input;
  while (true) {
    response = {.status = 0};
    Parser parser(response, max_body, answers_head);
    while (!parser.read_head(input)) {
      if (!socket.receive(input, deadline)) throw NetworkError("the connection was closed");
    }
    if (response.status >= 100 && response.status < 200 && response.status != 101) continue;
    while (!parser.read_body(input)) {
      if (is_enough && is_enough(response)) return false;
      if (socket.receive(input, deadline)) continue;
      parser.end_of_input();
      return false;
    }
    return parser.keeps_alive() && input.empty() && response.status != 101;
  }
}

}  // namespace

Client::Client(Url url, const std::string& authorities, std::size_t max_body)
    : url_(std::move(url)), max_body_(max_body) {
  if (url_.tls) trust_.emplace(authorities);
}

Socket Client::connection(Deadline deadline) {
  while (true) {
    std::unique_lock lock(mutex_);
    const auto oldest = Clock::now() - kReuseTime;
    std::erase_if(idle_, [&](const Idle& idle) { return idle.since < oldest; });
    if (idle_.empty()) break;
    Socket socket = std::move(idle_.back().socket);
    idle_.pop_back();
    lock.unlock();
    if (socket.is_quiet()) return socket;
  }
  Socket socket = Socket::connect(url_.address, deadline);
  if (trust_) socket.start_tls(*trust_, url_.address, deadline);
  return socket;
}

Exchange Client::send(Request request, Deadline deadline,
                      const std::function<bool(const Response&)>& is_enough) {
  request.headers.emplace("Host", url_.authority());
  request.headers.emplace("Accept-Encoding", "identity");
  Exchange exchange{.end = Exchange::not_sent};
  try {
    const std::string bytes = serialize(request);
    Socket socket = connection(deadline);
    exchange.end = Exchange::broken;
    socket.send(bytes, deadline);
    if (read_response(socket, exchange.response, max_body_, request.method == "HEAD", deadline,
                      is_enough)) {
      const std::lock_guard lock(mutex_);
      idle_.push_back({std::move(socket), Clock::now()});
    }
    exchange.end = Exchange::answered;
  } catch (const BadMessage& problem) {
    if (problem.status() == 413) exchange.end = Exchange::too_large;
    exchange.problem = problem.what();
  } catch (const std::exception& problem) {
    exchange.problem = problem.what();
  }
  return exchange;
}

}  // namespace writgate::http
