// Part of writgate.hpp: who asks, what they ask, and what the gate answers.
#ifndef WRITGATE_OUTCOME_HPP
#define WRITGATE_OUTCOME_HPP

#include <algorithm>
#include <chrono>
#include <ctime>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <writgate/json.hpp>
#include <writgate/value.hpp>

namespace writgate {

using Time = std::chrono::time_point<std::chrono::system_clock, std::chrono::microseconds>;

namespace detail {

// `names` are in the order of the enumerators. Any other name is an error, never a guess.
template <typename Enum>
Enum enum_in(const Value& value, std::initializer_list<std::string_view> names) {
  const auto* found = std::find(names.begin(), names.end(), value.string());
  if (found == names.end()) invalid("this header does not know " + value.inert());
  return static_cast<Enum>(found - names.begin());
}

// The library writes times as RFC 3339 in UTC.
inline Time time_in(const Value& value) {
  const std::string text = value.string();
  std::tm parts{};
  const char* end = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  const std::string_view rest = end != nullptr ? end : "";
  if (rest.empty() || rest.back() != 'Z' || (rest.size() > 1 && rest.front() != '.')) {
    invalid(value.inert() + " is not a time in UTC");
  }
  const std::string fraction = '0' + std::string(rest.substr(0, rest.size() - 1).substr(0, 7));
  return Time(std::chrono::seconds(timegm(&parts))) +
         std::chrono::microseconds(Decimal::parse(fraction).to_units(6));
}

inline std::optional<std::string> optional_string(const Value& object, std::string_view name) {
  if (const auto member = object.find(name)) return member->string();
  return std::nullopt;
}

inline std::optional<Time> optional_time(const Value& object, std::string_view name) {
  if (const auto member = object.find(name)) return time_in(*member);
  return std::nullopt;
}

}  // namespace detail

// Who is signed in, by the host's own authentication. It never comes from the envelope.
struct User {
  User(std::string its_id, std::vector<std::string> its_roles,
       std::optional<std::string> its_tenant = std::nullopt)
      : id(std::move(its_id)), roles(std::move(its_roles)), tenant(std::move(its_tenant)) {}

  [[nodiscard]] std::string json() const {
    Object user{{"id", id}, {"roles", roles}};
    if (tenant) user.set("tenant", *tenant);
    return user.json();
  }

  std::string id;
  std::vector<std::string> roles;
  std::optional<std::string> tenant;
};

enum class Effect { read, write };

// A request whose signature and arguments have been checked, to load facts for. It permits nothing
// yet. Only a Gate can make one.
class Request : public Value {
 public:
  Request(Request&&) = default;
  Request& operator=(Request&&) = default;

  // The gate's name for it.
  [[nodiscard]] std::string name() const { return (*this)["request"].string(); }
  [[nodiscard]] std::string agent() const { return (*this)["agent"].string(); }
  [[nodiscard]] std::string capability() const { return (*this)["capability"].string(); }
  [[nodiscard]] std::string resource() const { return (*this)["resource"].string(); }
  [[nodiscard]] Value args() const { return (*this)["args"]; }
  [[nodiscard]] Effect effect() const {
    return detail::enum_in<Effect>((*this)["effect"], {"read", "write"});
  }
  [[nodiscard]] std::optional<User> user() const {
    const auto given = find("user");
    if (!given) return std::nullopt;
    User user((*given)["id"].string(), {}, detail::optional_string(*given, "tenant"));
    for (const Value& role : (*given)["roles"]) user.roles.push_back(role.string());
    return user;
  }

  [[nodiscard]] const writgate_request* get() const { return handle_.get(); }

 private:
  friend class Gate;
  explicit Request(const std::shared_ptr<writgate_request>& handle)
      : Value(detail::Cursor(
            std::shared_ptr<const writgate_doc>(handle, writgate_request_doc(handle.get())))),
        handle_(handle) {}

