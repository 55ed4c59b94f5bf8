#include "http.hpp"

#include <fmt/format.h>

#include <writgate/writgate.hpp>

#include "../http/server.hpp"

namespace writgate::console {
namespace {

constexpr std::size_t kMaxPathSize = 256;

constexpr const char* kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

int screen(const http::Request& request) {
  if (request.method != "GET" && request.method != "HEAD" && request.method != "POST") return 405;
  if (request.path().size() > kMaxPathSize) return 414;
  if (request.method != "POST") return 0;
  if (!request.headers.contains("content-length")) return 411;
  return http::media_type(request.headers) == "application/json" ? 0 : 415;
}

HttpRequest translate(const http::Request& request) {
  const http::Fields query = http::query_of(request.target);
  return {.is_post = request.method == "POST",
          .path = http::percent_decoded(request.path()),
          .query = {query.begin(), query.end()},
          .headers = {request.headers.begin(), request.headers.end()},
          .body = request.body};
}

http::Response translate(HttpResponse reply) {
  reply.headers["Content-Type"] = reply.type;
  return {reply.status, {reply.headers.begin(), reply.headers.end()}, std::move(reply.body)};
}

}  // namespace

std::string query_string(const Fields& query) {
  std::string text;
  for (const auto& [name, value] : query) {
    text += (text.empty() ? "" : "&") + name + "=" + http::percent_encoded(value);
  }
  return text;
}

HttpServer::HttpServer(const std::string& host, int port) {
  try {
    server_ = std::make_unique<http::Server>(http::Address{host, static_cast<std::uint16_t>(port)});
  } catch (const http::NetworkError& error) {
    throw Error(WRITGATE_INVALID,
                fmt::format("cannot listen on {}:{}: {}", host, port, error.what()));
  }
}

HttpServer::~HttpServer() = default;

int HttpServer::port() const { return server_->port(); }

void HttpServer::run(const std::function<HttpResponse(const HttpRequest&)>& answer) {
  server_->run(
      {.answer =
           [&](const http::Request& request) { return translate(answer(translate(request))); },
       .screen = screen,
       .headers = {{"Cache-Control", "no-store"},
                   {"Content-Security-Policy", kContentPolicy},
                   {"Cross-Origin-Opener-Policy", "same-origin"},
                   {"Cross-Origin-Resource-Policy", "same-origin"},
                   {"Referrer-Policy", "same-origin"},
                   {"X-Content-Type-Options", "nosniff"}}});
}

}  // namespace writgate::console
