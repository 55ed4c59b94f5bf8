#pragma once

#include "records/change.hpp"
#include "records/members.hpp"

// The records of the gate as a whole, each with its own members and its evidence. `by` is an
// operator's name as it was typed, and `signed_by` are owners whose signatures the evidence has.
namespace wg::records {

constexpr std::int64_t kLogFormat = 2;

struct Init {
  static constexpr std::string_view kType = "init";
  std::string gate;
  std::string audience;
  std::string log_key;
  Tag secret_check;
  std::string by;
  std::int64_t format = kLogFormat;
  static void members(auto& s, auto&& f) {
    f.always("gate", s.gate);
    f.always("audience", s.audience);
    f.always("log_key", s.log_key);
    f("secret_check", s.secret_check);
    f.always("by", s.by);
    f("format", s.format);
  }
};

struct Passkey {
  std::string origin;
  std::string credential;  // its id, in base64url
  static void members(auto& s, auto&& f) {
    f.always("origin", s.origin);
    f.always("credential", s.credential);
  }
};

// An agent's key names its agent in Event::agent. A person's name is only in the evidence.
struct KeyChange {
  static constexpr std::string_view kType = "key";
  KeyAction action{};
  std::string key;
  Role role{};
  std::string by;
  std::string owner;
  std::optional<json::Value> jwk;
  std::vector<std::string> roles;
  std::string tenant;
  std::optional<Passkey> passkey;
  std::vector<std::string> signed_by;
  static void members(auto& s, auto&& f) {
    f("action", s.action);
    f.always("key", s.key);
    f("role", s.role);
    f.always("by", s.by);
    f("owner", s.owner);
    f("jwk", s.jwk);
    f("roles", s.roles);
    f("tenant", s.tenant);
    f("passkey", s.passkey);
    f("signed_by", s.signed_by);
  }
  struct Evidence {
    std::string owner;
    std::optional<Proof> proof;

    static void members(auto& s, auto&& f) {
      f.always("owner", s.owner);
      f("proof", s.proof);
    }
  };
};

struct OwnersChange {
  static constexpr std::string_view kType = "owners";
  Digest owners;  // the digest of the change
  std::int64_t quorum = 0;
  std::vector<std::string> names;
  std::string by;
  std::vector<std::string> signed_by;

  static void members(auto& s, auto&& f) {
    f("owners", s.owners);
    f("quorum", s.quorum);
    f.always("names", s.names);
    f.always("by", s.by);
    f("signed_by", s.signed_by);
  }

  struct Evidence {
    Proof proof;
    static void members(auto& s, auto&& f) { f("proof", s.proof); }
  };
};

// It ends the link with this id, and each below it.
struct WritRevocation {
  static constexpr std::string_view kType = "revocation";
  std::string writ;
  std::string by;

