#include "records/names.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wg::records {
namespace {

constexpr std::string_view kRequestPrefix = "req_";

// What the enum is, for a message, and then the name of each value.
template <typename... Text>
constexpr auto words(Text... text) {
  return std::array{std::string_view(text)...};
}
template <typename Enum>
constexpr auto kWords = words("");
template <>
constexpr auto kWords<State> = words("a request's state", "waiting", "queued", "running", "done",
                                     "failed", "denied", "declined", "read", "cancelled");
template <>
constexpr auto kWords<Kind> = words("an outcome", "execute", "replayed", "needs_approval", "queued",
                                    "busy", "in_doubt", "denied", "rejected");
template <>
constexpr auto kWords<Role> = words("a key's role", "agent", "host", "executor", "approver",
                                    "approval_service", "issuer", "helper");
template <>
constexpr auto kWords<KeyState> = words("a key's state", "live", "retired", "revoked");
template <>
constexpr auto kWords<KeyAction> = words("an action on a key", "add", "retire", "revoke");
template <>
constexpr auto kWords<Choice> = words("an approver's decision", "approve", "decline");
template <>
constexpr auto kWords<Otherwise> = words("a policy's answer", "allow", "approval", "deny");

template <typename Enum>
std::string_view word_for(Enum value) {
  return kWords<Enum>.at(static_cast<std::size_t>(value) + 1);
}

}  // namespace

std::string_view name_of(State state) { return word_for(state); }
std::string_view name_of(Kind kind) { return word_for(kind); }
std::string_view name_of(Role role) { return word_for(role); }
std::string_view name_of(KeyState state) { return word_for(state); }
std::string_view name_of(KeyAction action) { return word_for(action); }
std::string_view name_of(Choice choice) { return word_for(choice); }
std::string_view name_of(Otherwise answer) { return word_for(answer); }

template <typename Enum>
Enum parse_name(std::string_view name) {
  const auto& known = kWords<Enum>;
  const auto* found = std::find(known.begin() + 1, known.end(), name);
  if (found == known.end()) {
    fail(Fault::invalid, "{} is not {}{}", quote(name), known[0],
         suggestion(name, {known.begin() + 1, known.end()}));
  }
  return static_cast<Enum>(found - known.begin() - 1);
}
template State parse_name(std::string_view);
template Kind parse_name(std::string_view);
template Role parse_name(std::string_view);
template KeyState parse_name(std::string_view);
template KeyAction parse_name(std::string_view);
template Choice parse_name(std::string_view);
template Otherwise parse_name(std::string_view);

std::string request_name(const Tag& name) {
  return std::string(kRequestPrefix) + to_hex(name.view());
}

Tag parse_request_name(std::string_view name) {
  if (name.starts_with(kRequestPrefix)) {
    if (const auto tag = Tag::from(from_hex(name.substr(kRequestPrefix.size())).value_or(""))) {
      return *tag;
    }
  }
  fail(Fault::invalid, "{} is not a request's name, which is \"req_\" and 32 hex digits",
       quote(name));
}

}  // namespace wg::records
