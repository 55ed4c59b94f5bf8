#pragma once

#include "gate/record.hpp"
#include "policy/policy.hpp"

namespace wg::gate {

class Gate;

// The gate's state at one moment.
struct View {
  View(Gate& owner, store::Reader& reader);

  [[nodiscard]] Record record(std::uint64_t index) const;
  // Throws Fault::policy when none is active.
  [[nodiscard]] std::shared_ptr<const policy::Policy> active_policy() const;
  // Any version that was ever active, by a label such as "shop@1".
  [[nodiscard]] std::shared_ptr<const policy::Policy> policy(std::string_view label) const;

  Gate& gate;
  store::Reader& rows;
  Head head;
  Time now;  // the store's clock: never before the last record
};

// What goes with a record.
struct Attachment {
  std::optional<json::Object> evidence;
  std::string labels;
  const Binding* binding = nullptr;
};

// A view that can append to the log.
struct Ledger : View {
  Ledger(Gate& owner, store::Draft& changes) : View(owner, changes), draft(changes) {}

  // Chains the record, seals what goes with it and applies it to the state. Returns its index.
  std::uint64_t append(std::string_view type, json::Object body, Attachment attachment = {});
  // The same for a further record of a request, which is linked to the one before it.
  std::uint64_t append_to(const Tag& name, const RequestRow& row, std::string_view type,
                          json::Object body, Attachment attachment);

  store::Draft& draft;
};

}  // namespace wg::gate
