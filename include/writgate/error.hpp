// Part of writgate.hpp: the exception, and calling the C interface.
#ifndef WRITGATE_ERROR_HPP
#define WRITGATE_ERROR_HPP

#include <writgate/writgate.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace writgate {

// A malfunction or a wrong call. It permits nothing.
class Error : public std::runtime_error {
 public:
  // writgate.h explains each of these statuses.
  enum class Code {
    invalid = WRITGATE_INVALID,
    policy = WRITGATE_POLICY,
    not_found = WRITGATE_NOT_FOUND,
    refused = WRITGATE_REFUSED,
    key = WRITGATE_KEY,
    store = WRITGATE_STORE,
    sandbox = WRITGATE_SANDBOX,
    memory = WRITGATE_MEMORY,
    internal = WRITGATE_INTERNAL,
  };

  Error(writgate_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  [[nodiscard]] Code code() const { return static_cast<Code>(status_); }
  [[nodiscard]] writgate_status status() const { return status_; }

 private:
  writgate_status status_;
};

namespace detail {

[[noreturn]] inline void invalid(const std::string& message) {
  throw Error(WRITGATE_INVALID, message);
}

template <typename T, void (*kFree)(T*)>
struct Freer {
  void operator()(T* handle) const { kFree(handle); }
};
template <typename T, void (*kFree)(T*)>
using Owned = std::unique_ptr<T, Freer<T, kFree>>;

// Calls a C function with an error as its last argument. True for WRITGATE_OK.
template <typename Function, typename... Args>
bool invoke(Function function, Args... args) {
  writgate_error* error = nullptr;
  const writgate_status status = function(args..., &error);
  const Owned<writgate_error, writgate_error_free> owned(error);
  if (status != WRITGATE_OK && status != WRITGATE_NO) {
    throw Error(status, writgate_error_message(error));
  }
  return status == WRITGATE_OK;
}

}  // namespace detail
}  // namespace writgate

#endif  // WRITGATE_ERROR_HPP
