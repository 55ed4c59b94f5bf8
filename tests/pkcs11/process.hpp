#pragma once

#include <sys/types.h>

#include <string>
#include <utility>
#include <vector>

#include "base/file.hpp"

namespace wg::testing {

// A program that ends with this object, or with the thread that made it.
class Process {
 public:
  // `command` may start with NAME=VALUE words, as for env(1). Its errors are added to the file
  // `log`.
  Process(const std::vector<std::string>& command, const std::string& log);
  Process(Process&& other) noexcept
      : line_(std::move(other.line_)), id_(std::exchange(other.id_, 0)) {}
  Process& operator=(Process&&) = delete;
  ~Process();

  void tell(const std::string& line);
  // Its next line of output, or "no answer" once it has ended.
  std::string hear();
  std::string ask(const std::string& line);
  // Ends its input, and waits. True if it then exits with 0.
  [[nodiscard]] bool succeeds();

 private:
  Descriptor line_;
  pid_t id_ = 0;
};

}  // namespace wg::testing
