#pragma once

#include <array>

#include "base/pack.hpp"
#include "crypto/public_key.hpp"
#include "records/sealed.hpp"
#include "store/draft.hpp"

// The gate's state in store format 2. The log alone determines every row (see apply.hpp), except
// those whose keys start with kUnloggedPrefix. A row's key starts with a capital letter; those of
// format 1 started with a small one.
namespace wg::ledger {

using records::Binding;
using records::Charge;
using records::CounterName;
using records::Event;
using records::KeyState;
using records::Record;
using records::Role;
using records::State;
using records::Target;

constexpr std::string_view kUnloggedPrefix = "~";

// ---- Rows that change when a record is committed. Decisions rest on these.

// The `seal` of a row is a keyed digest of the rest, which only the gate's secret can make.

struct Identity {
  std::string id;
  std::string audience;
  std::string log_key;  // the verifier key of its checkpoints
  Tag secret_check;     // shows whether a secret is this gate's
  Tag seal;
  static void fields(auto& s, auto&& f) { f(s.id, s.audience, s.log_key, s.secret_check, s.seal); }
};

// Which policy and which owners are in force.
struct Mandate {
  records::Basis basis;
  Time restored;  // later with each restore, after which the serial may be lower
  Tag seal;

  bool operator==(const Mandate&) const = default;
  static void fields(auto& s, auto&& f) { f(s.basis, s.restored, s.seal); }
};

struct Control {
  std::int64_t format = 0;       // of the log from here on
  std::uint64_t activation = 0;  // how many records have set the counters
  Time activated;                // the last of them
  bool paused = false;
  std::vector<std::string> paused_capabilities;
  bool restored = false;  // and not yet reconciled
  Time restored_at;
  std::int64_t not_before = 0;  // an envelope dated before this may have been forgotten
  bool trusts_storage = false;
  bool had_tenants = false;  // under any policy so far
  Mandate mandate;

  [[nodiscard]] bool is_paused(std::string_view capability) const;
  static void fields(auto& s, auto&& f) {
    f(s.format, s.activation, s.activated, s.paused, s.paused_capabilities, s.restored,
      s.restored_at, s.not_before, s.trusts_storage, s.had_tenants, s.mandate);
  }
};

struct KeyRow {
  crypto::Algorithm algorithm{};
  std::string raw;
  Role role{};
  std::string owner;
  std::vector<std::string> roles;  // an approver's, or those that a service may vouch for
  std::string tenant;              // an approver's or a service's; "*" for all
  KeyState state = KeyState::live;
  Time added;
  Tag seal;

  [[nodiscard]] records::KeyTerms terms(std::string_view kid) const {
    return {std::string(kid), role, owner, roles, tenant};
  }
  static void fields(auto& s, auto&& f) {
    f(s.algorithm, s.raw, s.role, s.owner, s.roles, s.tenant, s.state, s.added, s.seal);
  }
};

// What binds an approver's key that is a passkey.
struct PasskeyRow {
  std::string origin;
  std::string credential;  // its id

  [[nodiscard]] records::Passkey logged() const { return {origin, to_base64url(credential)}; }
  static PasskeyRow from(const records::Passkey& logged);
  static void fields(auto& s, auto&& f) { f(s.origin, s.credential); }
};

// What is kept of a request for as long as something can still change it.
struct OpenRequest {
  std::string agent;
  std::string key;
  std::string capability;
  std::optional<Time> deadline;
  std::optional<Time> started;  // when it was first handed out
  std::uint64_t attempts = 0;   // how often it was
  bool asks_approval = false;   // people were asked, whether or not they have answered
  bool was_charged = false;
  std::optional<Time> marked;  // this attempt's number, if its write commits with a marker
  std::uint64_t revision = 0;  // of its resources, when it was last decided
  std::vector<records::Cause> delayed_by;  // if its last record is a denial that left it pending
  std::vector<Target> targets;
  std::vector<Charge> charges;
  std::vector<Tag> caps;
  std::string writ;  // these two as in its decision
  std::vector<std::string> writ_keys;

