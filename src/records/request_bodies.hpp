#pragma once

#include "records/members.hpp"

// The records of one request, each with its own members and its evidence. `by` names an operator.
namespace wg::records {

// A reason without its message, which may quote arguments and so is evidence.
struct Cause {
  std::string code;
  std::string rule;
  bool operator==(const Cause&) const = default;
  static void fields(auto& s, auto&& f) { f(s.code, s.rule); }
  static void members(auto& s, auto&& f) {
    f.always("code", s.code);
    f("rule", s.rule);
  }
};

// The user as the host named them.
struct LoggedUser {
  std::string id;
  std::vector<std::string> roles;
  std::string tenant;
  static void members(auto& s, auto&& f) {
    f.always("id", s.id);
    f.always("roles", s.roles);
    f("tenant", s.tenant);
  }
};

// With a state, its sealed part is a Binding.
struct Decision {
  static constexpr std::string_view kType = "decision";
  Kind outcome = Kind::rejected;
  std::vector<Cause> reasons;
  std::string key;
  std::string claimed_key;            // of an envelope that is not kept
  std::optional<std::uint64_t> size;  // of bytes that were no envelope
  std::string policy;
  std::optional<std::int64_t> evaluator;  // none for version 1
  std::optional<json::Value> public_args;
  std::optional<Time> deadline;
  std::string duplicate_of;
  bool resumed = false;
  std::optional<std::uint64_t> asked;  // the decision that approvers saw, if theirs still stand
  std::vector<std::uint64_t> approvals;
  std::string executor;
  std::string executor_key;
  std::optional<Otherwise> otherwise;
  bool marked = false;                 // its write commits together with a marker
  std::string writ;                    // the id of its writ's last link
  std::vector<std::string> writ_keys;  // its issuer's, and then each helper's
  static void members(auto& s, auto&& f) {
    f("outcome", s.outcome);
    f.always("reasons", s.reasons);
    f("key", s.key);
    f("claimed_key", s.claimed_key);
    f("size", s.size);
    f("policy", s.policy);
    f("evaluator", s.evaluator);
    f("public", s.public_args);
    f("deadline", s.deadline);
    f("duplicate_of", s.duplicate_of);
    f("resumed", s.resumed);
    f("asked", s.asked);
    f("approvals", s.approvals);
    f("executor", s.executor);
    f("executor_key", s.executor_key);
    f("otherwise", s.otherwise);
    f("marked", s.marked);
    f("writ", s.writ);
    f("writ_keys", s.writ_keys);
  }
  struct Evidence {
    std::string envelope;
    std::optional<json::Value> claims;  // in place of the envelope, in an Entered record
    Digest intent;
    std::optional<LoggedUser> user;
    std::string tenant;  // the host's word, even where the policy has no tenants
    std::optional<std::string> subject;
    std::optional<json::Value> facts;
    std::optional<Time> now;
    std::optional<std::uint64_t> revision;
    std::optional<json::Value> totals;   // by Demand::name
    std::optional<json::Value> history;  // by name
    std::vector<std::string> messages;
    std::vector<std::string> changed;  // why the approvals of an earlier asking ended
    std::string declined_before;       // the same write, under another id
    std::string claim;
    std::string note;
    std::string traceparent;

