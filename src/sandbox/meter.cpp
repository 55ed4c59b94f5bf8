#include "sandbox/meter.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>
#include <vector>

#include "base/error.hpp"
#include "sandbox/process.hpp"

namespace wg::sandbox {
namespace {

// A sandbox that is ending has no memory file either, but not for this many readings.
constexpr int kMaxMisses = 100;

// The entries named by a number. Processes come and go, so an error only ends the list.
std::vector<std::string> numbered_entries(const std::string& folder) {
  std::vector<std::string> paths;
  for (const std::string& name : names_in(folder)) {
    if (name[0] >= '0' && name[0] <= '9') paths.push_back(folder + "/" + name);
  }
  return paths;
}

std::uint64_t status_bytes(const std::string& status, std::string_view label) {
  const std::size_t place = status.find(label);
  return place == std::string::npos
             ? 0
             : 1024 * std::strtoull(&status[place + label.size()], nullptr, 10);
}

}  // namespace

MemoryMeter::MemoryMeter(std::int64_t first, std::string_view kernel)
    : processes_(fmt::format("/proc/{}/root/proc", first)),
      descriptors_(fmt::format("{}/{}/fd", processes_, kernel)) {}

// Heaps, stacks, shared memory and temporary files are all pages of this one file.
std::uint64_t MemoryMeter::code_bytes() {
  if (memory_file_.empty()) {
    for (const std::string& path : numbered_entries(descriptors_)) {
      std::error_code closed;
      if (std::filesystem::read_symlink(path, closed).native().starts_with("/memfd:runsc-memory"))
        memory_file_ = path;
    }
  }
  struct stat file {};
  if (stat(memory_file_.c_str(), &file) == 0) {
    misses_ = 0;
    return static_cast<std::uint64_t>(file.st_blocks) * 512;
  }
  if (++misses_ == kMaxMisses) {
    fail(Fault::sandbox,
         "the memory limit cannot be enforced, because gVisor's memory file cannot be seen in {}",
         descriptors_);
  }
  return 0;
}

// The code can also make gVisor hold memory for it: pipes, sockets, inodes and page tables.
std::uint64_t MemoryMeter::bytes() {
  std::uint64_t total = code_bytes();
  for (const std::string& process : numbered_entries(processes_)) {
    const std::string status =
        read_start(Descriptor(open((process + "/status").c_str(), O_RDONLY | O_CLOEXEC)));
    for (const std::string_view label : {"\nRssAnon:", "\nVmSwap:", "\nVmPTE:"})
      total += status_bytes(status, label);
  }
  return total;
}

}  // namespace wg::sandbox
