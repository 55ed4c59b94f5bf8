#pragma once

#include "approvals/round.hpp"
#include "audit/examine_alone.hpp"

namespace wg::audit {

// The decision that a request's approvers were shown.
struct AskedNotes {
  std::uint64_t activation = 0;  // 0 once its own start has moved its resource's revision
  std::string policy;
  std::vector<records::Cause> reasons;
  Digest terms;
  std::string evidence;  // encrypted; empty if it has been erased
  static void fields(auto& s, auto&& f) {
    f(s.activation, s.policy, s.reasons, s.terms, s.evidence);
  }
};

// What a request's later records are checked against, kept from its latest decision to its receipt.
// A digest is zero when the evidence that it is made from has been erased. These rows may spill to
// a temporary file, so they hold nobody's name.
struct RequestNotes {
  struct Vote {
    std::uint64_t record = 0;
    std::string key;
    Digest terms;  // without their "record"
    Digest person;
    std::vector<std::string> roles;
    static void fields(auto& s, auto&& f) { f(s.record, s.key, s.terms, s.person, s.roles); }
  };

  std::string policy;
  Time changed;  // the latest of its decision, doubts, attempts and resolution
  Digest intent;
  Digest user;  // of "" for none
  bool has_tenant = false;
  Digest tenant;
  std::optional<AskedNotes> asked;
  std::vector<Vote> votes;
  static void fields(auto& s, auto&& f) {
    f(s.policy, s.changed, s.intent, s.user, s.has_tenant, s.tenant, s.asked, s.votes);
  }
};

// Decisions that an evaluator of another version made.
struct OtherEvaluators {
  std::uint64_t count = 0;
  std::vector<std::uint64_t> differing;  // the first few that today's answers otherwise
  std::uint64_t differing_count = 0;
};

// Checks one decision, or one further record of a request, against what was signed and against the
// log before it. So a log that was re-chained around forged content does not pass.
// Throws Fault::invalid.
class Examiner {
 public:
  struct Context {
    store::Draft& rows;  // the state before this record
    Registry& registry;
    // Null without the gate's secret, or without the whole log. Keyed digests, counters and holds
    // then cannot be checked.
    ledger::Ledger* ledger = nullptr;
    ledger::Identity identity;
    ledger::Control control;
    std::uint64_t unseen = 0;  // records before this one may have been left out
    crypto::Secret notes_key = crypto::Secret::generate();
    std::uint64_t signatures = 0;
    OtherEvaluators older;
    OtherEvaluators newer;
  };

  Examiner(Context& context, const Examined& examined);
  // False for a record that cannot be checked or applied, since those before it were left out.
  bool run();

 private:
  using Record = records::Record;
  using State = records::State;

  // examiner.cpp
  [[nodiscard]] bool is_first_format() const { return context_.control.format == 1; }
  [[nodiscard]] std::string notes_key() const;
  RequestNotes require_notes();
  const json::Value& signed_statement();
  void check_link();
  void check_move();
  void check_closure(const records::Closure& closure);
  void check_attempt(const records::Attempt& attempt);
  void check_fence(const records::Fence& fence);
  void check_claim(const std::string& kid, const std::string& executor);
  void check_receipt(const std::string& kid, State state);

  // examine_decision.cpp
  void check_decision(const records::Decision& decision);
  void check_outcome(const records::Decision& decision);
  void check_envelope(const records::Decision& decision);
  void check_ruling(const records::Decision& decision, const Judged& judged);
  void check_one_name(const records::LoggedRequest& request, const policy::Policy& policy);
  void check_going_on(const records::Decision& decision, const policy::Policy& policy);
  void check_entered(const records::Entered& entered);

  // examine_writ.cpp
  void check_writ(const records::Decision& decision, const policy::Policy& policy);
  // Returns what the request takes from its writ, which must have that much left.
  std::vector<records::Charge> check_writ_counts(const Judged& judged);

  // examine_counts.cpp, which needs the ledger
  [[nodiscard]] ledger::View state_view() const;
  void check_name(const records::LoggedRequest& request, const policy::Policy& policy,
                  bool resumed);
  void check_totals(const records::Decision& decision, const Judged& judged);
  void check_binding(const records::LoggedRequest& request, const policy::Policy& policy,
                     const std::optional<policy::Target>& target,
                     const std::vector<policy::Count>& counts,
                     const std::vector<records::Charge>& of_writ = {});
  void check_keyed_parts(const records::Decision& decision, const Judged& judged);
  void check_holds();
  void check_carry(const records::Carry& carry);

  // examine_approval.cpp
  void check_approval(const records::Approval& approval);
  void check_vote(const records::Approval& approval, const RequestNotes& notes,
                  RequestNotes::Vote& given);
  [[nodiscard]] bool is_of_tenant(const Registry::Key& key, const RequestNotes& notes) const;
  // A resolution or a closure. `kid` is empty unless it says that an approver's passkey signed it.
  void check_ending(const std::string& kid, const std::string& by);
  void check_voter(const RequestNotes& notes, const RequestNotes::Vote& given);
  void follow_round(const records::Decision& decision, const policy::Policy& policy,
                    RequestNotes& notes);
  void check_nothing_changed(const AskedNotes& asked, const policy::Policy& policy);
  void check_approvals_used(const records::Decision& decision, const policy::Capability& capability,
                            const RequestNotes& notes);

  Context& context_;
  const Examined& examined_;
  const Record& record_;
  const records::Binding* binding_;
  Tag name_;
  std::optional<ledger::RequestRow> row_;
  ledger::RequestRecords known_;
};

// A Recount may add only to counters that no policy has had yet, for requests that have ended.
void check_recount(const Examiner::Context& context, const Examined& examined);

}  // namespace wg::audit
