#include "queue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "parts.hpp"

namespace writgate::console {
namespace {

// Past this many records, listing the requests again is quicker than following them.
constexpr std::uint64_t kMostToFollow = 100000;

Names names_in(const Node& array) {
  Names names;
  for (const Node& item : array) names.emplace(item.text());
  return names;
}

// Whether it may change who must approve any request, or whose approvals count.
bool affects_all(const Node& record) {
  const std::string_view type = record["type"].text();
  return type == "policy" || type == "restore" || type == "clock" ||
         (record["action"].text() == "revoke" && record["role"].text() != "agent");
}

}  // namespace

Person::Person(const Node& session)
    : name(session["name"].text()),
      roles(names_in(session["roles"])),
      tenant(session["tenant"].text()) {}

Approvals::Approvals(const Node& request)
    : user_(request["user"]["id"].text()), given_(names_in(request["approvals"]["given"])) {
  for (const Node& item : request["approvals"]["requirements"]) {
    requirements_.push_back(
        {names_in(item["roles"]), count_of(item["given"]) >= count_of(item["needed"])});
  }
}

bool Approvals::names(const Requirement& requirement, const Person& person) const {
  if (requirement.roles.empty()) return person.name == user_;
  return std::ranges::any_of(requirement.roles,
                             [&](const std::string& role) { return person.roles.contains(role); });
}

bool Approvals::counts(const Requirement& requirement, const Person& person) const {
  return names(requirement, person) && (requirement.roles.empty() || person.name != user_);
}

bool Approvals::is_complete() const {
  return std::ranges::all_of(requirements_, &Requirement::is_met);
}

bool Approvals::concerns(const Person& person) const {
  return std::ranges::any_of(requirements_, [&](const auto& one) { return names(one, person); });
}

bool Approvals::may_vote(const Person& person) const {
  return std::ranges::any_of(requirements_, [&](const auto& one) { return counts(one, person); });
}

bool Approvals::waits_for(const Person& person) const {
  return !has_approved(person) && std::ranges::any_of(requirements_, [&](const auto& one) {
    return !one.is_met && counts(one, person);
  });
}

Waiting::Waiting(const Node& request)
    : name(request["request"].text()),
      tenant(request["tenant"].text()),
      time(request["time"].text()),
      deadline(request["deadline"].text()),
      words(lower_case(fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}", name, tenant,
                                   request["card"]["title"].text(), request["resource"].text(),
                                   request["user"]["id"].text(), request["agent"].text(),
                                   request["capability"].text()))),
      amount(Amount::of(request).number),
      approvals(request) {
  for (const Node& total : request["totals_now"]) {
    charges.emplace(total["counter"].text(), Figure(total["amount"].json()));
  }
}

Queue::Queue(Gate& gate)
    : gate_(gate), background_([this](const std::stop_token& /*stop*/) {
        const std::lock_guard lock(mutex_);
        catch_up();
      }) {}

Queue::Requests Queue::waiting(std::string_view now) {
  const std::lock_guard lock(mutex_);
  catch_up();
  Requests open;
  for (const auto& [name, request] : requests_) {
    if (request->deadline > now) open.push_back(request);
  }
  return open;
}

void Queue::catch_up() {
  const Doc about = gate_.call(writgate_gate_info);
  const std::uint64_t size = count_of(about["size"]);
  if (next_ == 0 || size < next_ || size - next_ > kMostToFollow) return list_all();
  while (next_ < size) {
    const Doc page = gate_.call(writgate_gate_log_search, Object{{"from", next_}, {"limit", 1000}});
    Names changed;
    for (const Node& record : page["records"]) {
      if (affects_all(record)) return list_all();
      const std::string_view name = record["request"].text();
      if (record["state"].text() == "waiting" || requests_.contains(name)) changed.emplace(name);
    }
    for (const std::string& name : changed) look_at(name);
    next_ =
        page["more"].is_true() ? count_of(page["next"]) : std::max(size, count_of(page["next"]));
  }
}

void Queue::list_all() {
  next_ = 0;
  requests_.clear();
  // What changes during the listing is looked at again afterwards.
  const Doc about = gate_.call(writgate_gate_info);
  Doc options = Doc::parse(R"({"state": "waiting", "limit": 1000})");
  for (bool more = true; more;) {
    const Doc page = gate_.call(writgate_gate_requests, options);
    for (const Node& request : page["requests"]) {
      const auto listed = std::make_shared<const Waiting>(request);
      requests_[listed->name] = listed;
      if (listed->approvals.is_complete()) look_at(listed->name);  // for its charges
    }
    more = page["more"].is_true();
    options.set_json("/from", page["next"].json());
  }
  next_ = count_of(about["size"]);
}

void Queue::look_at(const std::string& name) {
  const Doc review = gate_.call(writgate_gate_review, Doc().set("/request", name));
  if (review["state"].text() == "waiting") {
    requests_[name] = std::make_shared<const Waiting>(review);
  } else {
    requests_.erase(name);
  }
}

Charges approved_charges(const Queue::Requests& requests) {
  Charges sums;
  for (const auto& request : requests) {
    if (!request->approvals.is_complete()) continue;
    for (const auto& [counter, amount] : request->charges) sums[counter] = sums[counter] + amount;
  }
  sums.erase("");
  return sums;
}

}  // namespace writgate::console
