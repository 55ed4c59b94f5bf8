#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/pack.hpp"
#include "crypto/public_key.hpp"
#include "store/draft.hpp"

// The gate's state, as rows of the store. The log alone determines every row (see apply.hpp),
// except those whose keys start with kUnloggedPrefix.
namespace wg::gate {

constexpr std::string_view kUnloggedPrefix = "~";

struct Identity {
  std::string id;
  std::string audience;
  std::string log_key;  // the verifier key of its checkpoints
  Tag secret_check;     // shows whether a secret is this gate's
  static void fields(auto& s, auto&& f) { f(s.id, s.audience, s.log_key, s.secret_check); }
};

struct Head {
  std::uint64_t size = 0;
  Digest last;
  Time time;
  std::vector<Digest> peaks;  // of the Merkle tree
  static void fields(auto& s, auto&& f) { f(s.size, s.last, s.time, s.peaks); }
};

struct PolicyRow {
  Digest digest;
  std::uint64_t record = 0;  // holds its text
  static void fields(auto& s, auto&& f) { f(s.digest, s.record); }
};

struct Control {
  PolicyRow policy;  // the active one; its record is 0 until there is one
  bool paused = false;
  std::vector<std::string> paused_capabilities;
  bool restored = false;        // and not yet reconciled
  std::int64_t not_before = 0;  // envelopes older than the last restore may have been forgotten

  [[nodiscard]] bool is_paused(std::string_view capability) const;
  static void fields(auto& s, auto&& f) {
    f(s.policy, s.paused, s.paused_capabilities, s.restored, s.not_before);
  }
};

enum class Role { agent, host, executor, approver, approval_service };
enum class KeyState { live, retired, revoked };
std::string_view name_of(Role role);
std::string_view name_of(KeyState state);
Role parse_role(std::string_view name);

struct KeyRow {
  crypto::Algorithm algorithm{};
  std::string raw;
  Role role{};
  std::string owner;
  std::vector<std::string> roles;  // an approver's, or those that a service may vouch for
  KeyState state = KeyState::live;
  Time added;
  static void fields(auto& s, auto&& f) {
    f(s.algorithm, s.raw, s.role, s.owner, s.roles, s.state, s.added);
  }
};

// What binds an approver's key that is a passkey. It is the "passkey" member of the key's record.
struct PasskeyRow {
  std::string origin;
  std::string credential;  // its id
  [[nodiscard]] json::Value to_json() const;
  static PasskeyRow from_json(const json::Value& member);
  static void fields(auto& s, auto&& f) { f(s.origin, s.credential); }
};

// One counter of one limit, for one value of its `per`.
struct CounterName {
  Tag scope;
  FixedBytes<8> kind;
  bool operator==(const CounterName&) const = default;
  static void fields(auto& s, auto&& f) { f(s.scope, s.kind); }
};

struct Charge {
  CounterName counter;
  Decimal amount;
  static void fields(auto& s, auto&& f) { f(s.counter, s.amount); }
};

// What a request is and what it takes, in keyed digests. A decision's record carries it sealed, so
// that ids and limits can be derived from the log even when the evidence has been erased.
struct Binding {
  Tag intent;
  std::int64_t issued = 0;  // no envelope this old is decided again
  std::vector<Tag> target;  // a write's resource and its `same_when` digest; empty for a read
  std::vector<Tag> terms;   // the digest of what approvers are asked, if they are
  std::vector<Charge> charges;

  [[nodiscard]] bool is_write() const { return !target.empty(); }
  [[nodiscard]] const Tag& resource() const { return target.at(0); }
  [[nodiscard]] const Tag& sameness() const { return target.at(1); }
  static void fields(auto& s, auto&& f) { f(s.intent, s.issued, s.target, s.terms, s.charges); }
};

// A request past its deadline is in doubt if it is running, and has lapsed if it is waiting.
enum class State { waiting, queued, running, done, failed, denied, declined, read };
std::string_view name_of(State state);
State parse_state(std::string_view name);

struct RequestRow {
  State state = State::denied;
  Binding binding;
  // Records: the decision that holds its envelope, the last change of state, the one that holds
  // its result (or 0), and its last of all.
  std::uint64_t decided = 0;
  std::uint64_t changed = 0;
  std::uint64_t finished = 0;
  std::uint64_t last = 0;
  std::string executor;