  [[nodiscard]] std::vector<Tag> resources() const;  // of all its targets, each once
  static void fields(auto& s, auto&& f) {
    f(s.agent, s.key, s.capability, s.deadline, s.started, s.attempts, s.asks_approval,
      s.was_charged, s.marked, s.revision, s.delayed_by, s.targets, s.charges, s.caps, s.writ,
      s.writ_keys);
  }
};

struct RequestRow {
  State state = State::denied;
  Tag intent;
  std::int64_t issued = 0;  // no envelope this old is decided again
  std::optional<Tag> tenant;
  std::uint64_t steps = 0;  // how many records it has
  bool counted = false;     // its charges count against limits
  bool finished = false;    // it has a result
  std::string executor;
  std::optional<OpenRequest> open;  // also after a resolution, since a result may still come
  Time fenced;                      // the last marked attempt that was taken back

  // The number of a marked attempt that starts now. It passes the fence whatever the clock says.
  [[nodiscard]] Time next_attempt(Time now) const { return std::max(now, fenced + Duration(1)); }
  [[nodiscard]] bool is_pending() const { return records::is_pending(state); }
  [[nodiscard]] bool is_open() const { return records::is_open(state); }
  // Past its deadline, a running request is in doubt and a pending one has lapsed.
  [[nodiscard]] bool is_overdue(Time now) const {
    return is_open() && open->deadline && now >= *open->deadline;
  }
  static void fields(auto& s, auto&& f) {
    f(s.state, s.intent, s.issued, s.tenant, s.steps, s.counted, s.finished, s.executor, s.open,
      s.fenced);
  }
};

// The ids of the revoked links of one task's writ.
using RevokedLinks = std::vector<std::string>;

struct Ended {
  Tag request;
  Time time;
  static void fields(auto& s, auto&& f) { f(s.request, s.time); }
};

struct ResourceRow {
  std::uint64_t revision = 0;   // rises when a write on it starts or ends
  std::vector<Tag> holders;     // the running writes; more than one only after a restore
  std::optional<Ended> latest;  // the last write that was done
  static void fields(auto& s, auto&& f) { f(s.revision, s.holders, s.latest); }
};

// The writes that are the same as each other, for finding a duplicate.
struct SameWrites {
  std::vector<Tag> open;
  std::optional<Ended> done;
  std::optional<Ended> declined;
  static void fields(auto& s, auto&& f) { f(s.open, s.done, s.declined); }
};

// ---- Rows that change when a record is chained. They say where in the log things are.

struct TimeSpan {
  Time earliest;
  Time latest;
  static void fields(auto& s, auto&& f) { f(s.earliest, s.latest); }
};
constexpr std::uint64_t kRecordsPerSpan = 1024;

struct Head {
  std::uint64_t size = 0;
  Digest last;
  Time time;   // of the last record
  Time floor;  // the gate's time never falls below this; only fresh, signed requests raise it
  std::vector<Digest> peaks;          // of the Merkle tree
  TimeSpan span;                      // of the records since the last whole span
  std::vector<std::uint64_t> states;  // how many requests are in each
  std::uint64_t archived = 0;         // records before this one may be only in files

