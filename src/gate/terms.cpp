#include "gate/terms.hpp"

#include <algorithm>

#include "gate/gate.hpp"
#include "json/canonical.hpp"

namespace wg::gate {

Terms Terms::of(const View& view, const Record& decision) {
  const json::Value& evidence = decision.evidence.value();
  return {decision.body.at("request").string(), digest_at(evidence, "intent"),
          view.policy(decision.body.at("policy").string())->digest,
          static_cast<std::uint64_t>(evidence.at("revision").integer()), reasons_of(decision)};
}

json::Object Terms::to_json(std::string_view gate_id) const {
  return {{"gate", gate_id},
          {"intent", to_hex(intent.view())},
          {"policy", to_hex(policy.view())},
          {"reasons", reasons_to_json(reasons, false)},
          {"request", request},
          {"revision", revision}};
}

Tag Terms::tag(const Gate& gate) const {
  return gate.secret().tag({"terms", json::canonical(to_json(gate.identity().id))});
}

std::vector<Record> standing_approvals(const View& view, const RequestRow& row) {
  std::vector<Record> approvals;
  for (std::size_t i = 0; i < row.approvals.size(); ++i) {
    const auto key = find_row<KeyRow>(view.rows, row_key::key(row.approvals[i]));
    if (!key || key->state == KeyState::revoked) continue;
    Record approval = view.record(row.approval_records.at(i));
    const json::Value* person = approval.shows("approver");
    const auto by_same_person = [&](const Record& other) {
      return *other.shows("approver") == *person;
    };
    if (person != nullptr && std::none_of(approvals.begin(), approvals.end(), by_same_person)) {
      approvals.push_back(std::move(approval));
    }
  }
  return approvals;
}

}  // namespace wg::gate
