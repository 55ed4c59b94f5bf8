#pragma once

#include <functional>
#include <future>

#include "host.hpp"
#include "user.hpp"

namespace writgate::serve {

// Carries out the requests that are ready and have a route. Several may share a gate.
class Worker {
 public:
  // Says whether a listed request is this process's to take now. It does not block.
  using Filter = std::function<bool(const Node& card)>;
  // Gives a user's current roles, or nothing if they are not known: the request then goes on
  // waiting.
  using Directory = std::function<std::optional<User>(const User& named)>;

  Worker(Host& host, Filter takes, Directory directory)
      : host_(host), takes_(std::move(takes)), directory_(std::move(directory)) {}

  // Starts those that are due, each in a thread. Destroying the worker waits for them.
  void start_due();

 private:
  struct Attempts {
    std::string upstream;
    http::Clock::time_point due;
    std::chrono::seconds pause{1};  // doubles while the request stays ready
    std::chrono::seconds rest{0};   // grows each time that it falls in doubt
    std::future<void> running;
    bool is_listed = false;
    bool was_listed = false;  // in the pass before
  };

  void consider(const Node& card, std::map<std::string, int>& busy);
  void attempt(const std::string& request, const std::optional<User>& named);

  Host& host_;
  Filter takes_;
  Directory directory_;
  std::map<std::string, Attempts> attempts_;  // by request
};

// Asks the settings' `users.lookup`. A user that it does not find has no roles.
std::optional<User> look_up_user(Host& host, const UserSettings& settings, const User& named);

}  // namespace writgate::serve
