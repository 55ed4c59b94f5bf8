#pragma once

#include "requests/progress.hpp"

namespace wg::requests {

// The active policy decides who will execute a request that has yet to start.
std::string executor_of(const View& view, const RequestRow& row);

// What a person signs to cancel or resolve a request. Any further record of it makes them others.
json::Object ending_terms(const View& view, const Tag& name, const RequestRow& row);

// The capability's "card" for a decision, under the policy that made it. `logged` has its defaults
// filled if it has facts, and is none once the evidence is erased.
json::Object headline(const policy::Capability& capability, const Record& decision,
                      const std::optional<records::LoggedRequest>& logged);

// One request, as `list_requests` and `review` show it. It borrows its arguments.
class Card {
 public:
  Card(const View& view, const Tag& name, const RequestRow& row);

  // Has a remote store fetch most of what these requests' cards will read, in a few trips.
  static void prefetch(const View& view, const std::vector<Tag>& names);

  [[nodiscard]] bool is_ready() const;
  [[nodiscard]] bool is_for(const approvals::Approver& approver) const;
  // Whether they may cancel or resolve it: by a role, and not in their own name.
  [[nodiscard]] bool may_be_ended_by(const approvals::Approver& approver) const;
  // For a record that this approver signs, so that a search or an erasure finds it.
  [[nodiscard]] std::string labels_for(const approvals::Approver& approver) const;
  [[nodiscard]] json::Object summary() const;
  [[nodiscard]] json::Object whole() const;

 private:
  [[nodiscard]] std::vector<policy::Requirement> requirements() const;
  void add_ending(json::Object& card) const;
  void add_progress(json::Object& card) const;
  void add_totals(json::Object& card) const;
  void add_changes(json::Object& card) const;
  void add_declined(json::Object& card) const;

  const View& view_;
  const Tag& name_;
  const RequestRow& row_;
  std::optional<Progress> progress_;  // while it is pending
  std::optional<Record> decision_;    // none once it is archived
  std::optional<records::LoggedRequest> logged_;
  std::shared_ptr<const policy::Policy> policy_;  // that decided it
  const policy::Capability* capability_ = nullptr;
};

}  // namespace wg::requests
