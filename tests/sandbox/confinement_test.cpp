// What the code can see and do, under real gVisor.
#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>

#include "base/file.hpp"
#include "jobs.hpp"

namespace wg::sandbox {
namespace {

TEST_CASE("the code is nobody, with no capabilities and no way to get them") {
  const json::Value seen = output_of(python(R"(
import ctypes
libc = ctypes.CDLL(None)
NEW_USER = 0x10000000
say({"ids": [*os.getresuid(), *os.getresgid()], "root": attempt(os.setuid, 0),
     "unshare": libc.unshare(NEW_USER),
     "clone": libc.clone(libc._exit, ctypes.byref(ctypes.create_string_buffer(65536), 65000), NEW_USER, 0),
     "capabilities": sorted({int(line.split()[1], 16) for line in open("/proc/self/status") if line.startswith("Cap")})})
)"));
  CHECK(seen == J(R"({"ids": [65534, 65534, 65534, 65534, 65534, 65534], "root": "EPERM",
                      "unshare": -1, "clone": -1, "capabilities": [0]})"));
}

TEST_CASE("the kernel is gVisor, and the environment and descriptors are not inherited") {
  setenv("WRITGATE_TEST_SECRET", "hidden", 1);
  const Descriptor inheritable(open("/dev/null", O_RDONLY));
  const json::Value seen = output_of(python(R"(
import ctypes
log = ctypes.create_string_buffer(8192)
ctypes.CDLL(None).klogctl(3, log, 8192)
say({"gvisor": b"gVisor" in log.value, "environment": open("/proc/self/environ").read().strip("\0"),
     "descriptors": [number for number in range(256) if attempt(os.fstat, number) == "done"],
     "processes": [name for name in os.listdir("/proc") if name.isdigit()]})
)"));
  CHECK(seen ==
        J(R"({"gvisor": true, "environment": "", "descriptors": [0, 1, 2], "processes": ["1"]})"));
}

TEST_CASE("a listener on the host's loopback cannot be reached") {
  const Descriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  REQUIRE(bind(listener.get(), generic, size) == 0);
  REQUIRE(listen(listener.get(), 1) == 0);
  REQUIRE(getsockname(listener.get(), generic, &size) == 0);

  const std::string port = std::to_string(ntohs(address.sin_port));
  Job job = python(R"(
import socket
say([attempt(socket.socket().connect, ("127.0.0.1", int(input()))), [name for _, name in socket.if_nameindex()]])
)");
  job.input = port;
  CHECK(output_of(job) == J(R"(["ECONNREFUSED", ["lo"]])"));
  CHECK(!Descriptor(accept(listener.get(), nullptr, nullptr)));

  const Descriptor from_host(socket(AF_INET, SOCK_STREAM, 0));
  CHECK(connect(from_host.get(), generic, size) == 0);
}

TEST_CASE("the runtime is read-only, and nothing else of the host is there") {
  const TemporaryFolder gate;
  create_file(gate / "key", "secret");
  Job job = python(R"(
runtime = {"bin", "sbin", "lib", "lib64", "libexec", "share", "local"}
say({"top": sorted(set(os.listdir("/")) - runtime),
     "usr": sorted(set(os.listdir("/usr") + os.listdir("/usr/local")) - runtime),
     "gate": attempt(os.stat, input()), "tmp": os.listdir("/tmp"),
     "written": [path for path in ["/a", "/usr/bin/a", "/work/a", "/dev/a", "/work/given"] if attempt(open, path, "w") == "done"],
     "input written": attempt(os.write, 0, b"a") == "done",
     "mount": [line.split()[3][:2] for line in open("/proc/mounts") if line.split()[1] == "/"]})
)");
  job.input = gate.path();
  job.files["given"] = "text";
  CHECK(output_of(job) ==
        J(R"({"top": ["dev", "proc", "sys", "tmp", "usr", "work"], "usr": [], "gate": "ENOENT",
      "tmp": [], "written": [], "input written": false, "mount": ["ro"]})"));
}

TEST_CASE("the temporary folder is small, and vanishes") {
  const Job job = python(R"(
before = os.listdir("/tmp")
with open("/tmp/writgate-scratch", "wb", buffering=0) as file:
    ends = [attempt(file.write, bytes(1 << 20)) for _ in range(17)]
say([before, ends.count("done"), ends[-1]])
)");
  for (int run = 0; run < 2; ++run) CHECK(output_of(job) == J(R"([[], 16, "ENOSPC"])"));
  CHECK(!file_exists("/tmp/writgate-scratch"));
}

TEST_CASE("input and copies of files go in") {
  Job job = job_of({"./count", "two words"});
  job.files = {{"count", "#!/bin/sh\necho \"[$(wc -c), $(wc -c < 'data/é -x'), $#]\""},
               {"data/é -x", std::string("\0\xff\n", 3)}};
  const std::string input(3 * kMebibyte, '\0');
  job.input = input;
  CHECK(output_of(job) == J("[3145728, 3, 1]"));
}

}  // namespace
}  // namespace wg::sandbox
