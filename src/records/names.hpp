#pragma once

#include <string>
#include <string_view>

#include "base/bytes.hpp"

// The words that records use for states, outcomes and keys. Each enum is stored by its number, so
// a new value goes at the end.
namespace wg::records {

// A request's state. ledger/transition.cpp draws the moves between them.
enum class State { waiting, queued, running, done, failed, denied, declined, read, cancelled };
constexpr std::size_t kStateCount = 9;
constexpr bool is_pending(State state) { return state == State::waiting || state == State::queued; }
constexpr bool is_open(State state) { return is_pending(state) || state == State::running; }

// The kind of the gate's answer.
enum class Kind { execute, replayed, needs_approval, queued, busy, in_doubt, denied, rejected };

// A helper's key is one that a writ was handed to. The gate knows of it only once it is revoked.
enum class Role { agent, host, executor, approver, approval_service, issuer, helper };
enum class KeyState { live, retired, revoked };
enum class KeyAction { add, retire, revoke };
enum class Choice { approve, decline };
// What the rules and limits alone would have answered, in the modes read_only and observe.
enum class Otherwise { allow, approval, deny };

std::string_view name_of(State state);
std::string_view name_of(Kind kind);
std::string_view name_of(Role role);
std::string_view name_of(KeyState state);
std::string_view name_of(KeyAction action);
std::string_view name_of(Choice choice);
std::string_view name_of(Otherwise answer);

// The value of one of these enums that has this name. Throws Fault::invalid.
template <typename Enum>
Enum parse_name(std::string_view name);

// A request's name as callers see it: "req_" and 32 hex digits.
std::string request_name(const Tag& name);
Tag parse_request_name(std::string_view name);

}  // namespace wg::records
