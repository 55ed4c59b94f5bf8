#include "gate/rows.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "crypto/hash.hpp"

namespace wg::gate {
namespace {

constexpr std::array<std::string_view, 5> kRoleNames{"agent", "host", "executor", "approver",
                                                     "approval_service"};
constexpr std::array<std::string_view, 3> kKeyStateNames{"live", "retired", "revoked"};
constexpr std::array<std::string_view, 8> kStateNames{"waiting", "queued", "running",  "done",
                                                      "failed",  "denied", "declined", "read"};
constexpr std::string_view kRequestPrefix = "req_";

template <typename Enum, std::size_t N>
Enum parse_enum(const std::array<std::string_view, N>& names, std::string_view name,
                std::string_view what) {
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    fail(Fault::invalid, "{} is not {}{}", quote(name), what,
         suggestion(name, {names.begin(), names.end()}));
  }
  return static_cast<Enum>(found - names.begin());
}

std::string joined(std::initializer_list<std::string_view> parts) {
  std::string key;
  key.reserve(48);
  for (const std::string_view part : parts) key += part;
  return key;
}

constexpr std::string_view kNul("\0", 1);

}  // namespace

std::string_view name_of(Role role) { return kRoleNames.at(static_cast<std::size_t>(role)); }
std::string_view name_of(KeyState state) {
  return kKeyStateNames.at(static_cast<std::size_t>(state));
}
std::string_view name_of(State state) { return kStateNames.at(static_cast<std::size_t>(state)); }
Role parse_role(std::string_view name) {
  return parse_enum<Role>(kRoleNames, name, "a key's role");
}
State parse_state(std::string_view name) {
  return parse_enum<State>(kStateNames, name, "a request's state");
}

bool Control::is_paused(std::string_view capability) const {
  const auto& some = paused_capabilities;
  return paused || restored || std::find(some.begin(), some.end(), capability) != some.end();
}

json::Value PasskeyRow::to_json() const {
  return json::Object{{"credential", to_base64url(credential)}, {"origin", origin}};
}

PasskeyRow PasskeyRow::from_json(const json::Value& member) {
  return {member.at("origin").string(),
          from_base64url(member.at("credential").string()).value_or("")};
}

namespace row_key {

std::string key(std::string_view kid) { return joined({kKeys, kid}); }
std::string passkey(std::string_view kid) { return joined({kPasskeys, kid}); }
std::string credential(std::string_view id) { return joined({"m", crypto::sha256(id).view()}); }
std::string open_requests(State state) {
  return state == State::running ? "ja" : state == State::queued ? "jq" : "jw";
}
std::string policies(std::string_view name) { return joined({"p", name, kNul}); }
std::string request(const Tag& name) { return joined({kRequests, name.view()}); }
std::string resource(const Tag& resource) { return joined({"s", resource.view()}); }
std::string twins(const Binding& binding) {
  return joined({"s", binding.resource().view(), "d", binding.sameness().view()});
}
std::string counter(const CounterName& counter) {
  return joined({"s", counter.scope.view(), "c", counter.kind.view()});
}
std::string subtree(int level, std::uint64_t index) {
  return joined({"t", std::string(1, static_cast<char>(level)), big_endian(index)});
}
std::string pending_count(std::string_view agent, std::string_view capability) {
  return joined({"w", agent, kNul, capability});
}

std::string describe(std::string_view key) {
  const std::string_view rest = key.substr(std::min<std::size_t>(key.size(), 1));
  switch (key.empty() ? '\0' : key[0]) {
    case 'c':
      return "the active policy and pauses";
    case 'h':
      return "the head of the log";
    case 'i':
      return "the gate's identity";
    case 'j':
      return "the list of open requests";
    case 'k':
      return "the key " + inert(rest);
    case 'm':
      return "a passkey's credential id";
    case 'n':
      return "the passkey " + inert(rest);
    case 'p':
      return "a version of the policy " + inert(rest.substr(0, rest.find('\0')));
    case 'r':
      return "the request " + joined({kRequestPrefix, to_hex(rest)});
    case 's':
      return rest.size() <= 16 ? "a resource's hold and revision"
             : rest[16] == 'c' ? "a limit's counter"
                               : "a write's mark against duplicates";
    case 't':
      return "a node of the Merkle tree";
    case 'v':
      return "the policy's history";
    case 'w':
      return "the count of waiting requests of " + inert(rest.substr(0, rest.find('\0')));
    default:
      return "an unknown row";
  }
}

}  // namespace row_key

std::string request_name(const Tag& name) { return joined({kRequestPrefix, to_hex(name.view())}); }

Tag parse_request_name(std::string_view name) {
  if (name.starts_with(kRequestPrefix)) {
    if (const auto tag = Tag::from(from_hex(name.substr(kRequestPrefix.size())).value_or(""))) {
      return *tag;
    }
  }
  fail(Fault::invalid, "{} is not a request's name, which is \"req_\" and 32 hex digits",
       quote(name));
}

RequestRow require_request(store::Reader& rows, const Tag& name) {
  auto row = find_row<RequestRow>(rows, row_key::request(name));
  if (!row) fail(Fault::not_found, "this gate has no request {}", request_name(name));
  return std::move(*row);
}

void each_open_request(store::Reader& rows, State state, const RequestVisitor& visit,
                       std::uint64_t first) {
  rows.each(
      row_key::open_requests(state),
      [&](const store::Row& listed) {
        const auto name = unpack<Tag>(listed.value);
        return visit(name, require_request(rows, name));
      },
      big_endian(first));
}

}  // namespace wg::gate
