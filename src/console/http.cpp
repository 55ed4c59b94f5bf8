#include "http.hpp"

#include <fmt/core.h>
#include <httplib.h>
#include <poll.h>

#include <csignal>
#include <writgate/writgate.hpp>

namespace writgate::console {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxHeadSize = std::size_t{32} << 10;
constexpr std::size_t kMaxBodySize = std::size_t{1} << 20;
constexpr std::size_t kMaxPathSize = 256;
constexpr auto kFirstByteTime = 2s;  // browsers open connections that they never use
constexpr auto kTransferTime = 10s;
constexpr std::size_t kThreads = 64;

constexpr const char* kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

// The library's own stream reads headers without end, and times each read and not the whole.
// Its releases differ in which of these methods they declare, so none is marked as an override.
// NOLINTBEGIN(modernize-use-override)
class BoundedStream final : public httplib::Stream {
 public:
  explicit BoundedStream(int socket) : socket_(socket) {}

  // Whether a request starts in good time.
  bool starts() {
    allow(kFirstByteTime);
    const bool started = wait_for(POLLIN);
    allow(kTransferTime);
    return started;
  }
  void expect_body() { allowance_ = kMaxBodySize; }

  // Closing over unread input would reset the connection, and lose the reply.
  void finish() {
    ::shutdown(socket_, SHUT_WR);
    allow(1s);
    while (fill()) unread_ = {};
    ::close(socket_);
  }

  ssize_t read(char* data, std::size_t size) {
    if (allowance_ == 0 || (unread_.empty() && !fill())) return -1;
    const std::size_t count = unread_.copy(data, std::min(size, allowance_));
    unread_.remove_prefix(count);
    allowance_ -= count;
    return static_cast<ssize_t>(count);
  }

  ssize_t write(const char* data, std::size_t size) {
    if (!std::exchange(replying_, true)) allow(kTransferTime);
    for (std::string_view rest(data, size); !rest.empty();) {
      if (!wait_for(POLLOUT)) return -1;
      const ssize_t sent = ::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (sent < 0) return -1;
      rest.remove_prefix(sent);
    }
    return static_cast<ssize_t>(size);
  }

  // `read` and `write` do their own waiting.
  [[nodiscard]] bool is_readable() const { return true; }
  [[nodiscard]] bool is_writable() const { return true; }
  [[nodiscard]] bool wait_readable() const { return true; }
  [[nodiscard]] bool wait_writable() const { return true; }
  [[nodiscard]] int socket() const { return socket_; }
  [[nodiscard]] time_t duration() const { return 0; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const {}

 private:
  using Timer = std::chrono::steady_clock;

  void allow(std::chrono::seconds time) { deadline_ = Timer::now() + time; }

  [[nodiscard]] bool wait_for(short event) const {
    const auto left = static_cast<int>((deadline_ - Timer::now()) / 1ms);
    pollfd waiting{socket_, event, 0};
    return left > 0 && ::poll(&waiting, 1, left) == 1;
  }

  bool fill() {
    const ssize_t count = wait_for(POLLIN) ? ::recv(socket_, block_.data(), block_.size(), 0) : 0;
    if (count > 0) unread_ = {block_.data(), static_cast<std::size_t>(count)};
    return count > 0;
  }

  int socket_;
  Timer::time_point deadline_;
  std::size_t allowance_ = kMaxHeadSize;
  bool replying_ = false;
  std::array<char, 16384> block_{};
  std::string_view unread_;
};
// NOLINTEND(modernize-use-override)

// Returns the status that refuses a request before its body is read, or 0.
int screen(const httplib::Request& request) {
  if (request.method != "GET" && request.method != "HEAD" && request.method != "POST") return 405;
  if (request.path.size() > kMaxPathSize) return 414;
  if (request.has_header("Content-Encoding")) return 415;
  if (request.method != "POST") return 0;
  if (!request.has_header("Content-Length") || request.has_header("Transfer-Encoding")) return 411;
  if (!request.get_header_value("Content-Type").starts_with("application/json")) return 415;
  const std::string length = request.get_header_value("Content-Length");
  return std::strtoull(length.c_str(), nullptr, 10) > kMaxBodySize ? 413 : 0;
}

HttpRequest translate(const httplib::Request& request) {
  HttpRequest plain{.is_post = request.method == "POST",
                    .path = request.path,
                    .query = {request.params.begin(), request.params.end()},
                    .body = request.body};
  for (const auto& [name, value] : request.headers) {
    std::string lower = name;
    for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    // A header that is given twice then matches no Host, Origin or token.
    const auto [place, fresh] = plain.headers.emplace(std::move(lower), value);
    if (!fresh) place->second += "; " + value;
  }
  return plain;
}

std::atomic<int> socket_to_stop = -1;

void stop_listening(int /*signal*/) { ::shutdown(socket_to_stop.exchange(-1), SHUT_RDWR); }

}  // namespace

std::string query_string(const Fields& query) {
  std::string text;
  for (const auto& [name, value] : query) {
    text += (text.empty() ? "" : "&") + name + "=";
    for (const unsigned char c : value) {
      text += std::isalnum(c) != 0 || c == '_' ? std::string(1, static_cast<char>(c))
                                               : fmt::format("%{:02X}", c);
    }
  }
  return text;
}

class HttpServer::Listener final : public httplib::Server {
 public:
  [[nodiscard]] int descriptor() const { return svr_sock_; }