  std::shared_ptr<writgate_request> handle_;
};

// How a write ended. `failed` means that nothing happened, for certain.
enum class State { done, failed };

// The gate's answer. Its json() is the reply for the agent.
class Outcome : public Answer {
 public:
  enum class Kind { execute, replayed, needs_approval, queued, busy, in_doubt, denied, rejected };

  struct Reason {
    std::string code;
    std::optional<std::string> rule;
    std::string message;
  };
  // The request that a duplicate repeats.
  struct Earlier {
    enum class State { waiting, approved, queued, running, in_doubt, done };
    std::string request;
    State state;
  };
  // What keeps the request from running, and until when if that is known.
  struct Held {
    std::string by;
    std::optional<Time> until;
  };

  // Such as the answer of writgate_gate_status.
  explicit Outcome(const Answer& answer) : Answer(answer) {}
  // For an agent to read a host's reply.
  static Outcome parse(std::string_view json) { return Outcome(Answer(Value::parse(json), false)); }

  // A write that has just been completed is `execute` too. Only a Decision says to do one.
  [[nodiscard]] Kind kind() const {
    return detail::enum_in<Kind>(
        (*this)["outcome"], {"execute", "replayed", "needs_approval", "queued", "busy", "in_doubt",
                             "denied", "rejected"});
  }
  // The gate's name for the request. A rejected one may have none, and then this throws.
  [[nodiscard]] std::string request() const { return (*this)["request"].string(); }
  [[nodiscard]] int http_status() const { return writgate_outcome_http_status(cursor().doc()); }

  [[nodiscard]] std::vector<Reason> reasons() const {
    std::vector<Reason> all;
    for (const Value& reason : (*this)["reasons"]) {
      all.push_back({reason["code"].string(), detail::optional_string(reason, "rule"),
                     reason["message"].string()});
    }
    return all;
  }

  [[nodiscard]] std::optional<State> state() const {
    if (const auto name = find("state")) return detail::enum_in<State>(*name, {"done", "failed"});
    return std::nullopt;
  }
  [[nodiscard]] std::optional<Value> result() const { return find("result"); }
  [[nodiscard]] std::optional<std::string> receipt() const {
    return detail::optional_string(*this, "receipt");
  }
  [[nodiscard]] std::optional<Time> deadline() const {
    return detail::optional_time(*this, "deadline");
  }

  // When to send it again. A denial may have one. `busy` without one means stop.
  [[nodiscard]] std::optional<std::chrono::seconds> retry_after() const {
    if (const auto wait = find("retry_after")) return std::chrono::seconds(wait->integer());
    return std::nullopt;
  }
  [[nodiscard]] std::optional<Earlier> earlier() const {
    const auto given = find("earlier");
    if (!given) return std::nullopt;
    return Earlier{
        (*given)["request"].string(),
        detail::enum_in<Earlier::State>(
            (*given)["state"], {"waiting", "approved", "queued", "running", "in_doubt", "done"})};
  }
  [[nodiscard]] std::optional<Held> held() const {
    const auto given = find("held");
    if (!given) return std::nullopt;
    return Held{(*given)["by"].string(), detail::optional_time(*given, "until")};
  }
};

// Only Gate::decide can make one.
class Decision : public Outcome {
 public:
  // Do the write if and only if this is true.
  [[nodiscard]] bool execute() const { return execute_; }
  // The arguments to do it with. Throws unless execute().
  [[nodiscard]] Value args() const {
    if (!execute_) throw Error(WRITGATE_REFUSED, "the gate did not say to execute this request");
    return (*this)["args"];
  }

 private:
  friend class Gate;
  explicit Decision(const Answer& answer) : Outcome(answer), execute_(answer.ok()) {}

  bool execute_;
};

// Exactly one of the two is there.
struct Verification {
  std::optional<Request> request;
  std::optional<Outcome> outcome;
};

}  // namespace writgate

#endif  // WRITGATE_OUTCOME_HPP
