#include "requests/card.hpp"

#include <algorithm>
#include <set>

#include "policy/card.hpp"
#include "policy/succession.hpp"
#include "requests/listing.hpp"
#include "requests/writs.hpp"

namespace wg::requests {
namespace {

// What `place`, such as "facts.invoice.total", holds in a logged request. Null if it is no path of
// plain names.
json::Value value_at(const records::LoggedRequest& request, std::string_view place) {
  const json::Value both = json::Object{{"args", request.args}, {"facts", request.facts}};
  const json::Value* value = &both;
  for (std::size_t start = 0; value != nullptr && start <= place.size();) {
    const std::size_t end = std::min(place.find('.', start), place.size());
    value = value->find(place.substr(start, end - start));
    start = end + 1;
  }
  return value != nullptr ? *value : json::Value();
}

}  // namespace

std::string executor_of(const View& view, const RequestRow& row) {
  if (!row.is_pending()) return row.executor;
  const auto policy = view.active_policy();
  const policy::Capability* capability = policy->find(row.open->capability);
  return capability != nullptr ? capability->executor : row.executor;
}

json::Object ending_terms(const View& view, const Tag& name, const RequestRow& row) {
  return {{"gate", view.ledger.identity().id},
          {"record", view.records_of(name, row).last},
          {"request", request_name(name)}};
}

json::Object headline(const policy::Capability& capability, const Record& decision,
                      const std::optional<records::LoggedRequest>& logged) {
  if (!logged) {
    const auto* body = decision.as<records::Decision>();
    if (body == nullptr || !body->public_args) return {};
    return policy::show_public_card(capability, *body->public_args);
  }
  if (!logged->facts.is_null()) return policy::show_card(capability, logged->args, logged->facts);
  // It was refused before any facts were loaded, perhaps for its arguments.
  if (!policy::check_args(capability, logged->args).empty()) return {};
  return policy::show_card(capability,
                           policy::with_defaults(capability, logged->args).value_or(logged->args),
                           logged->facts);
}

Card::Card(const View& view, const Tag& name, const RequestRow& row)
    : view_(view), name_(name), row_(row) {
  if (row.is_pending()) progress_.emplace(view, name, row);
  // Approvers see what they sign for, which a later decision in the same round has not changed.
  decision_ = progress_ && progress_->round()
                  ? progress_->round()->asked()
                  : view.unarchived_record(view.records_of(name, row).decided);
  if (!decision_) return;
  logged_ = records::LoggedRequest::of(*decision_);
  if (decision_->capability.empty()) return;
  policy_ = view.policy(records::policy_of(*decision_));
  capability_ = policy_->find(decision_->capability);
  if (logged_ && !logged_->facts.is_null()) logged_->fill_defaults(*capability_);
}

void Card::prefetch(const View& view, const std::vector<Tag>& names) {
  if (!view.ledger.store().is_shared()) return;
  for (const Tag& name : names) view.prefetch_request(name);
  std::vector<std::uint64_t> indexes;
  std::vector<std::string> keys;
  for (const Tag& name : names) {
    const auto row = find_row<RequestRow>(view.rows, row_key::request(name));
    if (!row) continue;
    const auto known = get_row<ledger::RequestRecords>(view.rows, row_key::request_records(name));
    indexes.insert(indexes.end(), {known.decided, known.asked, known.changed, known.finished});
    indexes.insert(indexes.end(), known.approvals.begin(), known.approvals.end());
    if (!row->is_pending()) continue;
    for (const Tag& resource : row->open->resources()) keys.push_back(row_key::resource(resource));
    for (const auto& charge : row->open->charges) keys.push_back(row_key::counter(charge.counter));
  }
  std::erase(indexes, 0);  // which stands for none
  view.rows.prefetch(keys);
  view.chained.prefetch_entries(indexes);
}

bool Card::is_ready() const {
  if (progress_) return progress_->is_ready();
  if (row_.state != State::running || view_.control().is_paused(row_.open->capability))
    return false;
  const auto key = find_row<KeyRow>(view_.rows, row_key::key(row_.open->key));
  return key && key->state != KeyState::revoked && may_attempt_again(view_, row_, capability_) &&
         may_attempt_again(view_, row_, view_.active_policy()->find(row_.open->capability));
}

// The active policy says who decides, whichever one asked.
std::vector<policy::Requirement> Card::requirements() const {
  if (!decision_) return {};
  const auto active = view_.active_policy();
  const policy::Capability* capability = active->find(decision_->capability);
  if (capability == nullptr) return {};
  return progress_ && progress_->round() ? progress_->requirements()
                                         : policy::all_requirements(*capability);
}

bool Card::is_for(const approvals::Approver& approver) const {
  if (!decision_ || !approvals::is_of_tenant(view_, approver, row_.tenant)) return false;
  return std::ranges::any_of(requirements(), [&](const auto& requirement) {
    // Someone with the role sees their own request too, though another must decide it.
    return approvals::fulfils(approver, requirement,
                              requirement.by_user && logged_ ? logged_->user : std::nullopt);
  });
}

bool Card::may_be_ended_by(const approvals::Approver& approver) const {
  return logged_ && approvals::is_of_tenant(view_, approver, row_.tenant) &&
         std::ranges::any_of(requirements(), [&](const auto& requirement) {
           return !requirement.by_user && approvals::fulfils(approver, requirement, logged_->user);
         });
}

std::string Card::labels_for(const approvals::Approver& approver) const {
  const std::string tenant = row_.tenant ? logged_.value().evidence.tenant : "";
  return decision_.value().labels +
         std::string(records::user_label(view_.secret(), tenant, approver.name).view());
}

json::Object Card::summary() const {
  const bool under_way = row_.is_open() && !row_.is_overdue(view_.now) && decision_;
  json::Object card{{"request", request_name(name_)},
                    {"state", shown_state(row_, view_.now)},
                    {"reasons", reasons_to_json(under_way ? reasons_of(*decision_)
                                                          : describe(view_, name_, row_).reasons)}};
  const auto add = [&](std::string_view member, const std::string& text) {
    if (!text.empty()) card.set(member, text);
  };
  add("executor", executor_of(view_, row_));
  if (row_.is_open() && row_.open->deadline) add("deadline", format_time(*row_.open->deadline));
  if (row_.state == State::running && row_.open->marked) card.set("marked", true);
  if (!decision_) return card;

  add("agent", decision_->agent);
  add("capability", decision_->capability);
  add("policy", records::policy_of(*decision_));
  add("time", format_time(decision_->time));
  if (const auto* decision = decision_->as<records::Decision>()) {
    add("key", decision->key);
    if (decision->public_args) card.set("public", *decision->public_args);
  }
  if (capability_ != nullptr) {
    card.set("description", capability_->description);
    json::Object shown = headline(*capability_, *decision_, logged_);
    if (!shown.empty()) card.set("card", std::move(shown));
  }
  if (logged_) {
    card.set("args", logged_->args);
    add("resource", logged_->resource);
    if (row_.tenant) add("tenant", logged_->evidence.tenant);
    if (logged_->user) card.set("user", records::user_to_json(*logged_->user));
  }
  if (progress_) add_progress(card);
  if (!progress_ && is_ready()) card.set("ready", true);
  return card;
}

void Card::add_ending(json::Object& card) const {
  std::set<std::string> roles;
  for (const policy::Requirement& requirement : requirements()) {
    if (!requirement.by_user) roles.insert(requirement.roles.begin(), requirement.roles.end());
  }
  card.set("ending_roles", json::Array(roles.begin(), roles.end()));
  card.set("ending_terms", ending_terms(view_, name_, row_));
}

void Card::add_progress(json::Object& card) const {
  card.set("ready", is_ready());
  if (const auto hold = progress_->is_approved() ? progress_->hold(true) : std::nullopt) {
    card.set("held", records::to_members(*hold));
  }
  const auto& round = progress_->round();
  if (!round) return;

  std::vector<std::string> given, revoked, roles;
  for (const auto& vote : round->given()) {
    auto& names = vote.revoked ? revoked : given;
    if (std::find(names.begin(), names.end(), vote.approver.name) == names.end()) {
      names.push_back(vote.approver.name);
    }
  }
  json::Array each;
  std::int64_t needed = 0;
  for (const policy::Requirement& requirement : progress_->requirements()) {
    json::Object item{{"given", round->count_for(requirement)}, {"needed", requirement.count}};
    requirement.by_user ? item.set("user", true)
                        : item.set("roles", json::array_of(requirement.roles));
    each.emplace_back(std::move(item));
    needed = std::max(needed, requirement.count);
    roles.insert(roles.end(), requirement.roles.begin(), requirement.roles.end());
  }
  std::sort(roles.begin(), roles.end());
  roles.erase(std::unique(roles.begin(), roles.end()), roles.end());
  json::Object approvals{{"given", json::array_of(given)},
                         {"needed", needed},
                         {"requirements", std::move(each)},
                         {"roles", json::array_of(roles)}};
  if (!revoked.empty()) approvals.set("revoked", json::array_of(revoked));
  card.set("approvals", std::move(approvals));
  card.set("outdated", round->is_outdated());
  add_changes(card);
  add_declined(card);
}

void Card::add_changes(json::Object& card) const {
  if (logged_->evidence.changed.empty()) return;
  std::optional<records::LoggedRequest> before;
  for (auto index = decision_->after; index && !before;) {
    const Record record = view_.record(*index);
    if (record.state == State::waiting) before = records::LoggedRequest::of(record);
    index = record.after;
  }
  json::Array changes;
  for (const std::string& place : logged_->evidence.changed) {
    json::Object change{{"what", place}};
    if (before && (place.starts_with("facts.") || place.starts_with("args."))) {
      change.set("was", value_at(*before, place));
      change.set("is", value_at(*logged_, place));
    }
    changes.emplace_back(std::move(change));
  }
  card.set("changed", std::move(changes));
}

void Card::add_declined(json::Object& card) const {
  const std::string& earlier = logged_->evidence.declined_before;
  if (earlier.empty()) return;
  const Tag name = parse_request_name(earlier);
  json::Object declined{{"request", earlier}};
  if (const auto record = view_.unarchived_record(
          view_.records_of(name, require_request(view_.rows, name)).changed)) {
    declined.set("time", format_time(record->time));
    if (const auto vote = record->shows<records::Approval>()) {
      declined.set("by", vote->approver);
      if (!vote->note.empty()) declined.set("note", vote->note);
    }
  }
  card.set("declined_before", std::move(declined));
}

json::Object Card::whole() const {
  json::Object card = summary();
  if (!logged_) return card;
  // One that is pending and overdue has lapsed, and one that runs and is overdue is in doubt.
  if (row_.is_open() && row_.is_pending() != row_.is_overdue(view_.now)) add_ending(card);
  if (logged_->context) card.set("context", *logged_->context);
  if (logged_->writ) card.set("writ", describe_writ(view_, *logged_->writ));
  if (logged_->evidence.facts) card.set("facts", logged_->facts);
  if (logged_->evidence.history) card.set("history", *logged_->evidence.history);
  if (logged_->evidence.totals) add_totals(card);
  if (capability_ != nullptr) {
    if (const auto unbound = policy::volatile_facts(*capability_); !unbound.empty()) {
      card.set("volatile", json::array_of(unbound));
    }
  }
  if (progress_ && progress_->round() && !row_.is_overdue(view_.now)) {
    card.set("terms", progress_->round()->terms());
  }
  return card;
}

// The evidence keeps each limit's total. The rest comes from assessing the request again.
void Card::add_totals(json::Object& card) const {
  json::Array then;
  for (const auto& demand : policy::assess(*capability_, logged_->inputs(*policy_)).demands) {
    if (const json::Value* total = logged_->evidence.totals->find(demand.name)) {
      then.push_back(total_to_json(demand, *total));
    }
  }
  card.set("totals", std::move(then));
  if (!progress_) return;
  json::Array now;
  for (const Progress::Total& total : progress_->totals()) {
    json::Object& shown = now.emplace_back(total_to_json(total.demand, total.total)).object();
    shown.set("counter", to_hex(pack(total.counter)));  // equal for requests that share it
    if (total.demand.limit->asks_approval) shown.set("over", "approval");
  }
  card.set("totals_now", std::move(now));
}

}  // namespace wg::requests
