#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace wg::sandbox {

// Measures from outside all the memory that one sandbox holds on the host. A cgroup would do the
// same, but ordinary users, and under cgroup v2 most services, cannot make one beneath their own.
class MemoryMeter {
 public:
  // `first` is the host's id for the sandbox's process 1, and `kernel` that namespace's id for
  // gVisor's kernel.
  MemoryMeter(std::int64_t first, std::string_view kernel);

  // Throws Fault::sandbox once it is plain that the code's memory cannot be seen.
  std::uint64_t bytes();

 private:
  std::uint64_t code_bytes();

  std::string processes_;    // the sandbox's own /proc
  std::string descriptors_;  // those of gVisor's kernel
  std::string memory_file_;
  int misses_ = 0;
};

}  // namespace wg::sandbox
