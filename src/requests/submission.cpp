#include "gate/submission.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "crypto/hash.hpp"
#include "gate/gate.hpp"

namespace wg::gate {
namespace {

Stop rejection(std::string code, std::string message) {
  return {Stop::Type::rejection, {{std::move(code), "", std::move(message)}}};
}

// Whether a later envelope would have this id decided afresh.
bool starts_afresh(const std::optional<RequestRow>& row) {
  return !row || row->state == State::denied || row->state == State::read;
}

std::optional<Stop> check_signer(Gate& gate, Submission& submission, const Standing& standing) {
  const std::optional<KeyRow>& key = standing.key;
  if (!key || key->role != Role::agent || key->owner != submission.envelope.agent) {
    return rejection("unknown_key", "The key is not registered for this agent.");
  }
  // Checked for a revoked key too, so that the log shows what its thief went on to try.
  if (!submission.authentic) {
    submission.authentic = submission.envelope.jws.signed_by(gate.public_key(*key));
  }
  if (key->state == KeyState::revoked) return rejection("revoked_key", "The key is revoked.");
  if (key->state == KeyState::retired && !submission.resuming && starts_afresh(standing.row)) {
    return rejection("revoked_key", "The key is retired. Sign with the agent's new key.");
  }
  if (!*submission.authentic) return rejection("bad_signature", "The signature does not match.");
  return std::nullopt;
}

// Against the time of arrival on this host's own clock: the store's may be stuck after a jump.
std::optional<Stop> check_freshness(const Submission& submission) {
  const std::int64_t now = unix_seconds(submission.received);
  if (now - envelope::kClockSkewSeconds > submission.envelope.expires) {
    return rejection("expired", "The envelope has expired. Sign it again, with the same id.");
  }
  if (now + envelope::kClockSkewSeconds < submission.envelope.issued) {
    return rejection("not_yet_valid", "The envelope is dated in the future. Check the clock.");
  }
  return std::nullopt;
}

std::optional<Stop> check_claims(const Gate& gate, const Submission& submission,
                                 const Standing& standing) {
  const envelope::Request& claims = submission.envelope;
  if (claims.audience != gate.identity().audience) {
    return rejection("wrong_audience", "The envelope is addressed to another API.");
  }
  if (!submission.resuming) {
    if (auto stop = check_freshness(submission)) return stop;
    const std::optional<RequestRow>& row = standing.row;
    if (claims.issued < standing.control.not_before && starts_afresh(row) &&
        (!row || claims.issued > row->binding.issued)) {
      return rejection("expired", "The envelope is older than the gate's restore from a backup.");
    }
  }
  if (!claims.user && standing.capability != nullptr && !standing.capability->unattended) {
    return rejection("malformed", "This capability needs the claim \"sub\": the user's id.");
  }
  if (claims.user && (!submission.user || submission.user->id != *claims.user)) {
    return rejection("user_mismatch", "The claim \"sub\" is not the user who is signed in.");
  }
  if (!standing.policy) {
    fail(Fault::policy, "no policy is active; run `writgate policy activate FILE`");
  }
  const policy::Policy& active = *standing.policy;
  if (!submission.resuming && (claims.policy_name != active.name ||
                               claims.policy_version.value_or(active.version) != active.version)) {
    return rejection("policy_changed",
                     fmt::format("The active policy is {}. Sign again under it, with the same id.",
                                 active.label()));
  }
  return std::nullopt;
}

std::optional<Stop> check_history(const Submission& submission, const Standing& standing,
                                  Time now) {
  const std::optional<RequestRow>& row = standing.row;
  if (row && row->is_pending()) {
    if (row->is_overdue(now)) return Stop{Stop::Type::denial, {lapsed_reason()}};
    return std::nullopt;
  }
  const std::int64_t issued = submission.envelope.issued;
  if (row && (!starts_afresh(row) || submission.resuming || issued <= row->binding.issued)) {
    return Stop{Stop::Type::repeat};
  }
  if (const std::optional<Memo>& memo = standing.memo; memo && issued <= memo->issued) {
    return Stop{Stop::Type::reminder, {{memo->code, memo->rule, "This envelope was denied."}}};
  }
  return std::nullopt;
}

// Not an outcome: a worker with the wrong key must leave the request as it is.
void check_executor(const Submission& submission, const Standing& standing) {
  const std::string& executor = standing.capability->executor;
  if (submission.executor_key.empty()) {
    if (!executor.empty() && standing.row->state == State::queued) {
      fail(Fault::refused, "only the key of the executor {} can resume {}", quote(executor),
           request_name(submission.name));
    }
    return;
  }
  const std::optional<KeyRow>& key = standing.executor_key;
  if (executor.empty()) {
    fail(Fault::refused, "{} has no dedicated executor; resume it without a key",
         request_name(submission.name));
  }
  if (!key || key->role != Role::executor || key->owner != executor ||
      key->state != KeyState::live) {
    fail(Fault::refused, "the key {} is not a live key of the executor {}", submission.executor_key,
         quote(executor));
  }
}

}  // namespace

Submission::Submission(const Gate& gate, envelope::Request parsed,
                       std::optional<policy::User> host_user)
    : envelope(std::move(parsed)),
      // An envelope that names no user borrows nothing from whoever is signed in.
      user(envelope.user ? std::move(host_user) : std::nullopt),
      received(gate.clock().now()),
      name(gate.secret().tag({"request", envelope.agent, envelope.id})),
      intent_digest(crypto::sha256(envelope.intent())),
      intent(gate.secret().tag({"intent", intent_digest.view()})),
      resource(resource_label(gate.secret(), envelope.resource)) {}

std::vector<std::string> Submission::row_keys() const {
  return {std::string(row_key::kControl), row_key::key(envelope.jws.kid()), row_key::request(name),
          memo_key(name), row_key::resource(resource)};
}

Standing::Standing(const View& view, const Submission& submission) {
  const std::vector<std::string> keys = submission.row_keys();
  view.rows.prefetch(keys);
  control = get_row<Control>(view.rows, keys[0]);
  key = find_row<KeyRow>(view.rows, keys[1]);
  row = find_row<RequestRow>(view.rows, keys[2]);
  memo = find_row<Memo>(view.rows, keys[3]);
  resource = get_row<ResourceRow>(view.rows, keys[4]);
  if (!submission.executor_key.empty()) {
    executor_key = find_row<KeyRow>(view.rows, row_key::key(submission.executor_key));
  }
  if (control.policy.record != 0) {
    policy = view.gate.policy_of(view.rows, control.policy);
    capability = policy->find(submission.envelope.capability);
  }
}

std::optional<Stop> screen(Gate& gate, Submission& submission, const Standing& standing, Time now) {
  const envelope::Request& claims = submission.envelope;
  if (auto stop = check_signer(gate, submission, standing)) return stop;
  if (auto stop = check_claims(gate, submission, standing)) return stop;
  if (standing.row && standing.row->binding.intent != submission.intent) {
    return rejection("id_reused", "This id was used for another request. Use a new id.");
  }
  if (auto reason =
          policy::admit(*standing.policy, claims.capability, claims.agent, submission.user)) {
    return Stop{Stop::Type::denial, {std::move(*reason)}};
  }
  if (auto stop = check_history(submission, standing, now)) return stop;
  if (submission.resuming) check_executor(submission, standing);
  if (submission.conforms_to != standing.policy) {
    auto reasons = policy::check_args(*standing.capability, claims.args(), claims.resource);
    if (!reasons.empty()) return Stop{Stop::Type::denial, std::move(reasons)};
    submission.conforms_to = standing.policy;
  }
  if (standing.control.is_paused(claims.capability)) {
    return Stop{Stop::Type::delay,
                {{"paused", "", "An operator has paused this. Try again later."}}};
  }
  return std::nullopt;
}

}  // namespace wg::gate
