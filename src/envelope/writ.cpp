#include "envelope/writ.hpp"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "crypto/hash.hpp"

namespace wg::envelope {
namespace {

constexpr char kLinkSeparator = '~';
constexpr std::size_t kMaxLinkIdSize = 128;
constexpr Duration kDefaultWritLife = std::chrono::minutes(10);

// The chains in recent use. When the newer half is full, the older half is dropped.
class RecentWrits {
 public:
  std::shared_ptr<const Writ> find(std::string_view text) {
    const std::lock_guard lock(mutex_);
    if (const auto known = newer_.find(text); known != newer_.end()) return known->second;
    const auto known = older_.find(text);
    return known != older_.end() ? keep(known->second) : nullptr;
  }

  std::shared_ptr<const Writ> add(std::shared_ptr<const Writ> writ) {
    const std::lock_guard lock(mutex_);
    return keep(std::move(writ));
  }

 private:
  static constexpr std::size_t kHalfBytes = std::size_t{2} << 20;  // of their text

  std::shared_ptr<const Writ> keep(std::shared_ptr<const Writ> writ) {
    if ((bytes_ += writ->text.size()) > kHalfBytes) {
      older_ = std::exchange(newer_, {});
      bytes_ = writ->text.size();
    }
    const std::string_view text = writ->text;
    return newer_.emplace(text, std::move(writ)).first->second;
  }

