#include "issuer.hpp"

#include <fmt/format.h>

#include "../http/client.hpp"
#include "host.hpp"

namespace writgate::serve {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxKeySetSize = std::size_t{1} << 20;
constexpr std::size_t kMaxRemembered = 10'000;
constexpr auto kFetchTime = 5s;
constexpr auto kLeastBetweenFetches = 1s;  // however many strange tokens arrive
constexpr auto kKeysAreFresh = 60s;
constexpr auto kKeysAreTrusted = 1h;  // while the issuer cannot be asked

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

http::Response get(const http::Url& url, const std::string& authorities) {
  http::Exchange exchange =
      http::Client(url, authorities, kMaxKeySetSize)
          .send({"GET", url.target, {{"Accept", "application/json"}, {"User-Agent", "writgate"}}},
                http::Clock::now() + kFetchTime);
  if (exchange.end != http::Exchange::answered) throw std::runtime_error(exchange.problem);
  return std::move(exchange.response);
}

// By OpenID Connect Discovery, or else RFC 8414.
http::Url find_key_set(const UserSettings& settings) {
  http::Url url = http::Url::parse(settings.issuer).value_or(http::Url());
  const std::string path = url.target.substr(0, url.target.find_last_not_of('/') + 1);
  for (const std::string& target : {path + "/.well-known/openid-configuration",
                                    "/.well-known/oauth-authorization-server" + path}) {
    url.target = target;
    const http::Response response = get(url, settings.authorities);
    const auto metadata = parse_json(response.body);
    if (response.status != 200 || !metadata) continue;
    if ((*metadata)["issuer"].text() != settings.issuer) {
      throw std::runtime_error(
          fmt::format("its metadata is of the issuer {}", (*metadata)["issuer"].inert()));
    }
    const auto keys = http::Url::parse((*metadata)["jwks_uri"].text());
    if (!keys || !(keys->tls || (keys->is_private() && !url.tls))) {
      throw std::runtime_error("its jwks_uri is not an https URL");
    }
    return *keys;
  }
  throw std::runtime_error("it publishes no metadata");
}

}  // namespace

Issuer::Issuer(const UserSettings& settings) : settings_(settings) {
  if (!settings.keys_file.empty() && !keep_fresh()) {
    throw Error(WRITGATE_INVALID, fmt::format("{} gives no keys", inert_text(settings.keys_file)));
  }
}

std::string Issuer::fetch_key_set() const {
  if (!settings_.keys_file.empty()) return read_file(settings_.keys_file, kMaxKeySetSize);
  http::Response response = get(settings_.keys_url ? *settings_.keys_url : find_key_set(settings_),
                                settings_.authorities);
  if (response.status != 200) {
    throw std::runtime_error(fmt::format("it answered HTTP {}", response.status));
  }
  return std::move(response.body);
}

void Issuer::refresh(http::Clock::duration unless_within) {
  const std::unique_lock fetching(fetching_, 2s);
  if (!fetching || (tried_ && http::Clock::now() < *tried_ + unless_within)) return;
  try {
    std::string text = fetch_key_set();
    Keys changed;
    if (text != key_set_) changed = std::make_shared<std::vector<IssuerKey>>(read_key_set(text));
    if (changed && changed->empty()) {
      report(fmt::format("{} has no key for RS256, ES256 or EdDSA", settings_.issuer));
    }
    key_set_ = std::move(text);
    const std::lock_guard lock(mutex_);
    fetched_ = http::Clock::now();
    if (changed) {
      keys_ = changed;
      by_token_.clear();
      by_user_.clear();
    }
  } catch (const std::exception& problem) {
    report(fmt::format("cannot read the keys of {}: {}", settings_.issuer, problem.what()));
  }
  tried_ = http::Clock::now();
}

Issuer::Keys Issuer::keys() {
  const std::lock_guard lock(mutex_);
  return http::Clock::now() < fetched_ + kKeysAreTrusted ? keys_ : nullptr;
}

bool Issuer::keep_fresh() {
  refresh(!settings_.keys_file.empty() ? 0s : keys() ? kKeysAreFresh : kFetchTime);
  const Keys known = keys();
  return known && !known->empty();
}

std::shared_ptr<const Bearer> Issuer::check(std::string_view token) {
  const std::string whole(token);
  Keys signers = keys();
  if (signers) {
    const std::lock_guard lock(mutex_);
    const auto known = by_token_.find(whole);
    if (known != by_token_.end() && seconds_now() < known->second->expires) return known->second;
  }
  const Jwt jwt(token);
  if (!signers || !jwt.is_signed_by(*signers)) {
    refresh(settings_.keys_file.empty() ? kLeastBetweenFetches : 0s);  // it may have a new key
    const Keys fresh = keys();
    if (!fresh) throw NothingRan("The issuer's keys cannot be read, so no token can be checked.");
    if (fresh == signers || !jwt.is_signed_by(*fresh)) {
      throw BadToken("The token is not signed by a key of the issuer.");
    }
    signers = fresh;
  }
  auto bearer = std::make_shared<const Bearer>(jwt.bearer(settings_, seconds_now()));
  remember(whole, bearer, signers);
  return bearer;
}

void Issuer::remember(const std::string& token, const std::shared_ptr<const Bearer>& bearer,
                      const Keys& signers) {
  const std::lock_guard lock(mutex_);
  if (signers != keys_) return;
  if (by_token_.size() >= kMaxRemembered) {
    by_token_.clear();
    const double now = seconds_now();
    std::erase_if(by_user_, [&](const auto& entry) { return entry.second->expires <= now; });
    if (by_user_.size() >= 10 * kMaxRemembered) by_user_.clear();
  }
  by_token_[token] = bearer;
  auto& latest = by_user_[{bearer->user.tenant.value_or(""), bearer->user.id}];
  if (!latest || latest->issued <= bearer->issued) latest = bearer;
}

std::optional<User> Issuer::recent_user(const User& named) {
  if (!keys()) return std::nullopt;
  const std::lock_guard lock(mutex_);
  const auto found = by_user_.find({named.tenant.value_or(""), named.id});
  if (found == by_user_.end() || found->second->expires <= seconds_now()) return std::nullopt;
  return found->second->user;
}

}  // namespace writgate::serve
