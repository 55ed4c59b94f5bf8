#include "gate/verify.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "gate/decision.hpp"
#include "gate/gate.hpp"

namespace wg::gate {

Verified::Verified(const Gate& gate, Submission submission, const Standing& standing)
    : submission_(std::move(submission)),
      capability_(standing.capability),
      revision_(standing.resource.revision),
      gate_id_(gate.identity().id) {}

json::Value Verified::to_json() const {
  const envelope::Request& claims = submission_.envelope;
  json::Object request{{"agent", claims.agent},
                       {"args", claims.args()},
                       {"capability", claims.capability},
                       {"effect", capability_->effect == policy::Effect::read ? "read" : "write"},
                       {"policy", submission_.conforms_to->label()},
                       {"request", request_name(submission_.name)},
                       {"resource", claims.resource}};
  if (submission_.user) request.set("user", user_to_json(*submission_.user));
  return request;
}

Verification examine(Gate& gate, Submission submission) {
  // The signature is checked with no snapshot open, and an honest request writes nothing here.
  Time now;
  const std::vector<std::string> keys = submission.row_keys();
  Standing standing = gate.glance(
      [&](const View& view) {
        now = view.now;
        return Standing(view, submission);
      },
      keys);
  std::optional<Stop> stop = screen(gate, submission, standing, now);
  std::optional<Outcome> outcome;
  if (stop && (stop->type == Stop::Type::repeat || stop->type == Stop::Type::reminder)) {
    outcome =
        gate.read([&](const View& view) { return recall(view, submission, standing, *stop); });
  } else if (stop) {
    gate.write(
        [&](Ledger& ledger) {
          standing = Standing(ledger, submission);
          stop = screen(gate, submission, standing, ledger.now);
          if (stop) outcome = settle(ledger, submission, standing, *stop, {gate, submission});
        },
        keys);
  }
  if (!outcome) return Verified(gate, std::move(submission), standing);
  if (submission.authentic.value_or(false) && standing.capability != nullptr) {
    outcome->capability = standing.capability->name;
  }
  return std::move(*outcome);
}

Verification verify(Gate& gate, std::string_view envelope, std::optional<policy::User> user) {
  const ForkGuard guard;
  if (envelope.size() > envelope::kMaxSize) {
    return reject_unreadable(gate, envelope, {"too_large", "", "An envelope is at most 1 MiB."});
  }
  std::optional<envelope::Request> parsed;
  try {
    parsed = envelope::Request::parse(envelope);
  } catch (const Error& error) {
    if (error.fault() != Fault::invalid) throw;
    return reject_unreadable(gate, envelope, {"malformed", "", error.what()});
  }
  return examine(gate, Submission(gate, std::move(*parsed), std::move(user)));
}

Verification resume(Gate& gate, std::string_view request, std::optional<policy::User> user,
                    const crypto::Signer* executor) {
  const ForkGuard guard;
  const Tag name = parse_request_name(request);
  std::optional<Outcome> finished;
  const Record decision = gate.read([&](const View& view) {
    const RequestRow row = require_request(view.rows, name);
    Record record = view.record(row.decided);
    if (record.shows("envelope") == nullptr) finished = describe(view, name, row);
    return record;
  });
  if (finished) return std::move(*finished);

  auto claims = envelope::Request::parse(decision.shows("envelope")->string());
  if (claims.user && !user) {
    fail(Fault::invalid, "resuming {} needs its user, {}, with their current roles", request,
         quote(*claims.user));
  }
  Submission submission(gate, std::move(claims), std::move(user));
  submission.resuming = true;
  if (executor != nullptr) {
    submission.executor_key = executor->public_key().kid();
    submission.claim = envelope::sign(*executor, envelope::kClaimType,
                                      json::Object{{"gate", gate.identity().id},
                                                   {"iat", unix_seconds(submission.received)},
                                                   {"request", request_name(name)}});
    if (!envelope::Jws::parse(submission.claim, envelope::kClaimType)
             .signed_by(executor->public_key())) {
      fail(Fault::key, "the executor's private key does not match its public key");
    }
  }
  return examine(gate, std::move(submission));
}

}  // namespace wg::gate
