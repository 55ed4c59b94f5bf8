#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace wg::sandbox {

struct Pipe {
  Pipe();
  Descriptor reader;  // never blocks
  Descriptor writer;
};

// Files with no name, which vanish with their last descriptor.
Descriptor empty_memory_file();
Descriptor sealed_memory_file(std::string_view content);

// The first 4 KiB of a file, or "" when it cannot be read.
std::string read_start(const Descriptor& file);

// A child in a session of its own, with no environment. Starting it runs no fork handlers.
class Process {
 public:
  // The child gets `descriptors` as 0, 1, 2 and so on, and no others.
  Process(std::vector<std::string> arguments, const std::vector<int>& descriptors);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();  // kills it

  [[nodiscard]] bool has_ended();
  void wait();

 private:
  void reap(int options);

  pid_t id_ = 0;  // 0 once it has ended
};

}  // namespace wg::sandbox
