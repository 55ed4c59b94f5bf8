#include "gate/outcome.hpp"

#include <array>

#include "gate/gate.hpp"

namespace wg::gate {
namespace {

struct KindFacts {
  std::string_view name;
  int http_status;
};

constexpr std::array<KindFacts, 8> kKinds{{{"execute", 200},
                                           {"replayed", 200},
                                           {"needs_approval", 202},
                                           {"queued", 202},
                                           {"busy", 409},
                                           {"in_doubt", 409},
                                           {"denied", 403},
                                           {"rejected", 401}}};

void add_result(Outcome& outcome, const Record& record) {
  if (const json::Value* result = record.shows("result")) outcome.result = *result;
  if (const json::Value* receipt = record.shows("receipt")) outcome.receipt = receipt->string();
}

}  // namespace

std::string_view name_of(Kind kind) { return kKinds.at(static_cast<std::size_t>(kind)).name; }

json::Value to_json(Outcome outcome) {
  std::vector<json::Member> members;
  members.reserve(10);
  const auto add_text = [&](const char* name, std::string& text) {
    if (!text.empty()) members.push_back({name, std::move(text)});
  };
  if (outcome.args) members.push_back({"args", std::move(*outcome.args)});
  if (outcome.deadline) members.push_back({"deadline", format_time(*outcome.deadline)});
  members.push_back({"outcome", name_of(outcome.kind)});
  add_text("policy", outcome.policy);
  members.push_back({"reasons", reasons_to_json(outcome.reasons, true)});
  add_text("receipt", outcome.receipt);
  add_text("request", outcome.request);
  if (outcome.result) members.push_back({"result", std::move(*outcome.result)});
  if (outcome.retry_after) members.push_back({"retry_after", *outcome.retry_after});
  add_text("state", outcome.state);
  return json::Object(std::move(members));
}

int http_status(const json::Value& outcome) {
  const std::string& kind = outcome.at("outcome").string();
  if (kind == name_of(Kind::rejected)) {
    for (const json::Value& reason : outcome.at("reasons").array()) {
      const std::string& code = reason.at("code").string();
      if (code == "malformed" || code == "too_large") return 400;
      if (code == "policy_changed" || code == "id_reused") return 422;
    }
  }
  for (const KindFacts& known : kKinds) {
    if (known.name == kind) return known.http_status;
  }
  return 500;
}

json::Array reasons_to_json(const std::vector<Reason>& reasons, bool with_messages) {
  json::Array list;
  for (const Reason& reason : reasons) {
    json::Object item{{"code", reason.code}};
    if (with_messages) item.set("message", reason.message);
    if (!reason.rule.empty()) item.set("rule", reason.rule);
    list.emplace_back(std::move(item));
  }
  return list;
}

json::Array messages_of(const std::vector<Reason>& reasons) {
  json::Array messages;
  for (const Reason& reason : reasons) messages.emplace_back(reason.message);
  return messages;
}

std::vector<Reason> reasons_of(const Record& record) {
  const json::Value* messages = record.shows("messages");
  std::vector<Reason> reasons;
  for (const json::Value& item : record.body.at("reasons").array()) {
    const json::Value* rule = item.find("rule");
    reasons.push_back({item.at("code").string(), rule != nullptr ? rule->string() : "",
                       messages != nullptr ? messages->array().at(reasons.size()).string() : ""});
  }
  return reasons;
}

Outcome busy(const Tag& name) {
  return {.kind = Kind::busy, .request = request_name(name), .retry_after = 1};
}

Reason lapsed_reason() { return {"lapsed", "", "The request waited too long, and has lapsed."}; }

Outcome describe(const View& view, const Tag& name, const RequestRow& row) {
  const bool overdue = row.is_overdue(view.now);
  if (row.state == State::running && !overdue) return busy(name);

  const Record decision = view.record(row.decided);
  Outcome outcome{.kind = Kind::denied, .request = request_name(name)};
  if (const json::Value* policy = decision.body.find("policy")) outcome.policy = policy->string();
  switch (row.state) {
    case State::waiting:
    case State::queued:
      if (overdue) {
        outcome.reasons = {lapsed_reason()};
        break;
      }
      outcome.kind = row.state == State::waiting ? Kind::needs_approval : Kind::queued;
      outcome.reasons = reasons_of(decision);
      if (row.deadline != Time()) outcome.deadline = row.deadline;
      break;
    case State::running:
      outcome.kind = Kind::in_doubt;
      break;
    case State::done:
    case State::failed:
    case State::read:
      outcome.kind = Kind::replayed;
      outcome.state = name_of(row.state == State::failed ? State::failed : State::done);
      if (row.finished != 0) add_result(outcome, view.record(row.finished));
      break;
    case State::denied:
      outcome.reasons =
          reasons_of(row.changed == row.decided ? decision : view.record(row.changed));
      break;
    case State::declined:
      outcome.reasons = {{"declined", "", "A person declined this request. Do not send it again."}};
      break;
  }
  return outcome;
}

Outcome status(Gate& gate, std::string_view request) {
  const Tag name = parse_request_name(request);
  return gate.read(
      [&](const View& view) { return describe(view, name, require_request(view.rows, name)); });
}

}  // namespace wg::gate
