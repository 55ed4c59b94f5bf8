#include "gate/requests.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "envelope/request.hpp"
#include "gate/decision.hpp"
#include "gate/gate.hpp"
#include "gate/terms.hpp"

namespace wg::gate {
namespace {

// The active policy decides who will execute a request that has yet to start.
std::string executor_of(const View& view, const RequestRow& row) {
  if (!row.is_pending()) return row.executor;
  const auto policy = view.active_policy();
  const policy::Capability* capability = policy->find(row.capability);
  return capability != nullptr ? capability->executor : "";
}

class RequestCard {
 public:
  RequestCard(const View& view, const Tag& name, const RequestRow& row)
      : view_(view), name_(name), row_(row), decision_(view.record(row.decided)) {
    if (const json::Value* label = decision_.body.find("policy");
        label != nullptr && decision_.body.find("capability") != nullptr) {
      policy_ = view.policy(label->string());
      capability_ = policy_->find(decision_.body.at("capability").string());
    }
    if (row.is_pending()) approvals_ = standing_approvals(view, row);
  }

  [[nodiscard]] bool is_ready() const {
    if (!row_.is_pending() || row_.is_overdue(view_.now)) return false;
    return row_.state == State::queued || std::ssize(approvals_) >= capability_->approvers.count ||
           is_outdated(view_, row_, decision_);
  }

  [[nodiscard]] bool may_be_approved_by(const std::vector<std::string>& roles) const {
    if (capability_ == nullptr) return false;
    const auto& wanted = capability_->approvers.roles;
    return std::find_first_of(wanted.begin(), wanted.end(), roles.begin(), roles.end()) !=
           wanted.end();
  }

  json::Object summary() {
    json::Object card{{"request", request_name(name_)},
                      {"state", shown_state(row_, view_.now)},
                      {"reasons", reasons_to_json(row_.is_open() && !row_.is_overdue(view_.now)
                                                      ? reasons_of(decision_)
                                                      : describe(view_, name_, row_).reasons,
                                                  true)}};
    for (const char* member : {"agent", "capability", "key", "policy", "time"}) {
      if (const json::Value* value = decision_.body.find(member)) card.set(member, *value);
    }
    if (capability_ != nullptr) card.set("description", capability_->description);
    if (const std::string executor = executor_of(view_, row_); !executor.empty()) {
      card.set("executor", executor);
    }
    if (row_.is_open() && row_.deadline != Time()) card.set("deadline", format_time(row_.deadline));
    if (const json::Value* envelope = decision_.shows("envelope")) {
      claims_ = envelope::Request::parse(envelope->string());
      card.set("args", claims_->args());
      card.set("resource", claims_->resource);
    }
    if (const json::Value* user = decision_.shows("user")) card.set("user", *user);
    if (row_.is_pending()) add_approvals(card);
    return card;
  }

  json::Object whole() {
    json::Object card = summary();
    if (!claims_) return card;
    if (const json::Value* context = claims_->jws.payload().find("context")) {
      card.set("context", *context);
    }
    if (const json::Value* facts = decision_.shows("facts")) card.set("facts", *facts);
    if (decision_.shows("totals") != nullptr) card.set("totals", totals());
    if (row_.is_pending() && !row_.binding.terms.empty() && !row_.is_overdue(view_.now)) {
      json::Object terms = Terms::of(view_, decision_).to_json(view_.gate.identity().id);
      terms.set("record", row_.decided);
      card.set("terms", std::move(terms));
    }
    return card;
  }

 private:
  void add_approvals(json::Object& card) const {
    card.set("ready", is_ready());
    if (row_.binding.terms.empty()) return;
    json::Array given;
    for (const Record& approval : approvals_) given.push_back(*approval.shows("approver"));
    card.set("approvals", json::Object{{"given", std::move(given)},
                                       {"needed", capability_->approvers.count},
                                       {"roles", json::array_of(capability_->approvers.roles)}});
    card.set("outdated", is_outdated(view_, row_, decision_));
  }

  // The evidence keeps each limit's total. The rest comes from assessing the request again.
  [[nodiscard]] json::Array totals() const {
    const json::Value& evidence = *decision_.evidence;
    const json::Value* user_json = evidence.find("user");
    const auto user = parse_user(user_json != nullptr ? *user_json : json::Value());
    const auto assessment =
        policy::assess(*capability_, {claims_->args(), evidence.at("facts"), user, claims_->agent,
                                      claims_->resource, time_at(evidence, "now")});
    return totals_to_json(assessment.demands, evidence.at("totals"));
  }

