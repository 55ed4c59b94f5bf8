#pragma once

#include <atomic>
#include <memory>

#include "base/time.hpp"
#include "envelope/claims.hpp"
#include "envelope/grant.hpp"
#include "envelope/jws.hpp"

// A signed grant for one task, and the links by which it was handed on. docs/writs.md has the
// format.
namespace wg::envelope {

constexpr std::size_t kMaxWritLinks = 8;
constexpr std::size_t kMaxWritSize = std::size_t{512} << 10;
constexpr std::size_t kMaxWordsSize = std::size_t{64} << 10;
constexpr std::int64_t kMaxWritLifeSeconds = std::int64_t{7} * 24 * 3600;

// A chain whose links are well formed and name each other. Not yet authentic. Safe in any thread.
class Writ {
 public:
  struct Link {
    Jws jws;
    std::string id;  // its parent's id and a slash, if it has a parent, and then its "jti"
    std::int64_t issued = 0;
    std::int64_t expires = 0;
    Grant grant;
    std::optional<crypto::PublicKey> holder;  // none for the first, which its agent holds
  };

  // Strict. Throws Fault::invalid. A chain that was parsed lately is given again, with what is
  // known of its signatures.
  static std::shared_ptr<const Writ> parse(std::string_view chain);

  std::string text;
  std::string audience;
  std::string agent;
  std::optional<std::string> user;
  std::string tenant;
  std::string words;
  std::vector<Link> links;  // the issuer's first

  [[nodiscard]] const std::string& id() const { return links.back().id; }
  [[nodiscard]] const std::string& task() const { return links.front().id; }
  [[nodiscard]] const std::string& issuer_kid() const { return links.front().jws.kid(); }
  // The issuer's key, and then each helper's.
  [[nodiscard]] std::vector<std::string> kids() const;
  [[nodiscard]] std::int64_t expires() const;  // with its earliest link
  [[nodiscard]] bool grants(std::string_view capability) const;

  [[nodiscard]] bool is_issued_by(const crypto::PublicKey& key) const;
  // Whether `key` signed the second link, and each holder the one after its own.
  [[nodiscard]] bool is_handed_on_by(const crypto::PublicKey& key) const;

  // What it says, as writgate.h describes it.
  [[nodiscard]] json::Object to_json() const;

 private:
  // A key's id is its hash, so a signature that matched once always does.
  mutable std::atomic<bool> issued_ = false;
  mutable std::atomic<bool> handed_on_ = false;
};

// Throws Fault::invalid unless some link could have this id.
void check_writ_id(std::string_view id);

struct LinkTerms {
  json::Value grant;
  std::optional<Duration> life;  // by default 10 minutes, or as long as the parent
  std::string id;                // by default a random one
};

// `claims` has "aud" and "agent", and perhaps "sub", "tenant" and "words".
std::shared_ptr<const Writ> issue_writ(const crypto::Signer& issuer, json::Object claims,
                                       const LinkTerms& terms, Time now);
// Throws Fault::refused for a key that does not hold the writ, or terms that ask for more.
std::shared_ptr<const Writ> narrow_writ(const crypto::Signer& holder, const Writ& writ,
                                        const crypto::PublicKey& to, const LinkTerms& terms,
                                        Time now);
// The same chain, with nothing checked.
std::string append_link(const crypto::Signer& holder, const Writ& writ, const crypto::PublicKey& to,
                        const LinkTerms& terms, Time now);

}  // namespace wg::envelope
