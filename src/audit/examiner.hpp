#pragma once

#include "audit/registry.hpp"
#include "audit/ruling.hpp"
#include "gate/gate.hpp"

namespace wg::audit {

// What a request's later records are checked against, kept from its latest decision to its receipt.
struct Docket {
  struct Approval {
    std::uint64_t record = 0;
    std::string key;
    // Digests, which are zero when the evidence has been erased.
    Digest terms;
    Digest person;
    static void fields(auto& s, auto&& f) { f(s.record, s.key, s.terms, s.person); }
  };

  std::string policy;
  Digest intent;  // zero when the evidence has been erased, and then so are the next two
  Digest terms;
  Digest user;
  std::vector<std::string> approver_roles;
  std::vector<Approval> approvals;
  static void fields(auto& s, auto&& f) {
    f(s.policy, s.intent, s.terms, s.user, s.approver_roles, s.approvals);
  }
};

// Checks one decision, or one further record of a request, against what was signed and against the
// log before it. So a log that was re-chained around forged content does not pass.
// Throws Fault::invalid.
class Examiner {
 public:
  struct Context {
    store::Draft& rows;  // the state before this record
    Registry& registry;
    const std::string& gate_id;
    const std::string& audience;
    gate::Gate* gate;  // null offline, where keyed digests and counters cannot be checked
    std::uint64_t& signatures;
  };

  Examiner(const Context& context, const gate::Record& record, const gate::Binding* binding);
  void run();

 private:
  [[nodiscard]] const std::string& text(std::string_view name) const {
    return body_.at(name).string();
  }
  [[nodiscard]] bool has(std::string_view name) const { return body_.find(name) != nullptr; }
  [[nodiscard]] std::string docket_key() const;
  Docket require_docket();
  void check_signature(const envelope::Jws& jws, const gate::KeyRow& key);
  void check_link();
  void check_transition(std::string_view type);

  // examine_decision.cpp
  void check_decision();
  void check_outcome(std::string_view outcome);
  void check_envelope(const Petition& petition, const gate::KeyRow& key, bool rejected);
  void check_one_name(const envelope::Request& claims);
  void check_keyed_parts(const Petition& petition, const Ruling& ruling);
  void check_going_on(const policy::Capability& capability, const Petition* petition);
  void check_executor(const policy::Capability& capability);
  void check_approvals_used(const Docket& docket, std::int64_t needed);

  // examine_approval.cpp
  void check_approval();
  json::Value signed_statement(const gate::KeyRow& key);

  void check_receipt(std::string_view state);

  const Context& context_;
  const gate::Record& record_;
  const json::Value& body_;
  const gate::Binding* binding_;
  Tag name_;
  std::optional<gate::RequestRow> row_;
};

}  // namespace wg::audit