 private:
  bool process_and_close_socket(int socket) override {
    BoundedStream stream(socket);
    try {
      if (stream.starts()) process(*this, stream);
    } catch (const std::exception&) {
      // The library parses some headers outside its own guard. This connection alone is lost.
    }
    stream.finish();
    return true;
  }

  // Later releases of the library also take the two addresses.
  template <typename Self>
  static void process(Self& self, BoundedStream& stream) {
    const std::function<void(httplib::Request&)> prepare = [&](httplib::Request& request) {
      stream.expect_body();
      // Ranges would multiply a reply, and its compressed size would tell of what it holds.
      request.ranges.clear();
      request.headers.erase("Accept-Encoding");
    };
    bool closed = false;
    if constexpr (requires { self.process_request(stream, true, closed, prepare); }) {
      self.process_request(stream, true, closed, prepare);
    } else {
      self.process_request(stream, "", 0, "", 0, true, closed, prepare);
    }
  }
};

HttpServer::HttpServer(const std::string& host, int port)
    : listener_(std::make_unique<Listener>()), port_(port) {
  // The library's default, SO_REUSEPORT, would let a second program share the port.
  listener_->set_socket_options([](int socket) {
    const int yes = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  listener_->set_tcp_nodelay(true);
  const std::string bare = host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
  errno = EADDRNOTAVAIL;
  if (port == 0) port_ = listener_->bind_to_any_port(bare);
  if (port == 0 ? port_ < 0 : !listener_->bind_to_port(bare, port)) {
    throw Error(WRITGATE_INVALID, fmt::format("cannot listen on {}:{}: {}", host, port,
                                              std::generic_category().message(errno)));
  }
  ::listen(listener_->descriptor(), SOMAXCONN);  // the library's backlog is 5
  socket_to_stop = listener_->descriptor();
  std::signal(SIGINT, stop_listening);
  std::signal(SIGTERM, stop_listening);
}

HttpServer::~HttpServer() = default;

void HttpServer::run(const std::function<HttpResponse(const HttpRequest&)>& answer) {
  listener_->new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  listener_->set_default_headers({{"Cache-Control", "no-store"},
                                  {"Content-Security-Policy", kContentPolicy},
                                  {"Cross-Origin-Opener-Policy", "same-origin"},
                                  {"Cross-Origin-Resource-Policy", "same-origin"},
                                  {"Referrer-Policy", "same-origin"},
                                  {"X-Content-Type-Options", "nosniff"}});
  const auto respond = [&](const httplib::Request& request, httplib::Response& response) {
    const HttpResponse reply = answer(translate(request));
    response.status = reply.status;
    response.set_content(reply.body, reply.type);
    for (const auto& [name, value] : reply.headers) response.set_header(name, value);
  };
  listener_->set_pre_routing_handler(
      [](const httplib::Request& request, httplib::Response& response) {
        const int refusal = screen(request);
        if (refusal == 0) return httplib::Server::HandlerResponse::Unhandled;
        response.status = refusal;
        return httplib::Server::HandlerResponse::Handled;
      });
  listener_->Get(".*", respond);
  listener_->Post(".*", respond);
  listener_->listen_after_bind();
  if (socket_to_stop.exchange(-1) != -1) {
    throw Error(WRITGATE_STORE, "the console can no longer accept connections");
  }
}

}  // namespace writgate::console
