// Writgate for C++17 and later. Include this header alone, and start at Gate::guard. writgate.h
// documents each call's options and answer. A malfunction or a wrong call throws Error.
#ifndef WRITGATE_WRITGATE_HPP
#define WRITGATE_WRITGATE_HPP

#include <writgate/writgate.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <writgate/decimal.hpp>
#include <writgate/doc.hpp>
#include <writgate/error.hpp>
#include <writgate/json.hpp>
#include <writgate/outcome.hpp>
#include <writgate/value.hpp>

namespace writgate {

// A private key in a PEM file, or in an HSM at a "pkcs11:" URI. Threads may share one.
class Key {
 public:
  static Key open(std::string_view location) {
    writgate_key* key = nullptr;
    detail::invoke(writgate_key_open, location.data(), location.size(), &key);
    return Key(key);
  }
  static Key generate(std::string_view location, const Input& options = {}) {
    writgate_key* key = nullptr;
    detail::invoke(writgate_key_generate, location.data(), location.size(), options.data(),
                   options.size(), &key);
    return Key(key);
  }

  [[nodiscard]] Answer public_jwk() const { return Answer::from(writgate_key_public, get()); }
  // Returns the envelope.
  [[nodiscard]] std::string sign_request(const Input& claims) const {
    return Answer::from(writgate_key_sign_request, get(), claims.data(), claims.size())["envelope"]
        .string();
  }
  [[nodiscard]] Answer sign_vote(const Input& options) const {
    return call(writgate_key_sign_vote, options);
  }
  // Each returns the writ, which goes in a request's claim "writ".
  [[nodiscard]] std::string issue_writ(const Input& options) const {
    return call(writgate_key_issue_writ, options)["writ"].string();
  }
  [[nodiscard]] std::string narrow_writ(const Input& options) const {
    return call(writgate_key_narrow_writ, options)["writ"].string();
  }
  // Any call of the C interface that takes a key and options.
  [[nodiscard]] Answer call(decltype(writgate_key_sign_vote)* function,
                            const Input& options) const {
    return Answer::from(function, get(), options.data(), options.size());
  }
  [[nodiscard]] const writgate_key* get() const { return handle_.get(); }

 private:
  explicit Key(writgate_key* handle) : handle_(handle) {}
  detail::Owned<writgate_key, writgate_key_close> handle_;
};

// Thrown by a handler's `facts` to deny the request, such as when there is no such order. The
// message is for the model.
class Refuse : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Thrown by a handler's `run` only when it is certain that the request has had no effect. The write
// is recorded as failed, and stops counting against limits. The message is for the model.
class NothingHappened : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// How a host serves one capability.
struct Handler {
  std::string capability;
  // Loads what the rules need. Leave it empty if they need nothing.
  std::function<Object(const Request&)> facts;
  // Does the write or the read, and gives its result. Leave it empty if a dedicated executor does.
  std::function<Json(const Decision&)> run;
};
using Handlers = std::vector<Handler>;

// Threads may share one.
class Gate {
 public:
  static Gate open(std::string_view folder) {
    writgate_gate* gate = nullptr;
    detail::invoke(writgate_gate_open, folder.data(), folder.size(), &gate);
    return Gate(gate);
  }
  static Gate create(std::string_view folder, const Input& options) {
    writgate_gate* gate = nullptr;
    detail::invoke(writgate_gate_create, folder.data(), folder.size(), options.data(),
                   options.size(), &gate);
    return Gate(gate);
  }

  // Verifies, loads facts, decides, runs the handler if the gate says so, and completes. Gives the
  // reply for the agent. A capability with no handler is refused. Any other exception from a
  // handler passes on: from `facts` it leaves the request untouched, and from `run` in doubt.
  [[nodiscard]] Outcome guard(std::string_view envelope, const std::optional<User>& user,
                              const Handlers& handlers) {
    return serve(verify(envelope, user), handlers, nullptr);
  }
  // The same for a request that waited, by its name. `user` has that user's current roles.
  Outcome guard_resumed(std::string_view request, const std::optional<User>& user,
                        const Handlers& handlers, const Key* executor = nullptr) {
    return serve(resume(request, user, executor), handlers, executor);
  }

  // The steps of `guard`, for a host that takes them itself.
  [[nodiscard]] Verification verify(std::string_view envelope, const std::optional<User>& user) {
    return verify(envelope, user ? user->json() : "");
  }
  [[nodiscard]] Verification resume(std::string_view request, const std::optional<User>& user,
                                    const Key* executor = nullptr) {
    return resume(request, user ? user->json() : "", executor);
  }
  [[nodiscard]] Decision decide(const Request& request, const Input& facts) {
    return Decision(
        Answer::from(writgate_gate_decide, get(), request.get(), facts.data(), facts.size()));
  }
  Outcome refuse(const Request& request, std::string_view message) {
    return Outcome(
        Answer::from(writgate_gate_refuse, get(), request.get(), message.data(), message.size()));
  }
  Outcome complete(std::string_view request, State state, const Json& result,
                   const Key* executor = nullptr) {
    return complete(request, state == State::done ? WRITGATE_DONE : WRITGATE_FAILED, result.json(),
                    executor);
  }

