#include "admin/repairs.hpp"

#include "admin/carry_over.hpp"
#include "crypto/hash.hpp"
#include "envelope/request.hpp"
#include "requests/decision.hpp"
#include "requests/freeze.hpp"

namespace wg::admin {
namespace {

// The claims that its agent would have signed. A key that is thrown away lets the envelope's own
// parser check them.
envelope::Request claims_of(const View& view, const policy::Policy& policy,
                            const MissingWrite& write, const std::string& resource) {
  json::Object claims{{"args", write.args},
                      {"aud", view.ledger.identity().audience},
                      {"capability", write.capability},
                      {"iss", write.agent},
                      {"jti", write.id},
                      {"policy", policy.name},
                      {"resource", resource}};
  if (write.user && !write.user->id.empty()) claims.set("sub", write.user->id);
  const auto key = crypto::generate_memory_key(crypto::Algorithm::ed25519);
  return envelope::Request::parse(envelope::sign_request(*key, std::move(claims), write.ran));
}

policy::Assessment assess_missing(const policy::Capability& capability, policy::Inputs inputs) {
  json::Value history = json::Object();
  for (const policy::Lookup& lookup : policy::history_of(capability, inputs)) {
    history.object().set(lookup.name, 0);
  }
  inputs.history = &history;
  policy::Assessment assessment = policy::assess(capability, inputs);
  for (const policy::Reason& error : assessment.errors) {
    const auto& limits = capability.limits;
    if (std::any_of(limits.begin(), limits.end(),
                    [&](auto& limit) { return limit.id == error.rule; })) {
      fail(Fault::invalid, "the limit {} cannot count this write: {}", error.rule, error.message);
    }
  }
  return assessment;
}

json::Value enter(Writer& writer, const MissingWrite& write, std::string_view by) {
  const auto policy = writer.active_policy();
  const policy::Capability* capability = policy->find(write.capability);
  if (capability == nullptr || capability->effect != policy::Effect::write) {
    fail(Fault::invalid, "{} has no write {}", policy->label(), quote(write.capability));
  }
  if (const auto wrong = policy::check_args(*capability, write.args); !wrong.empty()) {
    fail(Fault::invalid, "{}", wrong[0].message);
  }
  const json::Value args = policy::with_defaults(*capability, write.args).value_or(write.args);
  const auto target = policy::target_of(*capability, args, write.user);
  if (!target) fail(Fault::invalid, "its arguments and user do not name a resource");

  requests::Submission submission(
      writer.ledger,
      claims_of(writer, *policy, write, target->written.empty() ? target->claim : target->written),
      write.user);
  const requests::StoredState stored(writer, submission);
  if (policy->tenants && stored.tenant.empty()) fail(Fault::invalid, "its user needs a tenant");
  const std::string request = records::request_name(stored.name);
  if (stored.row && stored.row->state != records::State::denied) {
    if (stored.row->state == records::State::done && stored.row->intent == submission.intent) {
      return json::Object{{"entered", false}, {"request", request}};
    }
    fail(Fault::refused, "the gate knows this id as {}, which is {}{}", request,
         name_of(stored.row->state),
         stored.row->is_open() ? "; `writgate resolve` says how it ended" : "");
  }
  submission.conforms_to = stored.active;
  submission.target =
      requests::keyed_target(writer.secret(), stored.tenant, write.capability, *target);

  const json::Value facts = policy::conform_facts(*capability, write.facts);
  const policy::Assessment assessment = assess_missing(
      *capability,
      {args, facts, submission.user, write.agent, target->claim, write.ran, stored.tenant});
  records::Entered::Evidence evidence{.claims = submission.envelope.jws.payload(),
                                      .intent = submission.intent_digest,
                                      .tenant = submission.host_tenant,
                                      .subject = assessment.subject,
                                      .facts = facts,
                                      .now = write.ran,
                                      .note = write.note};
  if (const auto& user = submission.user) evidence.user = {user->id, user->roles};
  ledger::Binding binding{
      .intent = submission.intent,
      .issued = unix_seconds(write.ran),
      .targets = {submission.target},
      .charges = requests::keyed_charges(writer.secret(), *stored.active, assessment.counts)};
  if (policy->tenants) binding.tenant = records::tenant_label(writer.secret(), stored.tenant);
  writer.append({.body = records::Entered{std::string(by), policy->label(), write.ran},
                 .request = stored.name,
                 .state = records::State::done,
                 .agent = write.agent,
                 .capability = write.capability},
                {records::to_members(evidence),
                 requests::labels_of(writer.secret(), submission, stored, assessment.subject),
                 records::Sealed{std::move(binding)}});
  return json::Object{{"entered", true}, {"request", request}};
}

// The latest time that the state holds. A write can end under a wrong clock without moving the
// gate's time, and would then have duplicates until that time came.
Time latest_time(const View& view) {
  Time latest = std::max(view.now, view.control().restored_at);
  store::Scan ahead = view.records_between(view.clock, std::nullopt);
  ahead.end = view.head.size;
  ahead.newest_first = true;
  view.chained.scan(ahead, [&](const store::EntryView& entry) {
    const records::Record record = records::parse_record(entry.index, entry.line, "");
    if (record.state == records::State::done) latest = std::max(latest, record.time);
    return !record.is<records::ClockMend>();
  });
  return latest;
}

}  // namespace

json::Value mend_clock(Ledger& ledger, const Activation& how) {
  ledger.catch_up();
  const auto [from, to] =
      ledger.read([](const View& view) { return std::pair(latest_time(view), view.clock); });
  json::Object report{{"from", format_time(from)}, {"mended", false}, {"to", format_time(to)}};
  if (from <= to + store::kTimeTolerance) return report;

  CarryOver carry_over(ledger, nullptr, Occasion::clock_mend);
  if (!how.reset_counts || !how.rename_resources) check_gaps(carry_over.find_gaps(), how);
  if (how.dry_run) return report;
  carry_over.run([&, ahead = from](Writer& writer, const auto& generations, const Gaps& gaps) {
    check_gaps(gaps, how);
    writer.append({records::ClockMend{how.by, ahead, !gaps.counts.empty()}},
                  {records::to_members(records::ClockMend::Evidence{.generations = generations})});
  });
  report.set("mended", true);
  return report;
}

json::Value enter_write(Ledger& ledger, const MissingWrite& write, std::string_view by) {
  json::Value answer;
  ledger.write([&](Writer& writer) {
    if (!writer.control().restored) {
      fail(Fault::refused, "a write is entered only after a restore, before it is reconciled");
    }
    if (ledger::get_row<requests::Freeze>(writer.rows, requests::kFreezeKey).holds(writer.clock)) {
      fail(Fault::refused, "an activation is under way; try again in a moment");
    }
    if (write.ran > writer.now) fail(Fault::invalid, "its time is in the future");
    answer = enter(writer, write, by);
  });
  return answer;
}

}  // namespace wg::admin
