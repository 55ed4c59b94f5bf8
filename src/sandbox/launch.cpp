#include "sandbox/launch.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wg::sandbox {
namespace {

using json::Array;
using json::Object;
using Words = std::vector<std::string>;

constexpr int kNobody = 65534;
constexpr std::string_view kRuntimePath = "/usr/local/bin:/usr/bin:/bin";
constexpr std::array<const char*, 4> kTopLevelLinks{"/bin", "/sbin", "/lib", "/lib64"};
// Not all of /usr: people keep settings in /usr/local/etc, and applications in /usr/src.
constexpr std::array<const char*, 9> kRuntimeFolders{
    "/usr/bin",   "/usr/sbin",      "/usr/lib",       "/usr/lib64",      "/usr/libexec",
    "/usr/share", "/usr/local/bin", "/usr/local/lib", "/usr/local/share"};

// "" when no absolute folder of `path` has the program.
std::string find_program(std::string_view name, std::string_view path) {
  while (!path.empty()) {
    const std::string_view folder = path.substr(0, path.find(':'));
    path.remove_prefix(std::min(folder.size() + 1, path.size()));
    std::string file = fmt::format("{}/{}", folder, name);
    if (folder.starts_with('/') && access(file.c_str(), X_OK) == 0) return file;
  }
  return "";
}

std::string host_tool(std::string_view name, std::string_view package) {
  const char* path = secure_getenv("PATH");
  std::string file = find_program(name, path != nullptr ? path : kRuntimePath);
  if (file.empty()) {
    fail(Fault::sandbox, "code cannot be confined, because {} is not on PATH; install {}", name,
         package);
  }
  return file;
}

// A new user namespace would hand the code every capability inside gVisor.
json::Value syscall_filter() {
  const auto rule = [](Array names, const char* action, Array arguments) -> json::Value {
    return Object{{"names", std::move(names)}, {"action", action}, {"args", std::move(arguments)}};
  };
  const json::Value new_user = Object{{"index", 0},
                                      {"op", "SCMP_CMP_MASKED_EQ"},
                                      {"value", CLONE_NEWUSER},
                                      {"valueTwo", CLONE_NEWUSER}};
  // clone3 hides its flags from a filter. With no tracer it gives ENOSYS, and libc uses clone.
  return Object{{"defaultAction", "SCMP_ACT_ALLOW"},
                {"syscalls", Array{rule({"clone", "unshare"}, "SCMP_ACT_ERRNO", {new_user}),
                                   rule({"clone3"}, "SCMP_ACT_TRACE", {}),
                                   rule({"ptrace"}, "SCMP_ACT_ERRNO", {})}}};
}

// Successive runs take successive processors, among those that the caller may use.
std::string choose_cpus(std::uint64_t count) {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) {
    fail(Fault::sandbox,
         "the CPU limit cannot be enforced, because the usable processors are unknown");
  }
  std::vector<int> usable;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) usable.push_back(cpu);
  }
  static std::atomic<std::uint64_t> taken;
  const std::uint64_t first = static_cast<std::uint64_t>(getpid()) + taken.fetch_add(count);
  std::string list;
  for (std::uint64_t i = 0; i < std::min<std::uint64_t>(count, usable.size()); ++i) {
    list += fmt::format("{}{}", i > 0 ? "," : "", usable[(first + i) % usable.size()]);
  }
  return list;
}

std::string ceiling(std::string_view option, decltype(RLIMIT_DATA) resource, std::uint64_t bytes) {
  rlimit inherited{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &inherited);
  return fmt::format("{}={}", option, std::min<std::uint64_t>(bytes, inherited.rlim_max));
}

void append(Words& words, std::initializer_list<std::string> more) {
  words.insert(words.end(), more);
}

// Limits that the host's kernel holds on gVisor itself.
void add_host_limits(Words& words, const Limits& limits) {
  append(words, {host_tool("setpriv", "util-linux"), "--no-new-privs"});
  if (geteuid() == 0) {
    append(words, {fmt::format("--reuid={}", kNobody), fmt::format("--regid={}", kNobody),
                   "--clear-groups"});
  }
  // Behind the meter: gVisor keeps all the code's memory in one file, which starts at 1 GiB and
  // doubles, and its own in a heap.
  append(words, {host_tool("prlimit", "util-linux"), "--core=0",
                 ceiling("--fsize", RLIMIT_FSIZE,
                         std::bit_ceil(std::max(2 * limits.memory, 1024 * kMebibyte))),
                 ceiling("--data", RLIMIT_DATA, limits.memory + 512 * kMebibyte)});
  append(words, {host_tool("choom", "util-linux"), "-n", "1000", "--"});
  append(words, {host_tool("taskset", "util-linux"), "-c", choose_cpus(limits.cpus)});
}

