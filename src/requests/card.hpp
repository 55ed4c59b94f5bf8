#pragma once

#include "requests/progress.hpp"

namespace wg::requests {

// The active policy decides who will execute a request that has yet to start.
std::string executor_of(const View& view, const RequestRow& row);

// What a person signs to cancel or resolve a request. Any further record of it makes them others.
json::Object ending_terms(const View& view, const Tag& name, const RequestRow& row);

// One request, as `list_requests` and `review` show it. It borrows its arguments.
class Card {
 public:
  Card(const View& view, const Tag& name, const RequestRow& row);

  [[nodiscard]] bool is_ready() const;
  [[nodiscard]] bool is_for(const approvals::Approver& approver) const;
  [[nodiscard]] json::Object summary() const;
  [[nodiscard]] json::Object whole() const;

 private:
  [[nodiscard]] json::Object headline() const;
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