  [[nodiscard]] std::uint64_t count_of(State state) const {
    const auto place = static_cast<std::size_t>(state);
    return place < states.size() ? states[place] : 0;
  }
  static void fields(auto& s, auto&& f) {
    f(s.size, s.last, s.time, s.floor, s.peaks, s.span, s.states, s.archived);
  }
};

// The indexes of a request's records. 0 means none.
struct RequestRecords {
  std::uint64_t steps = 0;     // as in RequestRow, once all of them are chained
  std::uint64_t decided = 0;   // holds its envelope
  std::uint64_t asked = 0;     // the decision that its approvers are shown
  std::uint64_t changed = 0;   // its last change of state
  std::uint64_t finished = 0;  // holds its result
  std::uint64_t last = 0;
  std::vector<std::uint64_t> approvals;  // given since `asked`, while it is open
  Time charged;                          // the time under which its charges count
  static void fields(auto& s, auto&& f) {
    f(s.steps, s.decided, s.asked, s.changed, s.finished, s.last, s.approvals, s.charged);
  }
};

struct PolicyRow {
  Digest digest;
  std::uint64_t record = 0;  // holds its text
  static void fields(auto& s, auto&& f) { f(s.digest, s.record); }
};

// A record that set the counters.
struct ActivationRow {
  PolicyRow policy;
  std::uint64_t record = 0;
  static void fields(auto& s, auto&& f) { f(s.policy, s.record); }
};

// Keys are laid out so that one write touches few pages: a request's two rows are neighbours, and
// so are all the rows of one resource.
namespace row_key {

// Only in a backup, which a gate then takes for restored. It holds who restored it, if anyone did.
constexpr std::string_view kBackupMark = "~backup";
constexpr std::string_view kControl = "C";
constexpr std::string_view kHead = "H";
constexpr std::string_view kIdentity = "I";
constexpr std::string_view kFirstFormatHead = "h";  // is there until an upgrade has ended
// Prefixes.
constexpr std::string_view kRevokedLinks = "B";
constexpr std::string_view kDeadlines = "D";  // of pending requests, in order; holds the request
constexpr std::string_view kKeys = "K";
// Each holds a Proof as JSON. Alone, it is the key of the active policy's.
constexpr std::string_view kProofs = "L";
constexpr std::string_view kPasskeys = "N";
constexpr std::string_view kRequests = "R";
constexpr std::string_view kSpans = "U";
constexpr std::string_view kActivations = "V";

std::string key(std::string_view kid);
std::string revoked_links(std::string_view writ);  // by the id of any of its links
std::string key_proof(std::string_view kid);
std::string owners_proof(const Digest& owners);
std::string passkey(std::string_view kid);
std::string credential(std::string_view id);  // holds its passkey's kid
std::string open_requests(State state);  // a prefix; then the record that last changed the state
std::string deadline(Time time, const Tag& request);
std::string policies(std::string_view name);  // a prefix; then the version
std::string activation(std::uint64_t number);
std::string request(const Tag& name);
std::string request_records(const Tag& name);
std::string resource(const Tag& resource);
std::string same_writes(const Target& target);
std::string counter(const CounterName& counter);  // also the prefix of its other rows
std::string subtree(int level, std::uint64_t index);
std::string span(std::uint64_t number);
// Number rows of how many requests are pending: of one agent and capability, and under one cap.
std::string pending_count(State state, std::string_view agent, std::string_view capability);
std::string cap(const Tag& cap);

// What the row under `key` is, in words.
std::string describe(std::string_view key);

}  // namespace row_key

template <typename Row>
std::optional<Row> find_row(store::Reader& rows, std::string_view key) {
  const auto bytes = rows.get(key);
  return bytes ? std::optional(unpack<Row>(*bytes)) : std::nullopt;
}

// For a row whose absence means its default.
template <typename Row>
Row get_row(store::Reader& rows, std::string_view key) {
  const auto bytes = rows.get(key);
  return bytes ? unpack<Row>(*bytes) : Row{};
}

// What the row's seal should be. `name` is its key, or another that is as unique.
template <typename Row>
Tag seal_for(const crypto::Secret& secret, std::string_view name, Row row) {
  row.seal = {};
  return secret.tag({"row", name, pack(row)});
}
template <typename Row>
[[nodiscard]] bool is_sealed(const crypto::Secret& secret, std::string_view name, const Row& row) {
  return row.seal == seal_for(secret, name, row);
}
[[nodiscard]] inline bool is_sealed(const crypto::Secret& secret, const Mandate& mandate) {
  return mandate == Mandate() || is_sealed(secret, row_key::kControl, mandate);
}

RequestRow require_request(store::Reader& rows, const Tag& name);  // throws Fault::not_found
// The sum of their revisions, which is the same only while each of them is.
std::uint64_t revision_of(store::Reader& rows, const std::vector<Tag>& resources);
[[nodiscard]] bool is_key_revoked(store::Reader& rows, std::string_view kid);
// Whether the link with this id is revoked, or one above it, or one of the keys.
[[nodiscard]] bool is_writ_revoked(store::Reader& rows, std::string_view id,
                                   const std::vector<std::string>& kids);
// Whether a request has lost the key or the writ that it was made with.
[[nodiscard]] bool is_revoked(store::Reader& rows, const OpenRequest& request);

void each_key(store::Reader& rows,
              const std::function<void(std::string_view kid, const KeyRow& key)>& visit);

}  // namespace wg::ledger
