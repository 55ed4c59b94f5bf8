#include "base/bytes.hpp"
#include "crypto/hash.hpp"
#include "envelope/writ.hpp"
#include "fuzz/targets.hpp"

namespace wg::fuzz {
namespace {

void check_writ(std::string_view chain) {
  static const auto key = crypto::generate_memory_key(crypto::Algorithm::ed25519);
  std::shared_ptr<const envelope::Writ> writ;
  if (!accepts([&] { writ = envelope::Writ::parse(chain); })) return;
  promise(!writ->is_issued_by(key->public_key()) && !writ->is_handed_on_by(key->public_key()),
          "nobody else can sign for a key");
  promise(writ->links.size() <= envelope::kMaxWritLinks && writ->id().starts_with(writ->task()),
          "its links are few, and each is below the first");
  for (const auto& link : writ->links) {
    envelope::check_writ_id(link.id);
    envelope::check_within(link.grant, link.grant);
  }
  promise(writ->to_json().find("id")->string() == writ->id(), "it can be shown");
}

}  // namespace

// The input is tried as a chain, and as a payload on each line, in which @ stands for the digest of
// the link before.
void writ_target(std::string_view input) {
  check_writ(input);
  const std::string header = to_base64url(R"({"alg":"EdDSA","kid":"k","typ":"writgate-writ+jwt"})");
  std::string chain, link;
  for (; !input.empty(); input = split_line(input).second) {
    std::string payload(split_line(input).first);
    if (const std::size_t mark = payload.find('@'); mark != payload.npos && !link.empty()) {
      payload.replace(mark, 1, to_base64url(crypto::sha256(link).view()));
    }
    link = header + '.' + to_base64url(payload) + '.' + std::string(86, 'A');
    chain += (chain.empty() ? "" : "~") + link;
  }
  check_writ(chain);
}

}  // namespace wg::fuzz
