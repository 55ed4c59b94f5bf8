// Each job here would end by itself, at a modest size, if its limit did not hold.
#include "jobs.hpp"

namespace wg::sandbox {
namespace {

using namespace std::chrono_literals;

TEST_CASE("time runs out, even for code that ignores signals") {
  Job job = shell("trap '' TERM INT; echo 1; sleep 30");
  job.limits.timeout = 400ms;
  CHECK(run_as_each_user(job).to_json() ==
        J(R"({"status": "timeout", "message": "the code ran for more than 400ms"})"));
  job.limits.timeout = 1ms;
  CHECK(run_as_each_user(job).status == Status::timeout);
}

TEST_CASE("memory is capped, however it is taken") {
  for (const char* taking :
       {"kept = b'x' * (128 << 20)",
        "file = os.memfd_create('m')\nfor _ in range(128): os.write(file, b'x' * (1 << 20))",
        "os.close(1); os.close(2); kept = b'x' * (128 << 20)",
        "os.fork(); os.fork(); kept = b'x' * (32 << 20)",
        // Pipes are held in gVisor's own heap.
        ("import fcntl\nfor _ in range(110):\n  _, end = os.pipe()\n"
         "  fcntl.fcntl(end, 1031, 1 << 20)\n  os.write(end, b'x' * (1 << 20))")}) {
    Job job = python(std::string(taking) + "\nimport time; time.sleep(10); print(1)");
    job.limits.memory = 64 * kMebibyte;
    const Result result = run_as_each_user(job);
    CHECK_MESSAGE(result.status == Status::memory, std::string(taking),
                  json::canonical(result.to_json()));
    CHECK(!result.output);
  }
  CHECK(output_of(python("import time; kept = b'x' * (64 << 20); time.sleep(0.1); print(1)")) ==
        J("1"));
}

TEST_CASE("the host's kernel holds a ceiling behind the meter") {
  // Reserving takes no memory, so the meter sees nothing.
  CHECK(output_of(python(
            "say(attempt(os.posix_fallocate, os.memfd_create('m'), 0, 1100 << 20) == 'done')")) ==
        J("false"));
}

TEST_CASE("processes and threads are capped, and the cap cannot be raised") {
  Job job = python(R"(
import _thread, resource, time
def fork():
    if os.fork() == 0:
        time.sleep(30)
        os._exit(0)
forks = [attempt(fork) for _ in range(12)]
refused = []
for action in (lambda: _thread.start_new_thread(time.sleep, (1,)), lambda: resource.setrlimit(resource.RLIMIT_NPROC, (99, 99))):
    try: action()
    except (RuntimeError, ValueError): refused.append(True)
say([forks.count("done"), forks[-1], refused])
)");
  job.limits.processes = 8;
  CHECK(output_of(job) == J(R"([7, "EAGAIN", [true, true]])"));
  CHECK(output_of(python(R"(
import _thread, resource
_thread.start_new_thread(int, ())
say([resource.getrlimit(resource.RLIMIT_NPROC), len(os.sched_getaffinity(0))])
)")) == J("[[64, 64], 1]"));
}

TEST_CASE("output is capped") {
  const Result flood = run_as_each_user(shell("head -c 50000000 /dev/zero"));
  CHECK(flood.status == Status::invalid_output);
  CHECK(flood.message == "the output is longer than 1048576 bytes");

  Job job = shell("printf 1234");
  job.limits.output = 4;
  CHECK(output_of(job) == J("1234"));
  job.limits.output = 3;
  CHECK(run_as_each_user(job).status == Status::invalid_output);
}

TEST_CASE("standard error comes out as a short, inert tail") {
  const Result result =
      run_as_each_user(shell(R"(seq 100000 >&2; printf '\033[2J\377last' >&2; echo 1; exit 128)"));
  CHECK(result.status == Status::failed);
  CHECK(result.exit_code == 128);
  CHECK(!result.output);
  CHECK(result.error_excerpt.size() < 2100);
  CHECK(result.error_excerpt.ends_with("100000\n\\u001b[2J\\xfflast"));
}

TEST_CASE("only one document that fits the schema comes out") {
  const auto schema = schema::Schema::compile(
      J(R"({"properties": {"amount": {"type": "number"}}})"), schema::Mode::closed, "the schema");
  const auto echo = [&](std::string_view text) {
    Job job = job_of({"cat"});
    job.input = text;
    return run(job, schema);
  };
  CHECK(echo("\xef\xbb\xbf{\"amount\": 0.10}\r\n").to_json() ==
        J(R"({"status": "ok", "output": {"amount": 0.1}})"));
  CHECK(
      echo(R"({"amount": 1, "approved": true})").to_json() ==
      J(R"({"status": "invalid_output", "message": "output must not have the member \"approved\""})"));
  CHECK_CONTAINS(echo("{} {}").message, "the output is not valid JSON");
  CHECK_CONTAINS(echo("").message, "printed nothing");
}

TEST_CASE("a wrong job is refused before anything starts") {
  const auto error = [](const Job& job) { return testing::error_of([&] { run_any(job); }); };
  CHECK_CONTAINS(error(job_of({})), "needs a command");
  CHECK_CONTAINS(error(job_of({"no-such-program"})), "there is no program \"no-such-program\"");
  CHECK_CONTAINS(error(job_of({"A=1", "true"})), "start the command with env");
  CHECK_CONTAINS(error(shell(std::string("a\0b", 3))), "without NUL");
  CHECK_CONTAINS(error(shell(std::string(200'000, ' '))), "give the code as a file");
  for (const char* name : {"", "/a", "..", "a/../../b", "a/", "./a"}) {
    CHECK_CONTAINS(error({.command = {"true"}, .files = {{name, ""}}}), "cannot name a file");
  }
  CHECK_CONTAINS(error({.command = {"true"}, .files = {{"a", ""}, {"a/b", ""}}}),
                 "both a file and a folder");
  CHECK_CONTAINS(error({.command = {"true"}, .limits = {.timeout = 0s}}), "timeout must be from");
  CHECK_CONTAINS(error({.command = {"true"}, .limits = {.memory = 256}}),
                 "memory must be from 32M");
  CHECK_CONTAINS(error({.command = {"true"}, .limits = {.tmp = 0}}), "tmp must be from");
}

}  // namespace
}  // namespace wg::sandbox
