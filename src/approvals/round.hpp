#pragma once

#include "ledger/ledger.hpp"
#include "records/logged_request.hpp"

// What approvers were asked, what they have answered, and whether that still stands.
namespace wg::approvals {

using ledger::Ledger;
using ledger::RequestRow;
using ledger::View;
using records::Record;

// Someone who may see requests and decide them.
struct Approver {
  std::string name;  // may be empty for one who only looks
  std::vector<std::string> roles;
  std::string tenant;  // "*" for all
};

// Whether the approver may see anything of a request of this tenant, or of none.
[[nodiscard]] bool is_of_tenant(const View& view, const Approver& approver,
                                const std::optional<Tag>& tenant);
// Whether the approver's vote counts for the requirement. `user` is whoever asked, if anyone did.
[[nodiscard]] bool fulfils(const Approver& approver, const policy::Requirement& requirement,
                           const std::optional<policy::User>& user);

// What an approver signs, for the decision that asked them. `policy` is the digest of its policy.
// The decision's index is in them, so a vote in one round is worth nothing in the next.
json::Object terms_of(std::string_view gate_id, const Record& asked, const Digest& policy);

// One round of asking. It lasts until something that the approvers were shown changes.
class Round {
 public:
  struct Given {
    std::uint64_t record = 0;
    Approver approver;
    bool revoked = false;  // its key was, since
  };

  // Empty unless the request is pending, and people were asked.
  static std::optional<Round> of(const View& view, const Tag& name, const RequestRow& row);

  [[nodiscard]] const Record& asked() const { return asked_; }
  [[nodiscard]] const records::LoggedRequest& shown() const { return shown_; }
  [[nodiscard]] const std::vector<Given>& given() const { return given_; }
  [[nodiscard]] json::Object terms() const;
  // Whether a write on its resource has started or ended since it was asked.
  [[nodiscard]] bool is_outdated() const;

  // How many different people have approved for the requirement, with keys that are not revoked.
  [[nodiscard]] std::int64_t count_for(const policy::Requirement& requirement) const;
  // The records of the approvals that meet every requirement. Empty if one is not met, or if there
  // is none to meet.
  [[nodiscard]] std::vector<std::uint64_t> meeting(
      const std::vector<policy::Requirement>& requirements) const;

  // What differs between the request as it was shown and as it is now assessed: places such as
  // "args.amount" and "facts.invoice.total", "amounts.LIMIT", "reasons.RULE" and "resource".
  [[nodiscard]] std::vector<std::string> changes(const policy::Capability& capability,
                                                 const policy::Inputs& inputs,
                                                 const policy::Assessment& assessment,
                                                 const std::vector<policy::Reason>& reasons) const;

 private:
  Round(const View& view, const RequestRow& row, const ledger::RequestRecords& known);

  const View& view_;
  const RequestRow& row_;
  Record asked_;
  std::shared_ptr<const policy::Policy> policy_;  // under which it was asked
  const policy::Capability* capability_ = nullptr;
  records::LoggedRequest shown_;
  std::vector<Given> given_;
};

}  // namespace wg::approvals