  const View& view_;
  const Tag& name_;
  const RequestRow& row_;
  const Record decision_;
  std::shared_ptr<const policy::Policy> policy_;
  const policy::Capability* capability_ = nullptr;
  std::vector<Record> approvals_;
  std::optional<envelope::Request> claims_;
};

// The stored states in which to look for those that a filter names.
std::vector<State> states_for(std::string_view shown) {
  if (shown.empty()) return {State::waiting, State::queued, State::running};
  if (shown == "ready") return {State::waiting, State::queued};
  if (shown == "in_doubt") return {State::running};
  if (shown == "denied") return {State::denied, State::declined, State::waiting, State::queued};
  if (shown == "done") return {State::done, State::read};
  const std::vector<std::string_view> known{"waiting", "queued", "running", "failed",
                                            "ready",   "denied", "done",    "in_doubt"};
  if (std::find(known.begin(), known.end(), shown) != known.end()) return {parse_state(shown)};
  fail(Fault::invalid,
       "{} is not a state: one of waiting, queued, ready, running, in_doubt, done, "
       "failed and denied{}",
       quote(shown), suggestion(shown, known));
}

void each_request_in(const View& view, State state, std::uint64_t first,
                     const RequestVisitor& visit) {
  if (RequestRow{.state = state}.is_open()) {
    each_open_request(view.rows, state, visit, first);
    return;
  }
  view.rows.scan({.first = first, .containing = {fmt::format(R"("state":"{}")", name_of(state))}},
                 [&](const store::EntryView& entry) {
                   const Record record = parse_record(view.gate.secret(), entry);
                   const json::Value* request = record.body.find("request");
                   if (request == nullptr) return true;
                   const Tag name = parse_request_name(request->string());
                   const RequestRow row = require_request(view.rows, name);
                   return row.state != state || row.changed != entry.index || visit(name, row);
                 });
}

}  // namespace

std::string_view shown_state(const RequestRow& row, Time now) {
  if (row.is_overdue(now)) return row.state == State::running ? "in_doubt" : "denied";
  if (row.state == State::declined) return "denied";
  return name_of(row.state == State::read ? State::done : row.state);
}

json::Array totals_to_json(const std::vector<policy::Demand>& demands, const json::Value& logged) {
  json::Array totals;
  for (const policy::Demand& demand : demands) {
    const auto& window = demand.limit->window;
    totals.emplace_back(json::Object{{"amount", demand.amount},
                                     {"limit", demand.limit->id},
                                     {"max", demand.max},
                                     {"total", logged.at(demand.limit->id)},
                                     {"window", window ? format_duration(*window) : "forever"}});
  }
  return totals;
}

bool is_outdated(const View& view, const RequestRow& row, const Record& decision) {
  if (decision.body.at("policy").string() != view.active_policy()->label()) return true;
  if (!row.binding.is_write()) return false;
  const auto resource = get_row<ResourceRow>(view.rows, row_key::resource(row.binding.resource()));
  return json::Value(resource.revision) != decision.evidence.value().at("revision");
}

json::Value list_requests(Gate& gate, const RequestFilter& filter) {
  const std::string wanted = filter.state == "needs_approval" ? "waiting" : filter.state;
  return gate.read([&](const View& view) -> json::Value {
    std::map<std::uint64_t, json::Value> found;
    for (const State state : states_for(wanted)) {
      std::size_t count = 0;
      each_request_in(view, state, filter.from, [&](const Tag& name, const RequestRow& row) {
        const std::string_view shown = shown_state(row, view.now);
        if (wanted.empty() || wanted == "ready" ? shown == "denied" : shown != wanted) return true;
        if (filter.executor && *filter.executor != executor_of(view, row)) return true;
        RequestCard card(view, name, row);
        if (filter.roles && !card.may_be_approved_by(*filter.roles)) return true;
        if (wanted == "ready" && !card.is_ready()) return true;
        found.emplace(row.changed, card.summary());
        return ++count <= filter.limit;
      });
    }
    json::Array requests;
    auto item = found.begin();
    for (; item != found.end() && requests.size() < filter.limit; ++item) {
      requests.push_back(std::move(item->second));
    }
    const bool more = item != found.end();
    return json::Object{{"more", more},
                        {"next", more ? item->first : view.head.size},
                        {"requests", std::move(requests)}};
  });
}

json::Value review(Gate& gate, std::string_view request, const ApproverRoles& roles) {
  const Tag name = parse_request_name(request);
  return gate.read([&](const View& view) -> json::Value {
    const RequestRow row = require_request(view.rows, name);
    RequestCard card(view, name, row);
    if (roles && !card.may_be_approved_by(*roles)) {
      fail(Fault::refused, "{} is not for these roles to approve", request_name(name));
    }
    return card.whole();
  });
}

}  // namespace wg::gate