  std::mutex mutex_;
  std::unordered_map<std::string_view, std::shared_ptr<const Writ>> newer_, older_;
  std::size_t bytes_ = 0;
};

std::string parent_digest(const Writ::Link& parent) {
  return to_base64url(crypto::sha256(parent.jws.compact()).view());
}

Writ::Link read_link(const Jws& jws, const json::Fields& claims) {
  Writ::Link link{jws, name_claim(claims, "jti", kMaxLinkIdSize), time_claim(claims, "iat"),
                  time_claim(claims, "exp"),
                  parse_grant(claims.require("grant", json::Kind::object))};
  if (link.id.find('/') != std::string::npos) claims.refuse("jti", "must not hold a slash");
  if (link.expires < link.issued || link.expires - link.issued > kMaxWritLifeSeconds) {
    claims.refuse("exp", R"(must be from "iat" to 7 days after it)");
  }
  return link;
}

void read_first_link(const Jws& jws, Writ& writ) {
  const json::Fields claims(
      jws.payload(), "the writ's claims",
      {"agent", "aud", "exp", "grant", "iat", "iss", "jti", "sub", "tenant", "words"});
  writ.audience = audience_claim(claims);
  writ.agent = name_claim(claims, "agent");
  if (claims.find("sub") != nullptr) writ.user = name_claim(claims, "sub");
  if (claims.find("tenant") != nullptr) writ.tenant = name_claim(claims, "tenant");
  writ.words = claims.string_or("words", "");
  if (writ.words.size() > kMaxWordsSize) {
    claims.refuse("words", fmt::format("is over {} bytes", kMaxWordsSize));
  }
  writ.links.push_back(read_link(jws, claims));
}

void read_next_link(const Jws& jws, Writ& writ) {
  const std::string what = fmt::format("link {} of the writ", writ.links.size() + 1);
  const json::Fields claims(jws.payload(), what, {"cnf", "exp", "grant", "iat", "jti", "parent"});
  const Writ::Link& parent = writ.links.back();
  if (claims.string("parent") != parent_digest(parent)) {
    claims.refuse("parent", "is not the SHA-256 of the link before it, in base64url");
  }
  Writ::Link link = read_link(jws, claims);
  link.id = parent.id + '/' + link.id;
  const json::Fields holder(claims.require("cnf", json::Kind::object), R"("cnf")", {"jwk"});
  link.holder = crypto::PublicKey::from_jwk(holder.require("jwk", json::Kind::object));
  writ.links.push_back(std::move(link));
}

std::string shown_seconds(std::int64_t seconds) {
  return format_time(Time(std::chrono::seconds(seconds)));
}

std::string sign_link(const crypto::Signer& signer, json::Object claims, const LinkTerms& terms,
                      Time now, std::int64_t expires) {
  claims.set("jti", terms.id.empty() ? to_hex(random_bytes(12)) : terms.id);
  claims.set("iat", unix_seconds(now));
  claims.set("exp", expires);
  claims.set("grant", terms.grant);
  return sign(signer, kWritType, std::move(claims));
}

}  // namespace

std::shared_ptr<const Writ> Writ::parse(std::string_view chain) {
  if (chain.size() > kMaxWritSize) fail(Fault::invalid, "a writ is at most {} bytes", kMaxWritSize);
  // Never destroyed, since other threads may use it while the process exits.
  static auto* const kRecent = new RecentWrits;
  if (auto known = kRecent->find(chain)) return known;

  if (std::ranges::count(chain, kLinkSeparator) >= std::ptrdiff_t{kMaxWritLinks}) {
    fail(Fault::invalid, "a writ has at most {} links", kMaxWritLinks);
  }
  auto writ = std::make_shared<Writ>();
  writ->text = chain;
  for (std::size_t at = 0; at <= chain.size();) {
    const std::size_t end = std::min(chain.find(kLinkSeparator, at), chain.size());
    std::optional<Jws> jws;
    try {
      jws = Jws::parse(chain.substr(at, end - at), kWritType);
    } catch (const Error& error) {
      fail(error.fault(), "link {} of the writ: {}", writ->links.size() + 1, error.what());
    }
    (at == 0 ? read_first_link : read_next_link)(*jws, *writ);
    at = end + 1;
  }
  return kRecent->add(std::move(writ));
}

std::vector<std::string> Writ::kids() const {
  std::vector<std::string> all{issuer_kid()};
  for (const Link& link : links) {
    if (link.holder) all.push_back(link.holder->kid());
  }
  return all;
}

std::int64_t Writ::expires() const {
  return std::ranges::min_element(links, {}, &Link::expires)->expires;
}

bool Writ::grants(std::string_view capability) const {
  return std::ranges::all_of(links,
                             [&](const Link& link) { return link.grant.contains(capability); });
}

bool Writ::is_issued_by(const crypto::PublicKey& key) const {
  if (issued_) return key.kid() == issuer_kid();
  return links.front().jws.signed_by(key) && (issued_ = true);
}

bool Writ::is_handed_on_by(const crypto::PublicKey& key) const {
  if (links.size() < 2) return false;
  if (handed_on_) return key.kid() == links[1].jws.kid();
  for (std::size_t i = 1; i < links.size(); ++i) {
    if (!links[i].jws.signed_by(i == 1 ? key : links[i - 1].holder.value())) return false;
  }
  return handed_on_ = true;
}

json::Object Writ::to_json() const {
  json::Array chain;
  for (const Link& link : links) {
    json::Object shown{{"expires", shown_seconds(link.expires)},
                       {"grant", link.jws.payload().at("grant")},
                       {"id", link.id},
                       {"issued", shown_seconds(link.issued)},
                       {"key", link.jws.kid()}};
    if (link.holder) shown.set("to", link.holder->kid());
    chain.emplace_back(std::move(shown));
  }
  json::Array capabilities;
  for (const auto& [name, permission] : links.back().grant) {
    if (grants(name)) capabilities.emplace_back(name);
  }
  json::Object shown{{"agent", agent},
                     {"audience", audience},
                     {"capabilities", std::move(capabilities)},
                     {"expires", shown_seconds(expires())},
                     {"id", id()},
                     {"links", std::move(chain)}};
  if (user) shown.set("user", *user);
  if (!tenant.empty()) shown.set("tenant", tenant);
  if (!words.empty()) shown.set("words", words);
  return shown;
}

void check_writ_id(std::string_view id) {
  const bool fits = !id.empty() && id.size() < kMaxWritLinks * (kMaxLinkIdSize + 1) &&
                    !id.starts_with('/') && !id.ends_with('/') &&
                    id.find("//") == std::string_view::npos &&
                    std::min(id.find('/'), id.size()) <= kMaxLinkIdSize &&
                    std::ranges::none_of(id, [](unsigned char c) { return c < ' ' || c == 0x7f; });
  if (!fits)
    fail(Fault::invalid, "{} is not a writ's id; `writgate writ show` prints it", quote(id));
}

std::shared_ptr<const Writ> issue_writ(const crypto::Signer& issuer, json::Object claims,
                                       const LinkTerms& terms, Time now) {
  const std::int64_t expires = unix_seconds(now + terms.life.value_or(kDefaultWritLife));
  return Writ::parse(sign_link(issuer, std::move(claims), terms, now, expires));
}

std::string append_link(const crypto::Signer& holder, const Writ& writ, const crypto::PublicKey& to,
                        const LinkTerms& terms, Time now) {
  json::Value jwk = to.jwk();
  jwk.object().erase("kid");  // it follows from the rest, and each request carries the chain
  const json::Object claims{{"cnf", json::Object{{"jwk", std::move(jwk)}}},
                            {"parent", parent_digest(writ.links.back())}};
  const std::int64_t expires =
      std::min(terms.life ? unix_seconds(now + *terms.life) : INT64_MAX, writ.expires());
  return writ.text + kLinkSeparator + sign_link(holder, claims, terms, now, expires);
}

std::shared_ptr<const Writ> narrow_writ(const crypto::Signer& holder, const Writ& writ,
                                        const crypto::PublicKey& to, const LinkTerms& terms,
                                        Time now) {
  if (const auto& own = writ.links.back().holder; own && own->kid() != holder.public_key().kid()) {
    fail(Fault::refused, "this writ was handed to the key {}, which alone can hand it on",
         own->kid());
  }
  if (unix_seconds(now) > writ.expires()) {
    fail(Fault::refused, "this writ expired at {}", shown_seconds(writ.expires()));
  }
  const Grant grant = parse_grant(terms.grant);
  for (const Writ::Link& link : writ.links) check_within(grant, link.grant);
  return Writ::parse(append_link(holder, writ, to, terms, now));
}

}  // namespace wg::envelope
