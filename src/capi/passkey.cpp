#include "capi/boundary.hpp"
#include "gate/passkey_sessions.hpp"
#include "gate/passkey_votes.hpp"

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

WG_DEFINE_GATE_CALL(writgate_gate_passkey_invite, "origin", "name", "roles", "expires", "by") {
  const auto life = parse_duration(options.string_or("expires", "1h"));
  if (!life) options.refuse("expires", "must be a duration, such as 30m or 2d");
  return gate::invite(gate,
                      {gate::Role::approver, options.string("name"), options.strings("roles")},
                      origin_in(options), *life, operator_in(options));
}

WG_DEFINE_GATE_CALL(writgate_gate_passkey_enrol, "origin", "token", "response") {
  const std::string& token = options.string("token");
  return options.find("response") == nullptr
             ? gate::begin_enrolment(gate, origin_in(options), token)
             : gate::enrol(gate, origin_in(options), token, response_in(options));
}

WG_DEFINE_GATE_CALL(writgate_gate_passkey_sign_in, "origin", "response") {
  const webauthn::Origin origin = origin_in(options);
  json::Value answer = options.find("response") == nullptr
                           ? gate::begin_sign_in(gate, origin)
                           : gate::sign_in(gate, origin, response_in(options));
  answer.object().set("origin", origin.text);
  return answer;
}

WG_DEFINE_GATE_CALL(writgate_gate_passkey_session, "origin", "session") {
  return gate::describe_session(gate, origin_in(options), options.string("session"));
}

WG_DEFINE_GATE_CALL(writgate_gate_passkey_sign_out, "session") {
  gate::sign_out(gate, options.string("session"));
  return json::Object();
}

WG_DEFINE_GATE_CALL(writgate_gate_passkey_ballot, "origin", "session", "votes") {
  return gate::begin_vote(gate, origin_in(options), options.string("session"),
                          options.require("votes", json::Kind::array).array());
}

WG_DEFINE_GATE_CALL(writgate_gate_passkey_vote, "origin", "session", "statements", "response") {
  return gate::submit_passkey_vote(gate, origin_in(options), options.string("session"),
                                   options.require("statements", json::Kind::array).array(),
                                   response_in(options));
}
