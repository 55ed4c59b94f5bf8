#include "requests/verify.hpp"

#include "records/trace.hpp"
#include "requests/decision.hpp"

namespace wg::requests {

Verified::Verified(const Ledger& ledger, Submission submission, const StoredState& stored,
                   std::uint64_t revision)
    : submission_(std::move(submission)),
      capability_(stored.capability),
      name_(stored.name),
      tenant_(stored.tenant),
      revision_(revision),
      is_again_(stored.may_attempt_again),
      gate_id_(ledger.identity().id) {}

json::Value Verified::to_json() const {
  const envelope::Request& claims = submission_.envelope;
  json::Object request{{"agent", claims.agent},
                       {"args", submission_.args()},
                       {"capability", claims.capability},
                       {"effect", capability_->effect == policy::Effect::read ? "read" : "write"},
                       {"judged", capability_->judged},
                       {"policy", submission_.conforms_to->policy->label()},
                       {"request", request_name(name_)},
                       {"resource", submission_.resource}};
  if (is_again_) request.set("again", true);
  if (!tenant_.empty()) request.set("tenant", tenant_);
  if (!submission_.traceparent.empty()) request.set("traceparent", submission_.traceparent);
  if (submission_.user) request.set("user", records::user_to_json(*submission_.user));
  return request;
}

Verification examine(Ledger& ledger, Submission submission) {
  // The signature is checked with no snapshot open, and an honest request writes nothing here.
  // Most requests act on just the resource that they claim, so its revision is read at once.
  const Tag claimed = records::resource_label(ledger.secret(), submission.host_tenant,
                                              submission.envelope.resource);
  std::vector<std::string> keys = submission.row_keys();
  keys.push_back(row_key::resource(claimed));
  Time now;
  std::uint64_t revision = 0;
  StoredState stored = ledger.glance(
      [&](const View& view) {
        now = view.now;
        revision = get_row<ledger::ResourceRow>(view.rows, keys.back()).revision;
        return StoredState(view, submission);
      },
      keys);

  std::optional<Stop> stop = screen(ledger, submission, stored, now);
  std::optional<Outcome> outcome;
  if (stop && stop->type == Stop::Type::repeat) {
    // It goes on with its first envelope, which is the one that approvers have seen.
    if (stored.is_renamed && stored.row->state == State::waiting) {
      return resume(ledger, request_name(stored.name), std::move(submission.user), nullptr,
                    submission.traceparent);
    }
    outcome = ledger.read([&](const View& view) { return recall(view, stored, *stop); },
                          {row_key::request(stored.name), row_key::request_records(stored.name)});
  } else if (stop) {
    ledger.write(
        [&](Writer& writer) {
          stored = StoredState(writer, submission);
          stop = screen(ledger, submission, stored, writer.now);
          outcome = stop ? std::optional(settle(writer, submission, stored, *stop)) : std::nullopt;
        },
        keys);
  }
  if (outcome) {
    if (submission.authentic.value_or(false) && stored.capability != nullptr) {
      outcome->capability = stored.capability->name;
    }
    return std::move(*outcome);
  }

  if (const auto& resources = submission.target.resources; resources != std::vector{claimed}) {
    revision = ledger.glance(
        [&](const View& view) { return ledger::revision_of(view.rows, resources); }, {});
  }
  return Verified(ledger, std::move(submission), stored, revision);
}

Verification verify(Ledger& ledger, std::string_view envelope, std::optional<policy::User> user,
                    std::string_view traceparent) {
  const ForkGuard guard;
  if (envelope.size() > envelope::kMaxSize) {
    return reject_unreadable(ledger, envelope, {"too_large", "", "An envelope is at most 1 MiB."});
  }
  std::optional<envelope::Request> parsed;
  try {
    parsed = envelope::Request::parse(envelope);
  } catch (const Error& error) {
    if (error.fault() != Fault::invalid) throw;
    return reject_unreadable(ledger, envelope, {"malformed", "", error.what()});
  }
  Submission submission(ledger, std::move(*parsed), std::move(user));
  submission.traceparent = records::traceparent_in(traceparent);
  const json::Value* context = submission.envelope.jws.payload().find("context");
  const json::Value* claimed = context != nullptr ? context->find("traceparent") : nullptr;
  if (submission.traceparent.empty() && claimed != nullptr) {
    submission.traceparent = records::traceparent_in(claimed->string());
  }
  return examine(ledger, std::move(submission));
}

Verification resume(Ledger& ledger, std::string_view request, std::optional<policy::User> user,
                    const crypto::Signer* executor, std::string_view traceparent) {
  const ForkGuard guard;
  const Tag name = parse_request_name(request);
  std::optional<Outcome> finished;
  const auto evidence = ledger.read(
      [&](const View& view) {
        const RequestRow row = require_request(view.rows, name);
        const auto decision = view.unarchived_record(view.records_of(name, row).decided);
        auto kept = decision ? decision->shows<records::Decision>() : std::nullopt;
        finished.reset();
        if (!kept || kept->envelope.empty()) finished = describe(view, name, row);
        return kept;
      },
      {row_key::request(name), row_key::request_records(name)});
  if (finished) return std::move(*finished);

  auto claims = envelope::Request::parse(evidence->envelope);
  if (claims.user && !user) {
    fail(Fault::invalid, "resuming {} needs its user, {}, with their current roles", request,
         quote(*claims.user));
  }
  if (user && !user->tenant.empty() && !evidence->tenant.empty() &&
      user->tenant != evidence->tenant) {
    fail(Fault::refused, "{} is not a request of this tenant", request);
  }
  Submission submission(ledger, std::move(claims), std::move(user));
  submission.resuming = name;
  submission.traceparent = records::traceparent_in(traceparent);
  if (submission.traceparent.empty()) submission.traceparent = evidence->traceparent;
  // A request stays with the tenant that it was made for.
  if (!evidence->tenant.empty()) submission.host_tenant = evidence->tenant;
  if (submission.user) submission.user->tenant = submission.host_tenant;
  if (executor != nullptr) {
    submission.executor_key = executor->public_key().kid();
    submission.claim = envelope::sign(*executor, envelope::kClaimType,
                                      json::Object{{"gate", ledger.identity().id},
                                                   {"iat", unix_seconds(submission.received)},
                                                   {"request", request_name(name)}});
    if (!envelope::Jws::parse(submission.claim, envelope::kClaimType)
             .signed_by(executor->public_key())) {
      fail(Fault::key, "the executor's private key does not match its public key");
    }
  }
  return examine(ledger, std::move(submission));
}

}  // namespace wg::requests
