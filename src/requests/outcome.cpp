#include "requests/outcome.hpp"

#include <array>

#include "requests/progress.hpp"

namespace wg::requests {
namespace {

// In the order of Kind.
constexpr std::array kHttpStatuses{200, 200, 202, 202, 409, 409, 403, 401};

void add_result(Outcome& outcome, const std::optional<Record>& record) {
  auto evidence = record ? record->shows<records::Result>() : std::nullopt;
  if (!evidence) return;
  outcome.result = std::move(evidence->result);
  outcome.receipt = std::move(evidence->receipt);
}

std::vector<Reason> reasons_in(const std::optional<Record>& record) {
  if (record && record->is<records::Fence>()) {
    return {{"rolled_back", "", "The write was cut short, and changed nothing. Send it again."}};
  }
  if (record) return reasons_of(*record);
  return {{"archived", "", "This request was denied, and its records have been archived."}};
}

}  // namespace

json::Value to_json(Outcome outcome) {
  records::MemberWriter writer;
  writer("attempt", outcome.attempt);
  writer("changed", outcome.changed);
  writer("deadline", outcome.deadline);
  writer("earlier", outcome.earlier);
  writer("held", outcome.held);
  writer("marker", outcome.marker);
  writer("outcome", outcome.kind);
  writer("policy", outcome.policy);
  writer("receipt", outcome.receipt);
  writer("request", outcome.request);
  writer("retry_after", outcome.retry_after);
  writer("state", outcome.state);
  json::Object members = writer.take();
  if (outcome.args) members.set("args", std::move(*outcome.args));
  members.set("reasons", reasons_to_json(outcome.reasons));
  if (outcome.result) members.set("result", std::move(*outcome.result));
  return members;
}

int http_status(const json::Value& outcome) {
  const auto kind = records::parse_name<Kind>(outcome.at("outcome").string());
  if (kind == Kind::rejected) {
    for (const json::Value& reason : outcome.at("reasons").array()) {
      const std::string& code = reason.at("code").string();
      if (code == "malformed" || code == "too_large") return 400;
      if (code == "policy_changed" || code == "id_reused") return 422;
    }
  }
  return kHttpStatuses.at(static_cast<std::size_t>(kind));
}

json::Array reasons_to_json(const std::vector<Reason>& reasons) {
  json::Array list;
  for (const Reason& reason : reasons) {
    json::Object item{{"code", reason.code}, {"message", reason.message}};
    if (!reason.rule.empty()) item.set("rule", reason.rule);
    list.emplace_back(std::move(item));
  }
  return list;
}

Outcome busy(const Tag& name) {
  return {.kind = Kind::busy, .request = request_name(name), .retry_after = 1};
}

Reason lapsed_reason() { return {"lapsed", "", "The request waited too long, and has lapsed."}; }

Reason cancelled_reason() {
  return {"cancelled", "", "The request was cancelled before it started. Nothing ran."};
}

Outcome describe(const View& view, const Tag& name, const RequestRow& row) {
  const bool overdue = row.is_overdue(view.now);
  if (row.state == State::running && !overdue) return busy(name);

  const ledger::RequestRecords known = view.records_of(name, row);
  const std::optional<Record> decision = view.unarchived_record(known.decided);
  Outcome outcome{.kind = Kind::denied, .request = request_name(name)};
  if (decision) outcome.policy = records::policy_of(*decision);
  switch (row.state) {
    case State::waiting:
    case State::queued:
      if (overdue) {
        outcome.reasons = {lapsed_reason()};
        break;
      }
      outcome.kind = row.state == State::waiting ? Kind::needs_approval : Kind::queued;
      outcome.reasons = reasons_in(decision);
      outcome.deadline = row.open->deadline;
      if (const Progress progress(view, name, row); progress.is_approved()) {
        outcome.held = progress.hold(true);
      }
      break;
    case State::running:
      outcome.kind = Kind::in_doubt;
      break;
    case State::done:
    case State::failed:
    case State::read:
      outcome.kind = Kind::replayed;
      outcome.state = name_of(row.state == State::failed ? State::failed : State::done);
      if (known.finished != 0) add_result(outcome, view.unarchived_record(known.finished));
      break;
    case State::denied:
      outcome.reasons = reasons_in(
          known.changed == known.decided ? decision : view.unarchived_record(known.changed));
      break;
    case State::declined:
      outcome.reasons = {{"declined", "", "A person declined this request. Do not send it again."}};
      break;
    case State::cancelled:
      outcome.reasons = {cancelled_reason()};
      break;
  }
  return outcome;
}

Outcome status(Ledger& ledger, std::string_view request) {
  const Tag name = parse_request_name(request);
  return ledger.read(
      [&](const View& view) { return describe(view, name, require_request(view.rows, name)); },
      {row_key::request(name), row_key::request_records(name)});
}

}  // namespace wg::requests
