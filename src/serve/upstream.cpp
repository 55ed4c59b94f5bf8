#include "upstream.hpp"

#include <fmt/format.h>

#include "../http/client.hpp"
#include "bytes.hpp"
#include "text.hpp"

namespace writgate::serve {
namespace {

class RestUpstream final : public Upstream {
 public:
  RestUpstream(const UpstreamSettings& settings, const Secrets& secrets)
      : Upstream(settings, secrets),
        client_(settings.endpoint.url, settings.endpoint.authorities, kMaxAnswerSize),
        prefix_(settings.endpoint.url.target) {
    if (prefix_.ends_with('/')) prefix_.pop_back();
  }

 private:
  Reply send(const Outgoing& call, const CallContext& context, http::Deadline deadline) override {
    http::Request request = call.http;
    request.target.insert(0, prefix_);
    for (const auto& [name, value] : settings_.headers) request.headers[name] = value;
    request.headers.emplace("Accept", "application/json, */*;q=0.5");
    request.headers.emplace("User-Agent", "writgate");
    if (!context.idempotency_key.empty()) {
      request.headers["Idempotency-Key"] = context.idempotency_key;
    }
    if (!context.traceparent.empty()) request.headers["traceparent"] = context.traceparent;

    const http::Exchange exchange = client_.send(std::move(request), deadline);
    if (exchange.end == http::Exchange::not_sent) return not_reached(exchange.problem);
    if (exchange.end == http::Exchange::broken) return {.problem = exchange.problem};
    const int status = exchange.response.status;
    const std::string body = exchange.end == http::Exchange::too_large
                                 ? json_text("The answer was too large to keep.")
                                 : as_json(exchange.response);
    if (status / 100 == 2) return {Reply::done, body, exchange.problem};
    return {.end = end_for_status(status),
            .result = Members().json("status", std::to_string(status)).json("body", body).str(),
            .problem = fmt::format("it answered HTTP {}", status),
            .not_found = status == 404 || status == 410};
  }

  [[nodiscard]] std::string as_json(const http::Response& response) const {
    if (response.body.empty()) return "null";
    const std::string type = http::media_type(response.headers);
    const auto doc =
        type.ends_with("json") ? parse_foreign_json(response.body) : parse_json(response.body);
    if (doc) return std::string(doc->json());
    if (is_utf8(response.body)) return json_text(response.body);
    return Members()
        .text("content_type", type)
        .text("base64", to_base64(secrets_.hidden_in(response.body)))
        .str();
  }

  http::Client client_;
  std::string prefix_;
};

}  // namespace

Reply not_reached(std::string problem) {
  return {Reply::failed, Members().text("error", "The service could not be reached.").str(),
          std::move(problem)};
}

Reply Upstream::Turn::call(const Outgoing& call, const CallContext& context) {
  Reply reply;
  try {
    reply = upstream_->send(call, context, http::Clock::now() + upstream_->settings_.timeout);
  } catch (const std::exception& problem) {
    reply.problem = problem.what();
  }
  ++upstream_->ended_.at(reply.end);
  reply.problem = upstream_->secrets_.hidden_in(std::move(reply.problem));
  if (std::string hidden = upstream_->secrets_.hidden_in(reply.result); hidden != reply.result) {
    // A secret that stood as a number leaves no JSON behind.
    reply.result = parse_json(hidden) ? std::move(hidden) : json_text(hidden);
  }
  return reply;
}

std::optional<Upstream::Turn> Upstream::take_turn() {
  std::unique_lock lock(mutex_);
  const auto is_free = [&] { return calls_ < settings_.max_calls; };
  // Those who wait hold a connection each, so they are bounded too.
  if (!is_free() && waiting_ >= std::max(settings_.max_calls, 64)) return std::nullopt;
  ++waiting_;
  const bool got_one = freed_.wait_for(lock, std::chrono::seconds(1), is_free);
  --waiting_;
  if (!got_one) return std::nullopt;
  ++calls_;
  return Turn(*this);
}

void Upstream::release() {
  const std::lock_guard lock(mutex_);
  --calls_;
  freed_.notify_one();
}

std::unique_ptr<Upstream> make_rest_upstream(const UpstreamSettings& settings,
                                             const Secrets& secrets) {
  return std::make_unique<RestUpstream>(settings, secrets);
}

}  // namespace writgate::serve