  // These are dropped once nothing can change the request any more.
  std::string agent;
  std::string key;
  std::string capability;
  Time deadline;  // the epoch for none
  Time charged_at;
  std::uint64_t charged_by = 0;
  bool counted = false;
  std::vector<std::string> approvals;  // the keys that signed them
  std::vector<std::uint64_t> approval_records;

  [[nodiscard]] bool is_pending() const {
    return state == State::waiting || state == State::queued;
  }
  [[nodiscard]] bool is_open() const { return is_pending() || state == State::running; }
  [[nodiscard]] bool is_overdue(Time now) const {
    return is_open() && deadline != Time() && now >= deadline;
  }
  static void fields(auto& s, auto&& f) {
    f(s.state, s.binding, s.decided, s.changed, s.finished, s.last, s.executor, s.agent, s.key,
      s.capability, s.deadline, s.charged_at, s.charged_by, s.counted, s.approvals,
      s.approval_records);
  }
};

struct ResourceRow {
  std::uint64_t revision = 0;
  std::uint64_t holds = 0;  // above 1 only after a restore
  static void fields(auto& s, auto&& f) { f(s.revision, s.holds); }
};

// The writes that are the same as each other, for finding a duplicate.
struct TwinsRow {
  std::vector<Tag> open;
  Tag done;
  Time done_at;
  static void fields(auto& s, auto&& f) { f(s.open, s.done, s.done_at); }
};

// Keys are laid out so that one write touches few pages: the rows that every write changes are
// neighbours, and so are all the rows of one resource.
namespace row_key {
// Only in a backup, which a gate then takes for restored. It holds who restored it, if anyone did.
constexpr std::string_view kBackupMark = "~backup";
constexpr std::string_view kControl = "c";
constexpr std::string_view kHead = "h";
constexpr std::string_view kIdentity = "i";
constexpr std::string_view kKeys = "k";
constexpr std::string_view kPasskeys = "n";
constexpr std::string_view kRequests = "r";
constexpr std::string_view kActivations = "v";  // a prefix; then the record
std::string key(std::string_view kid);
std::string passkey(std::string_view kid);
std::string credential(std::string_view id);  // holds its passkey's kid
std::string open_requests(State state);  // a prefix; then the record that last changed the state
std::string policies(std::string_view name);  // a prefix; then the version
std::string request(const Tag& name);
std::string resource(const Tag& resource);
std::string twins(const Binding& binding);
std::string counter(const CounterName& counter);
std::string subtree(int level, std::uint64_t index);
std::string pending_count(std::string_view agent, std::string_view capability);
// What the row under `key` is, in words.
std::string describe(std::string_view key);
}  // namespace row_key

// A request's name as callers see it: "req_" and 32 hex digits.
std::string request_name(const Tag& name);
Tag parse_request_name(std::string_view name);

template <typename Row>
std::optional<Row> find_row(store::Reader& rows, std::string_view key) {
  const auto bytes = rows.get(key);
  return bytes ? std::optional(unpack<Row>(*bytes)) : std::nullopt;
}

// For a row whose absence means its default.
template <typename Row>
Row get_row(store::Reader& rows, std::string_view key) {
  return find_row<Row>(rows, key).value_or(Row{});
}

RequestRow require_request(store::Reader& rows, const Tag& name);  // throws Fault::not_found

// Visits the open requests in one state, oldest first, from the record `first`.
using RequestVisitor = std::function<bool(const Tag& name, const RequestRow& row)>;
void each_open_request(store::Reader& rows, State state, const RequestVisitor& visit,
                       std::uint64_t first = 0);

}  // namespace wg::gate