  // The same steps with the C interface's parameters, for a host that passes on JSON text.
  [[nodiscard]] Verification verify(std::string_view envelope, std::string_view user_json) {
    return examine(writgate_gate_verify, envelope.data(), envelope.size(), user_json.data(),
                   user_json.size());
  }
  [[nodiscard]] Verification resume(std::string_view request, std::string_view user_json,
                                    const Key* executor = nullptr) {
    return examine(writgate_gate_resume, request.data(), request.size(), user_json.data(),
                   user_json.size(), handle_of(executor));
  }
  Outcome complete(std::string_view request, int32_t state, std::string_view result_json,
                   const Key* executor = nullptr) {
    return Outcome(Answer::from(writgate_gate_complete, get(), request.data(), request.size(),
                                state, result_json.data(), result_json.size(),
                                handle_of(executor)));
  }
  // `true` would be taken for WRITGATE_DONE, whatever it meant.
  Outcome complete(std::string_view, bool, std::string_view, const Key* = nullptr) = delete;

  Answer activate_policy(std::string_view text, const Input& options = {}) {
    return Answer::from(writgate_gate_policy_activate, get(), text.data(), text.size(),
                        options.data(), options.size());
  }

  [[nodiscard]] Answer metrics() { return call(writgate_gate_metrics); }
  // The same as Prometheus text, with `labels` on every series.
  [[nodiscard]] std::string prometheus(const Input& labels = {}) {
    const Object options{{"format", "prometheus"},
                         {"labels", Value::parse({labels.data(), labels.size()})}};
    return call(writgate_gate_metrics, options)["text"].string();
  }

  // Any call that takes options and gives a document, such as call(writgate_gate_key_list).
  using Call = writgate_status (*)(writgate_gate*, const char*, size_t, writgate_doc**,
                                   writgate_error**);
  Answer call(Call function, const Input& options = {}) {
    return Answer::from(function, get(), options.data(), options.size());
  }

  writgate_gate* get() { return handle_.get(); }

 private:
  explicit Gate(writgate_gate* handle) : handle_(handle) {}
  static const writgate_key* handle_of(const Key* key) {
    return key != nullptr ? key->get() : nullptr;
  }

  template <typename Function, typename... Args>
  Verification examine(Function function, Args... args) {
    writgate_request* request = nullptr;
    writgate_doc* outcome = nullptr;
    if (detail::invoke(function, get(), args..., &request, &outcome)) {
      return {Request(std::shared_ptr<writgate_request>(request, writgate_request_free)), {}};
    }
    return {{}, Outcome(Answer(Value(detail::Cursor(outcome)), false))};
  }

  Outcome serve(const Verification& verification, const Handlers& handlers, const Key* executor) {
    if (!verification.request) return verification.outcome.value();
    const Request& request = *verification.request;
    const std::string capability = request.capability();
    const auto handler = std::find_if(handlers.begin(), handlers.end(), [&](const Handler& each) {
      return each.capability == capability;
    });
    if (handler == handlers.end()) return refuse(request, "This host does not offer that.");

    Object facts;
    try {
      if (handler->facts) facts = handler->facts(request);
    } catch (const Refuse& refusal) {
      return refuse(request, refusal.what());
    }
    Decision decision = decide(request, facts);
    if (!decision.execute()) return decision;

    const auto [state, result] = run(*handler, decision);
    if (request.effect() == Effect::write) {
      try {
        return complete(decision.request(), state, result, executor);
      } catch (const Error& error) {
        if (error.code() != Error::Code::invalid) throw;
        // How the write ended is known, and must be recorded even if its result cannot be.
        return complete(decision.request(), state, "The result was too large, or not UTF-8.",
                        executor);
      }
    }
    // The gate keeps no result of a read, so the reply is made here.
    Object reply{{"state", state == State::done ? "done" : "failed"}, {"result", result}};
    for (const char* name : {"outcome", "reasons", "request", "policy"}) {
      reply.set(name, decision[name]);
    }
    return Outcome(Answer(Value::parse(reply.json()), true));
  }

  static std::pair<State, Json> run(const Handler& handler, const Decision& decision) {
    try {
      if (!handler.run) throw NothingHappened("This host cannot do that.");
      return {State::done, handler.run(decision)};
    } catch (const NothingHappened& failure) {
      return {State::failed, Object{{"error", failure.what()}}};
    }
  }

  detail::Owned<writgate_gate, writgate_gate_close> handle_;
};

// The result has an "output" only when it is ok().
[[nodiscard]] inline Answer run_in_sandbox(const Input& options, std::string_view input = "",
                                           Gate* gate = nullptr) {
  return Answer::from(writgate_sandbox_run, gate != nullptr ? gate->get() : nullptr, options.data(),
                      options.size(), input.data(), input.size());
}

}  // namespace writgate

#endif  // WRITGATE_WRITGATE_HPP
