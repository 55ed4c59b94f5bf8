#pragma once

#include <string>
#include <vector>

#include "sandbox/sandbox.hpp"

// What confines a job: gVisor's configuration, and the command that starts gVisor.
namespace wg::sandbox {

// The launcher's descriptors after 0, 1 and 2. The code inherits none of them.
inline constexpr int kStatusDescriptor = 3;    // bubblewrap's reports, in lines of JSON
inline constexpr int kErrorLogDescriptor = 4;  // gVisor's own errors
inline constexpr int kKernelIdDescriptor = 5;  // the process id of gVisor's kernel, once it is up
inline constexpr int kSpecDescriptor = 6;
inline constexpr int kFirstFileDescriptor = 7;  // then Job::files, in order

// An OCI runtime configuration.
json::Value container_spec(const Job& job);
// Throws Fault::sandbox when a program that it needs is missing.
std::vector<std::string> launch_command(const Job& job);

}  // namespace wg::sandbox
