#include "worker.hpp"

#include <fmt/format.h>

#include "../http/stop.hpp"

namespace writgate::serve {
namespace {

using namespace std::chrono_literals;

constexpr int kMaxAtOneUpstream = 16;
constexpr auto kLongestPause = 60s;
// Between attempts at a write in doubt. A person can resolve it only then.
constexpr std::chrono::seconds kLongestRest = 30min;

}  // namespace

void Worker::start_due() {
  std::map<std::string, int> busy;
  for (auto& [request, attempts] : attempts_) {
    attempts.was_listed = std::exchange(attempts.is_listed, false);
    if (!attempts.running.valid()) continue;
    if (attempts.running.wait_for(0s) != std::future_status::ready) {
      ++busy[attempts.upstream];
    } else {
      attempts.running.get();
      attempts.due = http::Clock::now() + attempts.pause;
      attempts.pause = std::min(2 * attempts.pause, kLongestPause);
    }
  }
  Doc options = Doc::parse(R"({"state": "ready", "executor": ""})");
  for (bool more = true; more && !http::is_stopping();) {
    const Doc page = host_.gate().call(writgate_gate_requests, options);
    for (const Node& card : page["requests"]) consider(card, busy);
    more = page["more"].is_true();
    options.set_json("/from", page["next"].json());
  }
  std::erase_if(attempts_, [](const auto& entry) {
    const Attempts& attempts = entry.second;
    return !attempts.is_listed && !attempts.running.valid() &&
           (attempts.rest == 0s || http::Clock::now() > attempts.due + 24h);
  });
}

void Worker::consider(const Node& card, std::map<std::string, int>& busy) {
  const auto route = host_.settings().routes.find(card["capability"].text());
  if (route == host_.settings().routes.end() || !takes_(card)) return;
  const std::string request = text_of(card["request"]);
  Attempts& attempts = attempts_[request];
  attempts.is_listed = true;
  attempts.upstream = route->second.call.upstream;
  if (!attempts.was_listed && card["state"].text() == "in_doubt") {
    attempts.due = http::Clock::now() + attempts.rest;
    attempts.rest = std::clamp<std::chrono::seconds>(4 * attempts.rest, 2s, kLongestRest);
  }
  if (attempts.running.valid() || http::Clock::now() < attempts.due ||
      busy[attempts.upstream] >= kMaxAtOneUpstream) {
    return;
  }
  std::optional<User> named;
  if (card["user"].exists()) named = named_in(card["user"]);
  ++busy[attempts.upstream];
  attempts.running = std::async(std::launch::async, &Worker::attempt, this, request, named);
}

void Worker::attempt(const std::string& request, const std::optional<User>& named) {
  try {
    const std::optional<User> user = named ? directory_(*named) : std::nullopt;
    if (named && !user) return;
    host_.resume(request, {.user = user ? &*user : nullptr});
  } catch (const std::exception& problem) {
    report(fmt::format("{} still waits: {}", request, problem.what()));
  }
}

std::optional<User> look_up_user(Host& host, const UserSettings& settings, const User& named) {
  if (!settings.lookup) return std::nullopt;
  Doc request;
  request.set_json("/args", "{}").set_json("/user", named.json());
  User user(named.id, {}, named.tenant);
  if (const auto found = host.fetch(*settings.lookup, request, "")) {
    const Doc answer = Doc::parse(*found);
    const Node roles = answer.at(settings.lookup_roles);
    if (!roles.exists()) {
      throw std::runtime_error("the lookup's answer has nothing at " + settings.lookup_roles);
    }
    user.roles = words_in(roles);
  }
  return user;
}

}  // namespace writgate::serve