    static void set_totals(json::Value& evidence, json::Object totals) {
      evidence.object().set("totals", std::move(totals));
    }
    static void members(auto& s, auto&& f) {
      f("envelope", s.envelope);
      f("claims", s.claims);
      f("intent", s.intent);
      f("user", s.user);
      f("tenant", s.tenant);
      f("subject", s.subject);
      f("facts", s.facts);
      f("now", s.now);
      f("revision", s.revision);
      f("totals", s.totals);
      f("history", s.history);
      f("messages", s.messages);
      f("changed", s.changed);
      f("declined_before", s.declined_before);
      f("claim", s.claim);
      f("note", s.note);
      f("traceparent", s.traceparent);
    }
  };
};

// A write that ran and that a restore lost, on an operator's word. Its sealed part is a Binding.
struct Entered {
  static constexpr std::string_view kType = "entered";
  std::string by;
  std::string policy;
  Time ran;
  static void members(auto& s, auto&& f) {
    f.always("by", s.by);
    f.always("policy", s.policy);
    f("ran", s.ran);
  }
  using Evidence = Decision::Evidence;
};

struct Approval {
  static constexpr std::string_view kType = "approval";
  Choice decision{};
  std::string key;
  std::string service;
  static void members(auto& s, auto&& f) {
    f("decision", s.decision);
    f.always("key", s.key);
    f("service", s.service);
  }
  struct Evidence {
    std::string approval;  // a JWS
    std::optional<json::Value> passkey;
    std::string approver;
    std::vector<std::string> roles;
    std::string note;
    static void members(auto& s, auto&& f) {
      f("approval", s.approval);
      f("passkey", s.passkey);
      f.always("approver", s.approver);
      f.always("roles", s.roles);
      f("note", s.note);
    }
  };
};

// A pending request lapsed, was cancelled, or lost its key.
struct Closure {
  static constexpr std::string_view kType = "closure";
  std::vector<Cause> reasons;
  std::string by;   // the operator who cancelled it
  std::string key;  // or its agent's key that did, or an approver's passkey
  Kind outcome = Kind::denied;
  static void members(auto& s, auto&& f) {
    f("outcome", s.outcome);
    f.always("reasons", s.reasons);
    f("by", s.by);
    f("key", s.key);
  }
  struct Evidence {
    std::vector<std::string> messages;
    std::string cancellation;  // the agent's JWS
    std::string note;
    std::optional<json::Value> passkey;
    std::string approver;
    static void members(auto& s, auto&& f) {
      f.always("messages", s.messages);
      f("cancellation", s.cancellation);
      f("note", s.note);
      f("passkey", s.passkey);
      f("approver", s.approver);
    }
  };
};

// A restore put the request in doubt.
struct Doubt {
  static constexpr std::string_view kType = "doubt";
  static void members(auto& /*s*/, auto&& /*f*/) {}
};

// A write in doubt was handed out again, to a provider that takes an idempotency key.
struct Attempt {
  static constexpr std::string_view kType = "attempt";
  std::uint64_t attempt = 0;  // 2 for the first of these
  Time deadline;
  std::string executor_key;
  static void members(auto& s, auto&& f) {
    f("attempt", s.attempt);
    f("deadline", s.deadline);
    f("executor_key", s.executor_key);
  }
  struct Evidence {
    std::string claim;
    static void members(auto& s, auto&& f) { f("claim", s.claim); }
  };
};

// A marked write's database has made sure that it never commits. The request is as it was before
// it started: waiting with its approvals, queued, or else denied and free to be sent again.
struct Fence {
  static constexpr std::string_view kType = "fence";
  std::optional<Time> deadline;  // if it is pending again
  static void members(auto& s, auto&& f) { f("deadline", s.deadline); }
};

// An open request takes on the further targets and charges of its sealed Binding, for the policy
// that is about to be active. The times are those of a mended clock.
struct Carry {
  static constexpr std::string_view kType = "carry";
  std::optional<Time> deadline;
  std::optional<Time> charged;
  static void members(auto& s, auto&& f) {
    f("deadline", s.deadline);
    f("charged", s.charged);
  }
};

struct Result {
  static constexpr std::string_view kType = "result";
  std::string executor_key;
  bool late = false;
  bool conflict = false;
  bool from_marker = false;  // it was read from the write's database, not reported by its executor
  static void members(auto& s, auto&& f) {
    f("executor_key", s.executor_key);
    f("late", s.late);
    f("conflict", s.conflict);
    f("from_marker", s.from_marker);
  }
  struct Evidence {
    json::Value result;
    std::string receipt;
    static void members(auto& s, auto&& f) {
      f.always("result", s.result);
      f("receipt", s.receipt);
    }
  };
};

// The receipt of a result that had none.
struct Receipt {
  static constexpr std::string_view kType = "receipt";
  std::string executor_key;
  static void members(auto& s, auto&& f) { f.always("executor_key", s.executor_key); }
  using Evidence = Result::Evidence;
};

// A person's finding on a write in doubt.
struct Resolution {
  static constexpr std::string_view kType = "resolution";
  std::string by;   // an operator
  std::string key;  // or an approver's passkey
  static void members(auto& s, auto&& f) {
    f.always("by", s.by);
    f("key", s.key);
  }
  struct Evidence {
    std::string note;
    std::optional<json::Value> passkey;
    std::string approver;
    static void members(auto& s, auto&& f) {
      f.always("note", s.note);
      f("passkey", s.passkey);
      f("approver", s.approver);
    }
  };
};

}  // namespace wg::records
