#include "requests/listing.hpp"

#include <algorithm>
#include <set>

#include "requests/card.hpp"

namespace wg::requests {
namespace {

// The stored states in which to look for those that a filter names.
std::vector<State> states_for(std::string_view shown) {
  if (shown.empty()) return {State::waiting, State::queued, State::running};
  if (shown == "ready") return {State::waiting, State::queued, State::running};
  if (shown == "in_doubt") return {State::running};
  if (shown == "denied")
    return {State::denied, State::declined, State::cancelled, State::waiting, State::queued};
  if (shown == "done") return {State::done, State::read};
  const std::vector<std::string_view> known{"waiting", "queued", "running", "failed",
                                            "ready",   "denied", "done",    "in_doubt"};
  if (std::find(known.begin(), known.end(), shown) != known.end())
    return {records::parse_name<State>(shown)};
  fail(Fault::invalid,
       "{} is not a state: one of waiting, queued, ready, running, in_doubt, done, "
       "failed and denied{}",
       quote(shown), suggestion(shown, known));
}

void each_request_in(const View& view, State state, std::uint64_t first,
                     const View::RequestVisitor& visit) {
  if (records::is_open(state)) return view.each_open_request(state, visit, first);
  view.chained.scan(
      {.first = first, .members = {{"state", std::string(name_of(state))}}},
      [&](const store::EntryView& entry) {
        const auto name = records::parse_record(entry.index, entry.line, "").request;
        if (!name) return true;
        const RequestRow row = require_request(view.rows, *name);
        const auto known =
            get_row<ledger::RequestRecords>(view.rows, row_key::request_records(*name));
        return row.state != state || known.changed != entry.index || visit(*name, row);
      });
}

json::Value review_of(const View& view, const Tag& name, const Viewer& viewer,
                      std::string_view tenant) {
  const RequestRow row = require_request(view.rows, name);
  if (!tenant.empty() && row.tenant != records::tenant_label(view.secret(), tenant)) {
    fail(Fault::refused, "{} is not a request of this tenant", request_name(name));
  }
  const Card card(view, name, row);
  if (viewer && !card.is_for(*viewer)) {
    fail(Fault::refused, "{} is not for these roles to approve", request_name(name));
  }
  json::Object whole = card.whole();
  for (const char* member : {"totals", "totals_now"}) {
    json::Value* totals = whole.find(member);
    if (tenant.empty() || totals == nullptr) continue;
    std::erase_if(totals->array(), [](const auto& one) { return one.find("all_tenants"); });
  }
  return whole;
}

}  // namespace

std::string_view shown_state(const RequestRow& row, Time now) {
  if (row.is_overdue(now)) return row.state == State::running ? "in_doubt" : "denied";
  if (row.state == State::declined || row.state == State::cancelled) return "denied";
  return name_of(row.state == State::read ? State::done : row.state);
}

json::Value total_to_json(const policy::Demand& demand, const json::Value& total) {
  json::Object shown{{"amount", demand.amount},
                     {"limit", demand.limit->id},
                     {"max", demand.max},
                     {"total", total},
                     {"window", demand.limit->window.text()}};
  if (demand.name != demand.limit->id) shown.set("key", demand.scope);
  if (demand.limit->spans_tenants) shown.set("all_tenants", true);
  return shown;
}

json::Value list_requests(Ledger& ledger, const RequestFilter& filter) {
  const std::string wanted = filter.state == "needs_approval" ? "waiting" : filter.state;
  const std::vector<State> states = states_for(wanted);
  const Tag tenant = records::tenant_label(ledger.secret(), filter.tenant);
  ledger.catch_up();
  return ledger.read([&](const View& view) -> json::Value {
    std::map<std::uint64_t, json::Value> found;
    for (const State state : states) {
      std::size_t count = 0;
      each_request_in(view, state, filter.from, [&](const Tag& name, const RequestRow& row) {
        const std::string_view shown = shown_state(row, view.now);
        if (wanted.empty() || wanted == "ready" ? shown == "denied" : shown != wanted) return true;
        if (wanted == "ready" && shown == "running") return true;
        if (!filter.tenant.empty() && row.tenant != tenant) return true;
        if (filter.executor && *filter.executor != executor_of(view, row)) return true;
        try {
          const Card card(view, name, row);
          if (filter.viewer && !card.is_for(*filter.viewer)) return true;
          if (wanted == "ready" && !card.is_ready()) return true;
          found.emplace(view.records_of(name, row).changed, card.summary());
        } catch (const ledger::NotChained&) {
          return true;  // it changed after this call began, and the next listing will have it
        }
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

json::Value count_requests(Ledger& ledger) {
  ledger.catch_up();
  return ledger.read([](const View& view) -> json::Value {
    std::map<std::string_view, std::uint64_t> counts{{"in_doubt", 0}};
    for (std::size_t i = 0; i < records::kStateCount; ++i) {
      const auto state = static_cast<State>(i);
      const RequestRow plain{.state = state, .open = ledger::OpenRequest()};
      counts[shown_state(plain, view.now)] += view.head.count_of(state);
    }
    const auto move = [&](const Tag& /*name*/, const RequestRow& row) {
      if (row.is_overdue(view.now)) {
        --counts[name_of(row.state)];
        ++counts[shown_state(row, view.now)];
      }
      return true;
    };
    view.each_open_request(State::running, move);
    view.chained.each(row_key::kDeadlines, [&](const store::Row& listed) {
      const auto name = unpack<Tag>(listed.value);
      const RequestRow row = require_request(view.rows, name);
      return !row.is_pending() || (row.is_overdue(view.now) && move(name, row));
    });
    json::Object all;
    for (const auto& [state, count] : counts) all.set(state, count);
    return all;
  });
}

json::Value review(Ledger& ledger, std::string_view request, const Viewer& viewer,
                   std::string_view tenant) {
  const Tag name = parse_request_name(request);
  return ledger.read([&](const View& view) {
    Card::prefetch(view, {name});
    return review_of(view, name, viewer, tenant);
  });
}

json::Value review_each(Ledger& ledger, const std::vector<std::string>& requests,
                        const Viewer& viewer, std::string_view tenant) {
  std::set<Tag> distinct;
  for (const std::string& request : requests) distinct.insert(parse_request_name(request));
  const std::vector<Tag> names(distinct.begin(), distinct.end());
  return ledger.read([&](const View& view) -> json::Value {
    Card::prefetch(view, names);
    json::Object reviews;
    for (const Tag& name : names) {
      try {
        reviews.set(request_name(name), review_of(view, name, viewer, tenant));
      } catch (const Error& error) {
        const Fault fault = error.fault();
        if (fault != Fault::refused && fault != Fault::not_found && fault != Fault::invalid) throw;
      }
    }
    return json::Object{{"reviews", std::move(reviews)}};
  });
}

}  // namespace wg::requests
