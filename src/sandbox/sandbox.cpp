#include "sandbox/sandbox.hpp"

#include <array>

#include "base/error.hpp"
#include "base/fork.hpp"
#include "base/text.hpp"
#include "json/parse.hpp"
#include "sandbox/supervise.hpp"

namespace wg::sandbox {
namespace {

constexpr std::size_t kMaxCommandBytes = 100'000;
constexpr std::size_t kMaxOutputDepth = 32;

void check_range(std::string_view name, std::uint64_t value, std::uint64_t least,
                 std::uint64_t most, std::string_view range) {
  if (value < least || value > most)
    fail(Fault::invalid, "the sandbox's {} must be from {}", name, range);
}

void check_limits(const Limits& limits) {
  check_range("timeout", static_cast<std::uint64_t>(limits.timeout.count()), 1000, 3'600'000'000,
              "1ms to 1h");
  check_range("memory", limits.memory, 32 * kMebibyte, 65536 * kMebibyte, "32M to 64G");
  check_range("cpus", limits.cpus, 1, 1024, "1 to 1024");
  check_range("processes", limits.processes, 1, 1024, "1 to 1024");
  check_range("output", limits.output, 1, 64 * kMebibyte, "1 byte to 64M");
  check_range("tmp", limits.tmp, 4096, 65536 * kMebibyte, "4K to 64G");
}

bool is_plain_text(std::string_view text) {
  return is_utf8(text) && text.find('\0') == std::string_view::npos;
}

void check_file_name(const std::string& name, const Job& job) {
  const std::string steps = "/" + name + "/";
  const auto has = [&](const char* part) { return steps.find(part) != std::string::npos; };
  if (!is_plain_text(name) || name.size() > 255 || has("//") || has("/./") || has("/../")) {
    fail(Fault::invalid,
         "{} cannot name a file in the sandbox; use a relative path such as \"lib/main.py\"",
         quote(name));
  }
  const auto inside = job.files.lower_bound(name + "/");
  if (inside != job.files.end() && inside->first.starts_with(name + "/")) {
    fail(Fault::invalid, "{} is given as both a file and a folder", quote(name));
  }
}

void check_job(const Job& job) {
  check_limits(job.limits);
  if (job.command.empty() || job.command[0].empty())
    fail(Fault::invalid, "the sandbox needs a command");
  if (job.command[0].find('=') != std::string::npos) {
    fail(Fault::invalid, "{} is not a program; to set a variable, start the command with env",
         quote(job.command[0]));
  }
  std::size_t bytes = 0;
  for (const std::string& word : job.command) {
    if (!is_plain_text(word)) fail(Fault::invalid, "the command must be UTF-8 text without NUL");
    bytes += word.size() + sizeof(char*) + 1;
  }
  if (bytes > kMaxCommandBytes) {
    fail(Fault::invalid, "the command is longer than {} bytes; give the code as a file",
         kMaxCommandBytes);
  }
  bytes = job.input.size();
  for (const auto& file : job.files) {
    check_file_name(file.first, job);
    bytes += file.second.size();
  }
  if (job.files.size() > kMaxFiles || bytes > kMaxInputBytes) {
    fail(Fault::invalid, "the sandbox takes at most {} files, and {}M with its input", kMaxFiles,
         kMaxInputBytes / kMebibyte);
  }
}

std::string why_stopped(Status status, const Limits& limits) {
  if (status == Status::timeout)
    return "the code ran for more than " + format_duration(limits.timeout);
  if (status == Status::memory)
    return fmt::format("the code used more than {}M of memory", limits.memory / kMebibyte);
  return fmt::format("the output is longer than {} bytes", limits.output);
}

// Sets the result's output, or says what is wrong with it.
void admit_output(std::string_view text, const schema::Schema& schema, Result& result) {
  result.status = Status::invalid_output;
  text = trim_saved_text(text);
  if (text.empty()) {
    result.message = "the code printed nothing; it must print one JSON document";
    return;
  }
  const ForkGuard guard;
  try {
    json::Value output = json::parse(text, "the output", {.max_depth = kMaxOutputDepth});
    result.message = schema::describe(schema.validate(output), "output");
    if (!result.message.empty()) return;
    result.output = std::move(output);
    result.status = Status::ok;
  } catch (const Error& error) {
    result.message = error.what();
  }
}

}  // namespace

std::string_view name_of(Status status) {
  constexpr std::array<std::string_view, 5> kNames{"ok", "timeout", "memory", "failed",
                                                   "invalid_output"};
  return kNames[static_cast<std::size_t>(status)];
}

json::Value Result::to_json() const {
  json::Object object{{"status", name_of(status)}};
  if (output) object.set("output", *output);
  if (exit_code) object.set("exit_code", *exit_code);
  if (!message.empty()) object.set("message", message);
  if (!error_excerpt.empty()) object.set("stderr", error_excerpt);
  return object;
}

Result run(const Job& job, const schema::Schema& output) {
  check_job(job);
  Ending ending = supervise(job);
  Result result;
  result.error_excerpt = std::move(ending.error_excerpt);
  if (ending.stopped) {
    result.status = *ending.stopped;
    result.message = why_stopped(result.status, job.limits);
  } else if (ending.exit_code != 0) {
    result.exit_code = ending.exit_code;
    result.message = fmt::format("the code ended with exit status {}", ending.exit_code);
  } else {
    admit_output(ending.output, output, result);
  }
  return result;
}

}  // namespace wg::sandbox
