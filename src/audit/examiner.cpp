#include "audit/examiner.hpp"

#include "gate/complete.hpp"

namespace wg::audit {

Examiner::Examiner(const Context& context, const gate::Record& record, const gate::Binding* binding)
    : context_(context), record_(record), body_(record.body), binding_(binding) {
  if (!has("request")) return;
  name_ = gate::parse_request_name(text("request"));
  row_ = gate::find_row<gate::RequestRow>(context.rows, gate::row_key::request(name_));
}

void Examiner::run() {
  const std::string& type = record_.type();
  insist(row_ ? has("after") && body_.at("after") == json::Value(row_->last) : !has("after"),
         "it does not follow its request's last record");
  if (type == "decision") return check_decision();

  check_link();
  check_transition(type);
  if (type == "approval") check_approval();
  if (type == "result") check_receipt(text("state"));
  if (type == "receipt") check_receipt(name_of(row_->state));
}

std::string Examiner::docket_key() const {
  return fmt::format("{}q{}", gate::kUnloggedPrefix, name_.view());
}

Docket Examiner::require_docket() {
  auto docket = gate::find_row<Docket>(context_.rows, docket_key());
  insist(docket.has_value(), "its request has ended");
  return std::move(*docket);
}

void Examiner::check_signature(const envelope::Jws& jws, const gate::KeyRow& key) {
  insist(jws.signed_by(context_.registry.public_key(key)),
         "its evidence is not signed by the key that it names");
  ++context_.signatures;
}

void Examiner::check_link() {
  insist(row_.has_value(), "no decision comes before it");
  insist(binding_ == nullptr, "only a decision has a sealed part");
  insist(has("evidence") || record_.type() == "doubt", "it names no evidence");
  insist(row_->agent.empty()
             ? !has("agent")
             : text("agent") == row_->agent && text("capability") == row_->capability,
         "it names another agent or capability than its request's");
}

void Examiner::check_transition(std::string_view type) {
  using gate::State;
  const std::string_view to = has("state") ? std::string_view(text("state")) : "";
  const bool ends = to == "done" || to == "failed";
  const bool ended = row_->state == State::done || row_->state == State::failed;
  bool possible = false;
  if (type == "approval") {
    possible = text("decision") == "approve" ? to.empty() && row_->state == State::waiting
                                             : to == "declined" && row_->is_pending();
  } else if (type == "closure") {
    possible = to == "denied" && row_->is_pending();
  } else if (type == "doubt") {
    possible = to == "running" && row_->is_open();
  } else if (type == "resolution") {
    possible = ends && row_->state == State::running;
  } else if (type == "result") {
    possible = ends && row_->finished == 0 && (ended || row_->state == State::running);
  } else if (type == "receipt") {
    possible = to.empty() && row_->finished != 0;
  }
  insist(possible, fmt::format("it cannot follow a request that is {}", name_of(row_->state)));
  insist(has("conflict") == (type == "result" && ended && to != name_of(row_->state)),
         "it is wrong about a conflict with a resolution");
}

void Examiner::check_receipt(std::string_view state) {
  const Docket docket = require_docket();
  if (!has("executor_key")) {
    insist(record_.shows("receipt") == nullptr, "it names no key for its receipt");
    return;
  }
  context_.rows.remove(docket_key());
  const gate::KeyRow key = context_.registry.key_named(body_, "executor_key");
  insist(key.state != gate::KeyState::revoked &&
             (row_->executor.empty()
                  ? key.role == gate::Role::host
                  : key.role == gate::Role::executor && key.owner == row_->executor),
         "its receipt's key was revoked, or was not the executor's");
  if (!record_.evidence) return;

  const json::Value answer =
      gate::verify_receipt(record_.evidence->at("receipt").string(),
                           context_.registry.public_key(key), &record_.evidence->at("result"));
  if (const json::Value* problem = answer.find("problem")) insist(false, problem->string());
  ++context_.signatures;
  const json::Value& claims = answer.at("claims");
  insist(claims.at("gate").string() == context_.gate_id &&
             claims.at("request") == body_.at("request") &&
             claims.at("policy").string() == docket.policy &&
             (docket.intent == Digest() || gate::digest_at(claims, "intent") == docket.intent),
         "its receipt is for another request");
  insist(claims.at("state").string() == state, "its receipt says that it ended otherwise");
}

}  // namespace wg::audit
