#include "base/bytes.hpp"
#include "envelope/request.hpp"
#include "fuzz/targets.hpp"

namespace wg::fuzz {
namespace {

void check_envelope(std::string_view compact) {
  static const auto key = crypto::generate_memory_key(crypto::Algorithm::ed25519);
  std::optional<envelope::Request> request;
  if (!accepts([&] { request = envelope::Request::parse(compact); })) return;
  promise(!request->jws.signed_by(key->public_key()), "nobody else can sign for a key");
  promise(request->expires - request->issued <= envelope::kMaxLifeSeconds, "its life is short");
  promise(request->args().is_object(), "its arguments are an object");
  const auto again = envelope::Request::parse(
      envelope::sign(*key, envelope::kRequestType, request->jws.payload()));
  promise(again.intent() == request->intent() && again.id == request->id,
          "signed again in canonical form, it is the same request");
}

}  // namespace

// The input is tried as an envelope, and as a line of header followed by a payload, since
// mutations seldom get through base64.
void envelope_target(std::string_view input) {
  check_envelope(input);
  const auto [header, payload] = split_line(input);
  check_envelope(to_base64url(header) + '.' + to_base64url(payload) + '.' + std::string(86, 'A'));
}

}  // namespace wg::fuzz
