#include "worker.hpp"

#include <fmt/format.h>

#include "../http/stop.hpp"

namespace writgate::serve {
namespace {

using namespace std::chrono_literals;

constexpr int kMaxAtOneUpstream = 16;
constexpr auto kLongestPause = 60s;

}  // namespace

void Worker::start_due() {
  std::map<std::string, int> busy;
  for (auto& [request, attempts] : attempts_) {
    attempts.is_listed = false;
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
    return !entry.second.is_listed && !entry.second.running.valid();
  });
}

void Worker::consider(const Node& card, std::map<std::string, int>& busy) {
  const auto route = host_.settings().routes.find(card["capability"].text());
  if (route == host_.settings().routes.end() || !takes_(card)) return;
  const std::string request = text_of(card["request"]);
  Attempts& attempts = attempts_[request];
  attempts.is_listed = true;
  attempts.upstream = route->second.call.upstream;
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
