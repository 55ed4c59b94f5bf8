#include "admin/owners.hpp"
#include "capi/boundary.hpp"
#include "passkeys/sessions.hpp"
#include "passkeys/votes.hpp"

using namespace wg;
using namespace wg::capi;

namespace {

webauthn::Origin origin_in(const json::Fields& options) {
  return webauthn::Origin::parse(options.string("origin"));
}

const json::Value& response_in(const json::Fields& options) {
  return options.require("response", json::Kind::object);
}

}  // namespace

WG_DEFINE_GATE_CALL(writgate_gate_passkey_invite, "origin", "name", "roles", "tenant", "expires",
                    "by") {
  // Owners may take some hours to sign.
  const bool waits = admin::list_owners(gate.ledger()).find("quorum") != nullptr;
  const auto life = parse_duration(options.string_or("expires", waits ? "1d" : "1h"));
  if (!life) options.refuse("expires", "must be a duration, such as 30m or 2d");
  return passkeys::invite(gate.ledger(),
                          {records::Role::approver, options.string("name"),
                           options.strings("roles"), options.string_or("tenant", "")},
                          origin_in(options), *life, operator_in(options));
}

WG_DEFINE_GATE_CALL(writgate_gate_passkey_enrol, "origin", "token", "response") {
  const std::string& token = options.string("token");
  return options.find("response") == nullptr
             ? passkeys::begin_enrolment(gate.ledger(), origin_in(options), token)
             : passkeys::enrol(gate.ledger(), origin_in(options), token, response_in(options));
}

WG_DEFINE_GATE_CALL(writgate_gate_passkey_sign_in, "origin", "response") {
  const webauthn::Origin origin = origin_in(options);
  json::Value answer = options.find("response") == nullptr
                           ? passkeys::begin_sign_in(gate.ledger(), origin)
                           : passkeys::sign_in(gate.ledger(), origin, response_in(options));
  answer.object().set("origin", origin.text);
  return answer;
}

WG_DEFINE_GATE_CALL(writgate_gate_passkey_session, "origin", "session") {
  return passkeys::describe_session(gate.ledger(), origin_in(options), options.string("session"));
}

WG_DEFINE_GATE_CALL(writgate_gate_passkey_sign_out, "session") {
  passkeys::sign_out(gate.ledger(), options.string("session"));
  return json::Object();
}

WG_DEFINE_GATE_CALL(writgate_gate_passkey_ballot, "origin", "session", "votes") {
  return passkeys::begin_vote(gate.ledger(), origin_in(options), options.string("session"),
                              options.require("votes", json::Kind::array).array());
}

WG_DEFINE_GATE_CALL(writgate_gate_passkey_vote, "origin", "session", "statements", "response") {
  return passkeys::submit_passkey_vote(gate.ledger(), origin_in(options), options.string("session"),
                                       options.require("statements", json::Kind::array).array(),
                                       response_in(options));
}