  static void members(auto& s, auto&& f) {
    f.always("writ", s.writ);
    f.always("by", s.by);
  }
};

// A counter that was made again from the log, under rows of its own.
struct Generation {
  std::string counter;
  std::string salt;
  std::optional<Time> since;  // it lacks what was counted before this
  static void members(auto& s, auto&& f) {
    f.always("counter", s.counter);
    f.always("salt", s.salt);
    f("since", s.since);
  }
};

struct Activation {
  static constexpr std::string_view kType = "policy";
  std::string policy;  // name@version
  std::string name;
  std::int64_t version = 0;
  Digest digest;
  std::string by;
  bool rollback = false;
  bool reset_counts = false;      // some counts could not be made again
  bool rename_resources = false;  // some holds or duplicates could not be carried over
  bool tenants = false;
  std::vector<std::string> signed_by;
  static void members(auto& s, auto&& f) {
    f.always("policy", s.policy);
    f.always("name", s.name);
    f("version", s.version);
    f("digest", s.digest);
    f.always("by", s.by);
    f("rollback", s.rollback);
    f("reset_counts", s.reset_counts);
    f("rename_resources", s.rename_resources);
    f("tenants", s.tenants);
    f("signed_by", s.signed_by);
  }
  struct Evidence {
    std::vector<std::string> changes;
    std::optional<std::string> text;  // none in a rollback
    std::vector<Generation> generations;
    std::optional<Proof> proof;
    static void members(auto& s, auto&& f) {
      f.always("changes", s.changes);
      f("text", s.text);
      f("generations", s.generations);
      f("proof", s.proof);
    }
  };
};

// The gate's time had jumped ahead, and is this record's from here on.
struct ClockMend {
  static constexpr std::string_view kType = "clock";
  std::string by;
  Time from;
  bool reset_counts = false;
  static void members(auto& s, auto&& f) {
    f.always("by", s.by);
    f("from", s.from);
    f("reset_counts", s.reset_counts);
  }
  using Evidence = Activation::Evidence;
};

// The records before it were written in an earlier format.
struct Upgrade {
  static constexpr std::string_view kType = "upgrade";
  std::int64_t format = kLogFormat;
  static void members(auto& s, auto&& f) { f("format", s.format); }
  using Evidence = Activation::Evidence;
};

// Its sealed part is a list of EndedRequest, which an activation or a mended clock counts again.
struct Recount {
  static constexpr std::string_view kType = "recount";
  std::uint64_t requests = 0;
  static void members(auto& s, auto&& f) { f("requests", s.requests); }
};

// Both are of the whole gate, or of Event::capability.
struct Pause {
  static constexpr std::string_view kType = "pause";
  std::string by;
  static void members(auto& s, auto&& f) { f.always("by", s.by); }
};
struct Unpause {
  static constexpr std::string_view kType = "unpause";
  std::string by;
  bool reconciled = false;
  static void members(auto& s, auto&& f) {
    f.always("by", s.by);
    f("reconciled", s.reconciled);
  }
};

struct Restore {
  static constexpr std::string_view kType = "restore";
  std::string cause;
  bool backup = false;
  std::string by;
  std::optional<std::uint64_t> lost_size;
  std::optional<Digest> lost_root;
  bool whole = false;              // every later record was taken back, so nothing was forgotten
  std::optional<Time> clock;       // the real time, which a record's own may be ahead of
  std::optional<Time> not_before;  // an envelope dated before this may have been forgotten
  static void members(auto& s, auto&& f) {
    f.always("cause", s.cause);
    f("backup", s.backup);
    f("by", s.by);
    f("lost_size", s.lost_size);
    f("lost_root", s.lost_root);
    f("whole", s.whole);
    f("clock", s.clock);
    f("not_before", s.not_before);
  }
};

// The operator's word on whether the server's storage is durable although it has fsync off.
struct StorageTrust {
  static constexpr std::string_view kType = "storage";
  std::string by;
  bool durable = false;
  static void members(auto& s, auto&& f) {
    f.always("by", s.by);
    f.always("durable", s.durable);
  }
};

// Refusals, of Event::agent or of strangers, that got no record of their own.
struct Summary {
  static constexpr std::string_view kType = "summary";
  json::Object refusals;  // a count for each reason code
  Time since;
  std::string rule;
  static void members(auto& s, auto&& f) {
    f.always("refusals", s.refusals);
    f("since", s.since);
    f("rule", s.rule);
  }
};

// Its records lose their evidence in the commit that makes it durable.
struct Erasure {
  static constexpr std::string_view kType = "erasure";
  std::vector<std::uint64_t> records;
  std::string of;
  std::string by;
  std::optional<Time> before;
  static void members(auto& s, auto&& f) {
    f.always("records", s.records);
    f.always("of", s.of);
    f.always("by", s.by);
    f("before", s.before);
  }
};

// The records from `first` up to `end` are in files, and may leave the store.
struct Archive {
  static constexpr std::string_view kType = "archive";
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  std::string by;
  static void members(auto& s, auto&& f) {
    f("first", s.first);
    f("end", s.end);
    f.always("by", s.by);
  }
};

struct SandboxRun {
  static constexpr std::string_view kType = "sandbox";
  std::string status;
  Digest code;
  static void members(auto& s, auto&& f) {
    f.always("status", s.status);
    f("code", s.code);
  }
  struct Evidence {
    Digest input;
    std::optional<Digest> output;
    static void members(auto& s, auto&& f) {
      f("input", s.input);
      f("output", s.output);
    }
  };
};

}  // namespace wg::records
