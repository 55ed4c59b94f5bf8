#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace wg {

// Why a call could not do its job. The numbers are the C ABI's statuses and never change.
enum class Fault {
  invalid = 2,    // the caller's input is wrong
  policy = 3,     // a policy file does not load, or none is active
  not_found = 4,  // no such gate, key, request or file
  refused = 5,    // well formed, and not allowed in the present state
  key = 6,        // a key or its HSM cannot be used
  store = 7,      // the store or the file system failed
  sandbox = 8,    // code cannot be confined on this machine
  memory = 9,
  internal = 10,
};

// A malfunction or a wrong call. Never an outcome: whoever catches one must permit nothing.
class Error : public std::runtime_error {
 public:
  Error(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}
  [[nodiscard]] Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

template <typename... Args>
[[noreturn]] void fail(Fault fault, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fault, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace wg
