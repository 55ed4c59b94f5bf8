#include "gate/ledger.hpp"

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"
#include "gate/apply.hpp"
#include "gate/gate.hpp"
#include "gate/move.hpp"
#include "json/canonical.hpp"

namespace wg::gate {

View::View(Gate& owner, store::Reader& reader)
    : gate(owner),
      rows(reader),
      head(read_head(reader)),
      now(std::max(reader.now().value_or(owner.clock().now()), head.time)) {}

Record View::record(std::uint64_t index) const { return read_record(gate.secret(), rows, index); }

std::shared_ptr<const policy::Policy> View::active_policy() const {
  const auto control = get_row<Control>(rows, row_key::kControl);
  if (control.policy.record == 0) {
    fail(Fault::policy, "no policy is active; run `writgate policy activate FILE`");
  }
  return gate.policy_of(rows, control.policy);
}

std::shared_ptr<const policy::Policy> View::policy(std::string_view label) const {
  const std::string_view name = label.substr(0, label.rfind('@'));
  const std::string_view digits = label.substr(std::min(name.size() + 1, label.size()));
  std::uint64_t version = 0;
  std::from_chars(digits.begin(), digits.end(), version);
  const auto row = find_row<PolicyRow>(rows, row_key::policies(name) + big_endian(version));
  if (!row) fail(Fault::not_found, "the policy {} was never active at this gate", quote(label));
  return gate.policy_of(rows, *row);
}

std::uint64_t Ledger::append(std::string_view type, json::Object body, Attachment attachment) {
  store::Entry entry{.index = head.size};
  body.set("index", entry.index);
  body.set("prev", to_hex(head.last.view()));
  body.set("time", format_time(now));
  body.set("type", type);
  if (attachment.binding != nullptr) {
    body.set("sealed", seal_binding(gate.secret(), entry.index, *attachment.binding));
  }
  json::Value evidence;
  if (attachment.evidence) {
    entry.labels = std::move(attachment.labels);
    entry.evidence =
        seal_evidence(gate.secret(), entry.index, entry.labels, *attachment.evidence, body);
    evidence = std::move(*attachment.evidence);
  }
  const json::Value whole = std::move(body);
  entry.line = json::canonical(whole);
  if (entry.line.size() > kMaxRecordSize) {
    fail(Fault::invalid, "this {} record would pass the limit of {} bytes", type, kMaxRecordSize);
  }
  apply(draft, {entry.index, now, entry.line, whole, &evidence, attachment.binding});
  draft.append(std::move(entry));
  head = get_row<Head>(draft, row_key::kHead);
  return head.size - 1;
}

std::uint64_t Ledger::append_to(const Tag& name, const RequestRow& row, std::string_view type,
                                json::Object body, Attachment attachment) {
  body.set("request", request_name(name));
  if (row.last != 0) body.set("after", row.last);
  // Whoever searches by agent, key or capability finds all of a request's story.
  if (!row.agent.empty() && body.find("agent") == nullptr) {
    body.set("agent", row.agent);
    body.set("capability", row.capability);
  }
  return append(type, std::move(body), std::move(attachment));
}

}  // namespace wg::gate