void expose(Words& words, const char* path, const std::string& under) {
  std::error_code not_a_link;
  const std::string target = std::filesystem::read_symlink(path, not_a_link);
  append(words,
         {not_a_link ? "--ro-bind-try" : "--symlink", not_a_link ? path : target, under + path});
}

// gVisor's whole world is a tmpfs in a mount namespace, which vanishes with its last process.
void add_file_system(Words& words, const Job& job, const std::string& runsc) {
  const std::string root = "/bundle/root";
  append(words, {"--ro-bind", "/usr", "/usr", "--ro-bind", runsc, "/runsc", "--proc", "/proc",
                 "--dev", "/dev", "--dir", "/tmp"});
  for (const char* folder : {"/usr/local", "/work", "/tmp", "/proc", "/dev", "/sys"})
    append(words, {"--dir", root + folder});
  for (const char* link : kTopLevelLinks) {
    expose(words, link, "");
    expose(words, link, root);
  }
  for (const char* folder : kRuntimeFolders) expose(words, folder, root);
  append(words, {"--file", std::to_string(kSpecDescriptor), "/bundle/config.json"});
  int descriptor = kFirstFileDescriptor;
  for (const auto& file : job.files) {
    append(words, {"--perms", "0555", "--file", std::to_string(descriptor++),
                   root + "/work/" + file.first});
  }
}

}  // namespace

json::Value container_spec(const Job& job) {
  const std::string& name = job.command.front();
  const std::string program =
      name.find('/') == std::string::npos ? find_program(name, kRuntimePath) : name;
  if (program.empty()) {
    fail(Fault::invalid, "there is no program {} in {}{}", quote(name), kRuntimePath,
         job.files.contains(name) ? "; to run the given file, put ./ before its name" : "");
  }
  // gVisor adds HOME to any environment, and env takes it out again.
  Array arguments{"/usr/bin/env", "-i", "--", program};
  arguments.insert(arguments.end(), job.command.begin() + 1, job.command.end());

  const auto limit = [](const char* type, std::uint64_t most) -> json::Value {
    return Object{{"type", type}, {"soft", most}, {"hard", most}};
  };
  Array namespaces;
  for (const char* type : {"pid", "network", "ipc", "uts", "mount"})
    namespaces.emplace_back(Object{{"type", type}});
  const json::Value tmp =
      Object{{"destination", "/tmp"},
             {"type", "tmpfs"},
             {"source", "tmpfs"},
             {"options", Array{"mode=1777", fmt::format("size={}", job.limits.tmp)}}};
  return Object{
      {"ociVersion", "1.0.2"},
      {"hostname", "sandbox"},
      {"root", Object{{"path", "/bundle/root"}, {"readonly", true}}},
      {"mounts", Array{tmp}},
      {"process", Object{{"args", std::move(arguments)},
                         {"cwd", "/work"},
                         {"user", Object{{"uid", kNobody}, {"gid", kNobody}}},
                         {"capabilities", Object()},
                         {"noNewPrivileges", true},
                         {"rlimits", Array{limit("RLIMIT_NPROC", job.limits.processes),
                                           limit("RLIMIT_NOFILE", 256)}}}},
      {"linux", Object{{"namespaces", std::move(namespaces)}, {"seccomp", syscall_filter()}}},
  };
}

std::vector<std::string> launch_command(const Job& job) {
  const std::string runsc = host_tool("runsc", "gVisor (the package runsc)");
  Words words;
  add_host_limits(words, job.limits);
  // The caller's death kills process 1 of the new namespace, and so all the others. The
  // capabilities hold only inside the new user namespace, where gVisor needs them to drop its own.
  append(words, {host_tool("bwrap", "bubblewrap"), "--unshare-all", "--unshare-user", "--uid", "0",
                 "--gid", "0", "--cap-add", "ALL", "--die-with-parent", "--as-pid-1",
                 "--json-status-fd", std::to_string(kStatusDescriptor)});
  add_file_system(words, job, runsc);
  // The write fails if the caller died before that was arranged. `timeout` stands in for a
  // caller that is suspended.
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(job.limits.timeout).count() + 1;
  append(words, {"/bin/sh", "-c", R"(echo >&2 && exec "$@")", "sh", "/usr/bin/timeout", "-s",
                 "KILL", std::to_string(seconds)});
  append(words, {"/runsc", "--root=/state", "--rootless", "--network=none", "--ignore-cgroups",
                 "--oci-seccomp", fmt::format("--log=/proc/self/fd/{}", kErrorLogDescriptor), "run",
                 "--bundle=/bundle",
                 fmt::format("--pid-file=/proc/self/fd/{}", kKernelIdDescriptor), "sandbox"});
  return words;
}

}  // namespace wg::sandbox
