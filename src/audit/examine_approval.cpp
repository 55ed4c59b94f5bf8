#include <algorithm>
#include <set>

#include "approvals/votes.hpp"
#include "audit/examiner.hpp"
#include "crypto/hash.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"
#include "passkeys/endings.hpp"
#include "policy/succession.hpp"

namespace wg::audit {
namespace {

constexpr std::string_view kAskedContext = "asked";

// In log format 1 the same terms could be asked for by several records.
Digest terms_digest(json::Value terms) {
  terms.object().erase("record");
  return crypto::sha256(json::canonical(terms));
}

bool may_be_same(const Digest& one, const Digest& other) {
  return one == other || one == Digest() || other == Digest();
}

// What erased evidence no longer tells is taken to fit.
bool may_fulfil(const RequestNotes& notes, const RequestNotes::Vote& vote,
                const policy::Requirement& requirement) {
  if (vote.person == Digest() || (notes.user == Digest() && requirement.by_user)) return true;
  return approvals::fulfils({std::string(vote.person.view()), vote.roles}, requirement,
                            policy::User{std::string(notes.user.view())});
}

bool has_same_amounts(const policy::Assessment& shown, const policy::Assessment& now) {
  std::map<std::string_view, Decimal> amounts;
  for (const policy::Demand& demand : shown.demands) amounts.emplace(demand.name, demand.amount);
  return std::all_of(now.demands.begin(), now.demands.end(), [&](const policy::Demand& demand) {
    const auto was = amounts.find(demand.name);
    return was == amounts.end() || was->second == demand.amount;
  });
}

}  // namespace

void Examiner::check_approval(const records::Approval& approval) {
  const Registry::Key& key = context_.registry.key(approval.key);
  const bool service = key.role == records::Role::approval_service;
  insist((service || key.role == records::Role::approver) && key.state == records::KeyState::live,
         "its key was not a live key of an approver");
  insist(approval.service == (service ? key.owner : ""), "it names another service than its key's");
  RequestNotes notes = require_notes();
  insist(notes.asked.has_value(), "nobody was asked to approve its request");
  insist(is_of_tenant(key, notes), "the approver is not of its request's tenant");

  RequestNotes::Vote given{record_.index, approval.key};
  if (!service) {
    given.person = crypto::sha256(key.owner);
    given.roles = key.roles;
  }
  if (record_.evidence) check_vote(approval, notes, given);
  check_voter(notes, given);
  if (record_.state) return context_.rows.remove(notes_key());
  notes.votes.push_back(std::move(given));
  context_.rows.put(notes_key(), pack(notes));
}

bool Examiner::is_of_tenant(const Registry::Key& key, const RequestNotes& notes) const {
  if (key.tenant == "*") return true;
  if (!notes.has_tenant) return !context_.registry.active().policy->tenants;
  return !key.tenant.empty() && may_be_same(notes.tenant, crypto::sha256(key.tenant));
}

void Examiner::check_ending(const std::string& kid, const std::string& by) {
  if (kid.empty()) {
    return insist(records::approver_of(record_).empty(),
                  "it names an approver who did not sign it");
  }
  const Registry::Key& key = context_.registry.key(kid);
  insist(by.empty() && key.passkey && key.role == records::Role::approver &&
             key.state == records::KeyState::live,
         "the key that ended it was not a live passkey of an approver");
  const RequestNotes notes = require_notes();
  insist(is_of_tenant(key, notes), "the approver is not of its request's tenant");
  const RequestNotes::Vote given{.person = crypto::sha256(key.owner), .roles = key.roles};
  const policy::Capability* capability =
      context_.registry.active().policy->find(record_.capability);
  insist(capability != nullptr, "its policy has no such capability");
  insist(std::ranges::any_of(policy::all_requirements(*capability),
                             [&](const policy::Requirement& requirement) {
                               return !requirement.by_user && may_fulfil(notes, given, requirement);
                             }),
         "the approver has no role that may end it, or is the user who asked");
  if (!record_.evidence) return;

  const auto ending = passkeys::Ending::from_statement(signed_statement());
  insist(ending.terms == json::Value(json::Object{{"gate", context_.identity.id},
                                                  {"record", known_.last},
                                                  {"request", records::request_name(name_)}}),
         "the approver signed for another request, or an earlier state of it");
  insist(ending.state == record_.state, "the approver signed for another ending");
  insist(records::approver_of(record_) == key.owner, "it names another approver");
  const json::Value* note = record_.evidence->find("note");
  insist(ending.note == (note != nullptr ? note->string() : ""),
         "it shows another note than the approver signed");
}

void Examiner::check_vote(const records::Approval& approval, const RequestNotes& notes,
                          RequestNotes::Vote& given) {
  const auto vote = approvals::Vote::from_statement(signed_statement());
  insist(vote.approves == (approval.decision == records::Choice::approve),
         "the approver signed the opposite");
  insist(
      vote.terms.at("request").string() == records::request_name(name_) &&
          vote.terms.at("gate").string() == context_.identity.id &&
          vote.terms.at("record") == json::Value(is_first_format() ? known_.decided : known_.asked),
      "the approver signed for another request, or another round of asking");
  given.terms = terms_digest(vote.terms);
  insist(may_be_same(given.terms, notes.asked.value().terms), "the approver signed other terms");

  const Registry::Key& key = context_.registry.key(approval.key);
  if (key.role == records::Role::approval_service) {
    insist(!vote.approver.empty(), "its service signed for nobody");
    for (const std::string& role : vote.roles) {
      insist(key.roles.empty() || std::count(key.roles.begin(), key.roles.end(), role) > 0,
             "its service may not vouch for the approver's roles");
    }
    given.person = crypto::sha256(vote.approver);
    given.roles = vote.roles;
  }
  const auto evidence = record_.shows<records::Approval>().value();
  insist(crypto::sha256(evidence.approver) == given.person, "it names another approver");
  insist(evidence.roles == given.roles, "it shows other roles than the approver's");
  insist(evidence.note == vote.note, "it shows another note than the approver signed");
}

// The active policy says who decides, whichever one asked.
void Examiner::check_voter(const RequestNotes& notes, const RequestNotes::Vote& given) {
  const AskedNotes& asked = notes.asked.value();
  const auto deciding = is_first_format() ? context_.registry.policy(asked.policy)
                                          : context_.registry.active().policy;
  const policy::Capability* capability = deciding->find(record_.capability);
  insist(capability != nullptr, "its policy has no such capability");
  std::vector<policy::Reason> reasons;
  reasons.reserve(asked.reasons.size());
  for (const auto& [code, rule] : asked.reasons) reasons.push_back({code, rule});
  for (const policy::Requirement& requirement : policy::requirements_of(*capability, reasons)) {
    if (may_fulfil(notes, given, requirement)) return;
  }
  insist(false, given.person == notes.user ? "the approver is the user who asked"
                                           : "the approver has no role that may approve it");
}

// For a decision that goes on. `notes` have the round as it was, and get it as it is left.
void Examiner::follow_round(const records::Decision& decision, const policy::Policy& policy,
                            RequestNotes& notes) {
  const bool waits = record_.state == State::waiting;
  if (decision.asked) {
    insist(notes.asked && *decision.asked == known_.asked,
           "it goes on from a round of asking that is not its request's");
    check_nothing_changed(*notes.asked, policy);
  } else if (waits || (!decision.evaluator && !decision.approvals.empty())) {
    if (decision.evaluator) notes.votes.clear();
    notes.asked = {context_.control.activation, decision.policy, decision.reasons};
    if (record_.evidence) {
      notes.asked->terms =
          terms_digest(approvals::terms_of(context_.identity.id, record_, policy.digest));
      notes.asked->evidence =
          context_.notes_key.seal(json::canonical(*record_.evidence), kAskedContext);
    }
  } else {
    notes.asked.reset();
    notes.votes.clear();
  }
  if (!decision.approvals.empty()) {
    check_approvals_used(decision, *policy.find(record_.capability), notes);
  }
  // A fence may bring a marked write back to its approvals.
  if (!records::is_pending(record_.state.value()) && !decision.marked) {
    notes.asked.reset();
    notes.votes.clear();
  }
}

// What approvals::Round::changes looks for, from the log alone.
void Examiner::check_nothing_changed(const AskedNotes& asked, const policy::Policy& policy) {
  constexpr std::string_view kProblem = "it counts an approval of other terms";
  for (const records::Cause& cause : std::get<records::Decision>(record_.body).reasons) {
    insist(std::count(asked.reasons.begin(), asked.reasons.end(), cause) > 0, kProblem);
  }
  const ledger::OpenRequest& open = row_->open.value();
  insist(context_.ledger == nullptr ||
             ledger::revision_of(context_.rows, open.resources()) == open.revision,
         kProblem);
  if (asked.evidence.empty() || !record_.evidence) return;

  Record then;
  then.evidence = json::parse(context_.notes_key.open(asked.evidence, kAskedContext).value(),
                              "its evidence", {.max_depth = records::kMaxInputDepth + 1});
  records::LoggedRequest shown = records::LoggedRequest::of(then).value();
  const auto before = context_.registry.policy(asked.policy);
  const policy::Capability& capability = *before->find(open.capability);
  shown.fill_defaults(capability);
  const auto& [request, again] = examined_.judged.get();
  insist(
      shown.evidence.intent == request.evidence.intent && shown.args == request.args &&
          policy::task_of(shown.writ.get()) == policy::task_of(request.writ.get()) &&
          policy::changed_facts(capability, shown.facts, *policy.find(record_.capability),
                                request.facts)
              .empty() &&
          has_same_amounts(policy::assess(capability, shown.inputs(*before)), again.assessment) &&
          (asked.activation != context_.control.activation ||
           shown.evidence.revision == request.evidence.revision),
      kProblem);
}

void Examiner::check_approvals_used(const records::Decision& decision,
                                    const policy::Capability& capability,
                                    const RequestNotes& notes) {
  std::vector<const RequestNotes::Vote*> used;
  for (const std::uint64_t index : decision.approvals) {
    const auto vote = std::find_if(notes.votes.begin(), notes.votes.end(),
                                   [&](const auto& given) { return given.record == index; });
    insist(vote != notes.votes.end(), "it counts an approval that was never given");
    insist(may_be_same(vote->terms, notes.asked.value().terms),
           "it counts an approval of other terms");
    insist(context_.registry.key(vote->key).state != records::KeyState::revoked,
           "it counts an approval by a revoked key");
    insist(std::count(used.begin(), used.end(), &*vote) == 0, "it counts one approval twice");
    used.push_back(&*vote);
  }
  const auto requirements = policy::requirements_of(capability, records::reasons_of(record_));
  insist(!requirements.empty(), "its policy names nobody to approve it");
  for (const policy::Requirement& requirement : requirements) {
    std::set<Digest> people;
    std::int64_t nameless = 0;
    for (const RequestNotes::Vote* vote : used) {
      if (vote->person == Digest()) {
        ++nameless;
      } else if (may_fulfil(notes, *vote, requirement)) {
        people.insert(vote->person);
      }
    }
    insist(std::ssize(people) + nameless >= requirement.count, "it went on with too few approvals");
  }
}

}  // namespace wg::audit
