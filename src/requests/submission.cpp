#include "requests/submission.hpp"

#include <deque>

#include "crypto/hash.hpp"
#include "policy/succession.hpp"
#include "requests/progress.hpp"

namespace wg::requests {
namespace {

Stop rejection(std::string code, std::string message) {
  return {Stop::Type::rejection, {{std::move(code), "", std::move(message)}}};
}

// Whether a later envelope would have this id decided afresh.
bool starts_afresh(const std::optional<RequestRow>& row) {
  return !row || row->state == State::denied || row->state == State::read;
}

std::optional<Stop> check_signer(Ledger& ledger, Submission& submission,
                                 const StoredState& stored) {
  const std::optional<KeyRow>& key = stored.key;
  if (!key || key->role != Role::agent || key->owner != submission.envelope.agent) {
    return rejection("unknown_key", "The key is not registered for this agent.");
  }
  // Checked for a revoked key too, so that the log shows what its thief went on to try.
  if (!submission.authentic) {
    submission.authentic = submission.envelope.signed_for(ledger.public_key(*key));
  }
  if (key->state == KeyState::revoked) return rejection("revoked_key", "The key is revoked.");
  if (key->state == KeyState::retired && !submission.resuming && starts_afresh(stored.row)) {
    return rejection("revoked_key", "The key is retired. Sign with the agent's new key.");
  }
  if (!*submission.authentic) return rejection("bad_signature", "The signature does not match.");
  return std::nullopt;
}

// Against the time of arrival on this host's own clock: the store's may be ahead after a jump.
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

std::optional<Stop> check_claims(const Ledger& ledger, const Submission& submission,
                                 const StoredState& stored) {
  const envelope::Request& claims = submission.envelope;
  if (claims.audience != ledger.identity().audience) {
    return rejection("wrong_audience", "The envelope is addressed to another API.");
  }
  if (!submission.resuming) {
    if (auto stop = check_freshness(submission)) return stop;
    const std::optional<RequestRow>& row = stored.row;
    if (claims.issued < stored.control.not_before && starts_afresh(row) &&
        (!row || claims.issued > row->issued)) {
      return rejection(
          "expired",
          "The envelope is from before the gate's store went back in time. Sign it again.");
    }
  }
  if (!claims.user && stored.capability != nullptr && !stored.capability->unattended) {
    return rejection("malformed", "This capability needs the claim \"sub\": the user's id.");
  }
  if (claims.user && (!submission.user || submission.user->id != *claims.user)) {
    return rejection("user_mismatch", "The claim \"sub\" is not the user who is signed in.");
  }
  if (!stored.active) {
    fail(Fault::policy, "no policy is active; run `writgate policy activate FILE`");
  }
  const policy::Policy& active = *stored.active->policy;
  if (active.tenants && stored.tenant.empty() && !submission.resuming) {
    fail(Fault::invalid, R"({} has tenants, so the user must be {{"id", "roles", "tenant"}})",
         active.label());
  }
  if (!submission.resuming && (claims.policy_name != active.name ||
                               claims.policy_version.value_or(active.version) != active.version)) {
    return rejection("policy_changed",
                     fmt::format("The active policy is {}. Sign again under it, with the same id.",
                                 active.label()));
  }
  return std::nullopt;
}

std::optional<Stop> check_history(const Submission& submission, const StoredState& stored,
                                  Time now) {
  const std::optional<RequestRow>& row = stored.row;
  if (stored.is_renamed) return Stop{Stop::Type::repeat};
  if (row && row->is_pending()) {
    if (row->is_overdue(now)) return Stop{Stop::Type::denial, {lapsed_reason()}};
    return std::nullopt;
  }
  const std::int64_t issued = submission.envelope.issued;
  if (stored.may_attempt_again) {
    // Only a dedicated executor takes up its own writes.
    if (row->executor.empty() || !submission.executor_key.empty()) return std::nullopt;
  }
  if (row && (!starts_afresh(row) || submission.resuming || issued <= row->issued)) {
    return Stop{Stop::Type::repeat};
  }
  if (const std::optional<Memo>& memo = stored.memo; memo && issued <= memo->issued) {
    return Stop{Stop::Type::reminder, {{memo->code, memo->rule, "This envelope was denied."}}};
  }
  return std::nullopt;
}

// Not an outcome: a worker with the wrong key must leave the request as it is.
void check_executor(const Submission& submission, const StoredState& stored) {
  const std::string& executor = stored.capability->executor;
  if (submission.executor_key.empty()) {
    if (!executor.empty() && stored.row->state == State::queued) {
      fail(Fault::refused, "only the key of the executor {} can resume {}", quote(executor),
           request_name(stored.name));
    }
    return;
  }
  const std::optional<KeyRow>& key = stored.executor_key;
  if (executor.empty()) {
    fail(Fault::refused, "{} has no dedicated executor; resume it without a key",
         request_name(stored.name));
  }
  if (!key || key->role != Role::executor || key->owner != executor ||
      key->state != KeyState::live) {
    fail(Fault::refused, "the key {} is not a live key of the executor {}", submission.executor_key,
         quote(executor));
  }
}

// Step 7, under the active policy.
std::vector<Reason> conform(const Ledger& ledger, Submission& submission,
                            const StoredState& stored) {
  const policy::Capability& capability = *stored.capability;
  const envelope::Request& claims = submission.envelope;
  submission.conforms_to = nullptr;
  if (auto reasons = policy::check_args(capability, claims.args()); !reasons.empty())
    return reasons;
  submission.filled = policy::with_defaults(capability, claims.args());

  auto target = policy::target_of(capability, submission.args(), submission.user);
  // A pending request made its claim under an earlier template, perhaps.
  const auto claim = stored.row && stored.row->is_open()
                         ? std::nullopt
                         : std::optional<std::string_view>(claims.resource);
  if (auto reason = policy::check_target(capability, target, claim)) return {std::move(*reason)};
  submission.target = keyed_target(ledger.secret(), stored.tenant, capability.name, *target);
  submission.resource = std::move(target->claim);
  submission.of_writ = policy::ask_writ(capability, claims.writ.get(), submission.args());
  submission.conforms_to = stored.active;
  return {};
}

// Whether the envelope may use its writ at all.
std::optional<Reason> check_standing(Ledger& ledger, const Submission& submission,
                                     const StoredState& stored) {
  const auto& issuer = stored.writ.issuer;
  if (!issuer || !submission.envelope.writ->is_issued_by(ledger.public_key(*issuer))) {
    return policy::writ_reason("The writ is not signed by an issuer that this gate knows.");
  }
  if (stored.writ.revoked) return policy::writ_reason("The writ for this task is revoked.");
  return check_bearer(submission.envelope, submission.host_tenant, stored.active->policy->tenants);
}

// A request that is already open under the writ outlives all of these.
std::optional<Reason> check_writ_age(const Submission& submission, const StoredState& stored) {
  const envelope::Writ& writ = *submission.envelope.writ;
  const std::int64_t now = unix_seconds(submission.received);
  const std::int64_t issued = writ.links.front().issued;
  if (now > writ.expires()) return policy::writ_reason("The writ for this task has expired.");
  if (now + envelope::kClockSkewSeconds < issued) {
    return policy::writ_reason("The writ is dated in the future. Check its issuer's clock.");
  }
  if (issued < stored.control.not_before) {
    return policy::writ_reason("The writ is older than the gate's restore from a backup.");
  }
  if (stored.writ.issuer.value().state != KeyState::live) {
    return policy::writ_reason("The key that issued the writ is retired.");
  }
  return std::nullopt;
}

std::optional<Reason> check_writ(Ledger& ledger, const Submission& submission,
                                 const StoredState& stored) {
  if (submission.envelope.writ) {
    if (auto reason = check_standing(ledger, submission, stored)) return reason;
    if (!stored.has_same_writ(submission)) {
      if (auto reason = check_writ_age(submission, stored)) return reason;
    }
  }
  return submission.of_writ.denial;
}

// A helper has only its writ to show, also when it asks what has become of a request.
std::optional<Stop> check_helper(Ledger& ledger, const Submission& submission,
                                 const StoredState& stored) {
  const envelope::Request& claims = submission.envelope;
  if (!claims.is_helpers() || submission.resuming) return std::nullopt;
  if (!check_standing(ledger, submission, stored) && claims.writ->grants(claims.capability)) {
    return std::nullopt;
  }
  return rejection("writ", "The writ is revoked, or is not for this request.");
}

std::optional<policy::Target> target_under(const policy::Capability& capability,
                                           const Submission& submission) {
  const json::Value& args = submission.envelope.args();
  return policy::target_of(capability, policy::with_defaults(capability, args).value_or(args),
                           submission.user);
}

// The policies that a request may have been signed under: the last few before its latest decision.
std::deque<ledger::PolicyRow> policies_before(const View& view, std::uint64_t decided) {
  constexpr std::size_t kMost = 12;
  std::deque<ledger::PolicyRow> versions;
  view.chained.each(row_key::kActivations, [&](const store::Row& row) {
    const auto activation = unpack<ledger::ActivationRow>(row.value);
    if (activation.record < decided) versions.push_front(activation.policy);
    if (versions.size() > kMost) versions.pop_back();
    return activation.record < decided;
  });
  return versions;
}

// Whether the envelope repeats a write under the names that a later policy gives its capability and
// resource. Told to use a new id, its agent could run it twice. The first envelope may be erased or
// archived, so this works out what its intent would have been.
bool is_renamed_retry(const View& view, const Submission& submission, const StoredState& stored) {
  const envelope::Request& claims = submission.envelope;
  const policy::Capability* capability = stored.capability;
  if (starts_afresh(stored.row) || capability == nullptr ||
      policy::admit(*stored.active->policy, claims.capability, claims.agent, submission.user) ||
      policy::check_target(*capability, target_under(*capability, submission), claims.resource)) {
    return false;
  }
  // One that waits under a capability's old name will never run.
  if (stored.is_pending() && stored.row->open->capability != claims.capability) return false;
  const auto was_signed = [&](std::string_view name, std::string_view resource) {
    const Digest intent = crypto::sha256(claims.intent(name, resource));
    return stored.row->intent == intent_tag(view.secret(), intent);
  };
  const std::uint64_t decided = view.records_of(stored.name, *stored.row).decided;
  for (const ledger::PolicyRow& version : policies_before(view, decided)) {
    const auto then = view.ledger.policies().version(view.chained, version);
    for (const auto& [name, was] : then->capabilities) {
      const auto target = target_under(was, submission);
      if (!target || !(was_signed(name, target->claim) || was_signed(name, target->written))) {
        continue;
      }
      const auto heirs = policy::heirs_of(*then, was, *stored.active->policy);
      return std::find(heirs.begin(), heirs.end(), capability) != heirs.end();
    }
  }
  return false;
}

}  // namespace

Submission::Submission(const Ledger& ledger, envelope::Request parsed,
                       std::optional<policy::User> host_user)
    : envelope(std::move(parsed)),
      host_tenant(host_user ? host_user->tenant : ""),
      // An envelope that names no user borrows nothing from whoever is signed in.
      user(envelope.user ? std::move(host_user) : std::nullopt),
      received(ledger.clock().now()),
      intent_digest(crypto::sha256(envelope.intent())),
      intent(intent_tag(ledger.secret(), intent_digest)) {
  const Tag name = first_name(ledger.secret(), envelope.agent, envelope.id);
  row_keys_ = {std::string(row_key::kControl), row_key::key(envelope.agent_kid()),
               row_key::request(name), memo_key(ledger.secret(), name, host_tenant)};
  if (!envelope.writ) return;
  row_keys_.push_back(row_key::key(envelope.writ->issuer_kid()));
  for (std::string& key : revocation_keys(*envelope.writ)) row_keys_.push_back(std::move(key));
}

StoredState::StoredState(const View& view, const Submission& submission)
    : control(view.control()),
      key(view.ledger.trust().key(view, control, submission.envelope.agent_kid())),
      active(view.active(control)) {
  const envelope::Request& claims = submission.envelope;
  view.ledger.trust().require_policy(view, control, active.get());
  if (!submission.executor_key.empty()) {
    executor_key = view.ledger.trust().key(view, control, submission.executor_key);
  }
  if (claims.writ) writ = WritStanding(view, control, *claims.writ);
  if (active) capability = active->policy->find(claims.capability);
  if (active && active->policy->tenants) tenant = submission.host_tenant;
  if (submission.resuming) {
    name = *submission.resuming;
    row = require_request(view.rows, name);
  } else {
    auto found =
        find_request(view, claims.agent, claims.id, submission.host_tenant, !tenant.empty());
    name = found.name;
    row = std::move(found.row);
    if (row && !row->tenant && !tenant.empty()) {
      const auto decision = view.unarchived_record(view.records_of(name, *row).decided);
      const auto evidence = decision ? decision->shows<records::Decision>() : std::nullopt;
      is_other_tenants = evidence && !evidence->tenant.empty() && evidence->tenant != tenant;
    }
  }
  memo_key = requests::memo_key(view.secret(), name, tenant);
  memo = find_row<Memo>(view.rows, memo_key);
  may_attempt_again = row && !control.is_paused(claims.capability) &&
                      requests::may_attempt_again(view, *row, capability);
  if (row && row->intent != submission.intent && is_renamed_retry(view, submission, *this)) {
    // It is only told what became of the first, so no record has the two intents.
    row->intent = submission.intent;
    is_renamed = true;
    may_attempt_again = false;
  }
}

bool StoredState::has_same_writ(const Submission& submission) const {
  const auto& own = submission.envelope.writ;
  return row && row->is_open() && row->open->writ == (own ? own->id() : "");
}

Stop writ_denial(const Submission& submission, const StoredState& stored, Reason reason) {
  const bool stays = stored.is_pending() && !stored.has_same_writ(submission);
  return {stays ? Stop::Type::delay : Stop::Type::denial, {std::move(reason)}};
}

std::optional<Stop> screen(Ledger& ledger, Submission& submission, const StoredState& stored,
                           Time now) {
  const envelope::Request& claims = submission.envelope;
  if (auto stop = check_signer(ledger, submission, stored)) return stop;
  if (auto stop = check_claims(ledger, submission, stored)) return stop;
  if (stored.row && (stored.row->intent != submission.intent || stored.is_other_tenants)) {
    return rejection(
        "id_reused",
        "This id was used for a request with other content. Use a new id, unless this is "
        "a retry of that one.");
  }
  const policy::Policy& active = *stored.active->policy;
  if (auto reason = policy::admit(active, claims.capability, claims.agent, submission.user)) {
    return Stop{Stop::Type::denial, {std::move(*reason)}};
  }
  if (!starts_afresh(stored.row) && (!stored.is_pending() || stored.is_renamed)) {
    if (auto stop = check_helper(ledger, submission, stored)) return stop;
  }
  if (auto stop = check_history(submission, stored, now)) return stop;
  if (submission.resuming) check_executor(submission, stored);
  if (active.tenants && stored.tenant.empty()) {
    return Stop{Stop::Type::denial,
                {{"no_tenant", "", "The request was made before the policy had tenants."}}};
  }
  if (submission.conforms_to != stored.active) {
    auto reasons = conform(ledger, submission, stored);
    if (!reasons.empty()) return Stop{Stop::Type::denial, std::move(reasons)};
  }
  if (auto reason = check_writ(ledger, submission, stored)) {
    return writ_denial(submission, stored, std::move(*reason));
  }
  if (stored.control.is_paused(claims.capability)) {
    return Stop{Stop::Type::delay,
                {{"paused", "", "An operator has paused this. Try again later."}}};
  }
  return std::nullopt;
}

}  // namespace wg::requests
