#pragma once

#include <mutex>
#include <unordered_map>

#include "jwt.hpp"

namespace writgate::serve {

// Checks users' tokens against their issuer's current keys. Any number of threads may use it.
class Issuer {
 public:
  // Reads the keys at once if they are in a file, and throws if it cannot.
  explicit Issuer(const UserSettings& settings);

  // Throws BadToken, or NothingRan while there are no keys to trust.
  std::shared_ptr<const Bearer> check(std::string_view token);
  // Reads the keys again if that is due, and says whether there are any to trust.
  bool keep_fresh();

  // The user as their latest token here has them, while that lasts.
  std::optional<User> recent_user(const User& named);

 private:
  using Keys = std::shared_ptr<const std::vector<IssuerKey>>;

  Keys keys();
  void refresh(http::Clock::duration unless_within);
  [[nodiscard]] std::string fetch_key_set() const;
  void remember(const std::string& token, const std::shared_ptr<const Bearer>& bearer,
                const Keys& signers);

  const UserSettings& settings_;
  std::timed_mutex fetching_;
  std::optional<http::Clock::time_point> tried_;
  std::string key_set_;

  std::mutex mutex_;
  Keys keys_;
  http::Clock::time_point fetched_;
  // Both are emptied when the keys change.
  std::unordered_map<std::string, std::shared_ptr<const Bearer>> by_token_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<const Bearer>> by_user_;
};

}  // namespace writgate::serve
