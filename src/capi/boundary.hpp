#pragma once

#include <writgate/writgate.h>

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "admin/policies.hpp"
#include "base/error.hpp"
#include "base/fork.hpp"
#include "crypto/signer.hpp"
#include "json/fields.hpp"
#include "json/lenient.hpp"
#include "policy/policy.hpp"

namespace wg::gate {
class Gate;
}

struct writgate_doc {
  wg::json::Value value;
  mutable std::map<std::string, std::string> lent;  // what getters had to write out
};

struct writgate_key {
  std::unique_ptr<wg::crypto::Signer> signer;
};

struct writgate_gate {
  std::shared_ptr<wg::gate::Gate> gate;
};

// What every function of the ABI shares: checking its arguments, and catching what it throws.
namespace wg::capi {

// Turns the exception being handled into a status and an error.
writgate_status report_exception(writgate_error** error) noexcept;

// Runs `work`, which returns WRITGATE_OK or WRITGATE_NO. For work that waits long and needs no
// ForkGuard; anything else uses `guarded`.
template <typename Work>
writgate_status caught(writgate_error** error, Work&& work) noexcept {
  if (error != nullptr) *error = nullptr;
  try {
    return work();
  } catch (...) {
    return report_exception(error);
  }
}

template <typename Work>
writgate_status guarded(writgate_error** error, Work&& work) noexcept {
  const ForkGuard guard;
  return caught(error, std::forward<Work>(work));
}

template <typename T>
T& required(T* pointer, std::string_view what) {
  if (pointer == nullptr) fail(Fault::invalid, "{} is NULL", what);
  return *pointer;
}

// Call it first, so that the output is NULL after any failure.
template <typename T>
T*& output(T** slot) {
  return required(slot, "an output parameter") = nullptr;
}

std::string_view bytes_in(const char* data, size_t size, std::string_view what);
std::string_view text_in(const char* data, size_t size, std::string_view what);  // valid UTF-8
std::string path_in(const char* data, size_t size, std::string_view what);       // with no NUL
// Empty input gives `otherwise`.
json::Value json_in(const char* data, size_t size, std::string_view what,
                    json::Value otherwise = json::Object());
// A host's facts, in which what the policy does not declare may be malformed.
json::Value facts_in(const char* data, size_t size, std::vector<json::Repair>& repairs);
// Something for any result: the write has happened, and must be recorded.
json::Value result_in(const char* data, size_t size);
// The member "by", or the process's account.
std::string operator_in(const json::Fields& options);
admin::Activation activation_in(const json::Fields& options);
// A member that holds a JWK, or the text of a public key file.
crypto::PublicKey public_key_in(const json::Fields& options, std::string_view name);
// A policy's text, which messages call by the option "file".
std::shared_ptr<const policy::Policy> policy_in(const char* text, size_t size,
                                                const json::Fields& options);
// An audit::Progress, which throws when the caller says to stop.
std::function<void(std::uint64_t, std::uint64_t)> progress_in(writgate_progress progress,
                                                              void* context);

inline gate::Gate& gate_in(writgate_gate* gate) { return *required(gate, "the gate").gate; }

// Hands `value` to the caller. The status is WRITGATE_NO if it has "ok": false.
writgate_status give(writgate_doc*& slot, json::Value value);

// The body of a WRITGATE_GATE_CALL.
using GateWork = json::Value (*)(gate::Gate&, const json::Fields&);
writgate_status gate_call(writgate_gate* gate, const char* options, size_t options_size,
                          writgate_doc** answer, writgate_error** error,
                          std::initializer_list<std::string_view> known, GateWork work) noexcept;

}  // namespace wg::capi

// Defines a WRITGATE_GATE_CALL that knows the listed options. The block that follows it sees `gate`
// and `options`, and returns the answer.
#define WG_DEFINE_GATE_CALL(name, ...)                                                    \
  static wg::json::Value name##_work(wg::gate::Gate&, const wg::json::Fields&);           \
  writgate_status name(writgate_gate* gate, const char* options, size_t options_size,     \
                       writgate_doc** answer, writgate_error** error) {                   \
    return wg::capi::gate_call(gate, options, options_size, answer, error, {__VA_ARGS__}, \
                               name##_work);                                              \
  }                                                                                       \
  static wg::json::Value name##_work(wg::gate::Gate& gate,                                \
                                     [[maybe_unused]] const wg::json::Fields& options)
