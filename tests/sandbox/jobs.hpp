#pragma once

#include <string>

#include "json/canonical.hpp"
#include "sandbox/sandbox.hpp"
#include "support/testing.hpp"

namespace wg::sandbox {

using testing::J;

// With time to spare, for a machine that is busy with other tests.
inline Job job_of(std::vector<std::string> command) {
  return {.command = std::move(command), .limits = {.timeout = std::chrono::seconds(60)}};
}
inline Job shell(const std::string& code) { return job_of({"sh", "-c", code}); }

// `attempt(f, ...)` gives the name of the error that f raises, or "done".
inline Job python(const std::string& code) {
  return job_of({"/usr/bin/python3", "-S", "-c", R"(
import errno, os, sys
def say(value):
    import json
    print(json.dumps(value))
def attempt(action, *arguments):
    try:
        action(*arguments)
        return "done"
    except OSError as error:
        return errno.errorcode[error.errno]
)" + code});
}

inline Result run_any(const Job& job) {
  return run(job, schema::Schema::compile(true, schema::Mode::standard, "the schema"));
}

// Under root, it also runs the job as an ordinary user, and checks that the result is the same.
Result run_as_each_user(const Job& job);

inline json::Value output_of(const Job& job) {
  const Result result = run_as_each_user(job);
  REQUIRE_MESSAGE(result.status == Status::ok, json::canonical(result.to_json()));
  return result.output.value_or(nullptr);
}

}  // namespace wg::sandbox
