#include "sandbox/supervise.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "json/canonical.hpp"
#include "sandbox/launch.hpp"
#include "sandbox/meter.hpp"
#include "sandbox/process.hpp"

namespace wg::sandbox {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kTick(10);
constexpr std::size_t kExcerptBytes = 2048;

// Appends what the pipe holds now, and closes it at its end. False when it held nothing.
bool read_some(Descriptor& pipe, std::string& text) {
  if (!pipe) return false;
  std::array<char, 16384> buffer;
  const ssize_t count = TEMP_FAILURE_RETRY(read(pipe.get(), buffer.data(), buffer.size()));
  if (count == 0) pipe = Descriptor();
  if (count > 0) text.append(buffer.data(), static_cast<std::size_t>(count));
  return count > 0;
}

std::string inert_lines(std::string_view text) {
  text = trim_saved_text(text);
  std::string lines;
  for (std::size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    lines += inert(text.substr(0, end)) + "\n";
    text.remove_prefix(end + 1);
  }
  return lines + inert(text);
}

class Supervisor {
 public:
  explicit Supervisor(const Job& job)
      : limits_(job.limits),
        deadline_(SteadyClock::now() + limits_.timeout),
        launcher_(start(job)) {
    output_.writer = Descriptor();
    errors_.writer = Descriptor();
  }
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor() {
    try {
      stop();
    } catch (const std::bad_alloc&) {
      // The launcher is killed next, and the sandbox dies with it.
    }
  }

  Ending run() {
    ending_.stopped = watch();
    stop();
    while (read_pipes()) {
    }
    if (!ending_.stopped && ending_.output.size() > limits_.output)
      ending_.stopped = Status::invalid_output;
    ending_.error_excerpt = inert_lines(error_tail_);
    if (!ending_.stopped) ending_.exit_code = exit_code();
    return std::move(ending_);
  }

 private:
  Process start(const Job& job) {
    std::vector<std::string> command = launch_command(job);
    const Descriptor input = sealed_memory_file(job.input);
    const Descriptor spec = sealed_memory_file(json::canonical(container_spec(job)));
    std::vector<int> descriptors(kFirstFileDescriptor);
    descriptors[STDIN_FILENO] = input.get();
    descriptors[STDOUT_FILENO] = output_.writer.get();
    descriptors[STDERR_FILENO] = errors_.writer.get();
    descriptors[kStatusDescriptor] = status_.get();
    descriptors[kErrorLogDescriptor] = error_log_.get();
    descriptors[kKernelIdDescriptor] = kernel_id_.get();
    descriptors[kSpecDescriptor] = spec.get();
    std::vector<Descriptor> files;
    for (const auto& file : job.files) {
      descriptors.push_back(files.emplace_back(sealed_memory_file(file.second)).get());
    }
    return {std::move(command), descriptors};
  }

  // Until the sandbox ends, or passes a limit.
  std::optional<Status> watch() {
    for (auto next_reading = SteadyClock::now();;) {
      std::array<pollfd, 2> pipes{{{output_.reader.get(), POLLIN}, {errors_.reader.get(), POLLIN}}};
      poll(pipes.data(), pipes.size(), kTick.count());
      read_pipes();
      if (ending_.output.size() > limits_.output) return Status::invalid_output;
      const auto now = SteadyClock::now();
      if (now >= deadline_) return Status::timeout;
      // The launcher holds both pipes to its end. A fork of the caller may hold them for longer.
      if (!output_.reader && !errors_.reader) launcher_.wait();
      if (launcher_.has_ended()) return std::nullopt;
      if (now < next_reading) continue;
      next_reading = now + kTick;
      if (memory() > limits_.memory) return Status::memory;
    }
  }

  bool read_pipes() {
    const bool had_errors = read_some(errors_.reader, error_tail_);
    error_tail_.erase(0, error_tail_.size() - std::min(error_tail_.size(), kExcerptBytes));
    return read_some(output_.reader, ending_.output) || had_errors;
  }

  std::uint64_t memory() {
    if (!meter_) {
      const std::string kernel = read_start(kernel_id_);
      if (kernel.empty()) return 0;  // no code runs yet
      meter_.emplace(reported("\"child-pid\":").value_or(0), trim_saved_text(kernel));
    }
    return meter_->bytes();
  }

  // bubblewrap writes a line in pieces, so the report may not be whole JSON yet.
  [[nodiscard]] std::optional<std::int64_t> reported(std::string_view label) const {
    const std::string report = read_start(status_);
    const std::size_t place = report.find(label);
    if (place == std::string::npos) return std::nullopt;
    return std::strtoll(&report[place + label.size()], nullptr, 10);
  }

  // Kills process 1, not the launcher, which then ends only when the whole sandbox has.
  void stop() {
    for (int tries = 0; tries < 500 && !launcher_.has_ended(); ++tries) {
      if (const std::int64_t first = reported("\"child-pid\":").value_or(0); first > 1) {
        if (reported("\"exit-code\":") || kill(static_cast<pid_t>(first), SIGKILL) == 0)
          launcher_.wait();
      }
      if (!launcher_.has_ended()) std::this_thread::sleep_for(kTick);
    }
  }

  // Tells the code's failure from the sandbox's own.
  [[nodiscard]] std::int64_t exit_code() const {
    const auto code = reported("\"exit-code\":");
    if (read_start(kernel_id_).empty()) {
      fail(Fault::sandbox,
           "code cannot be confined, because gVisor did not start (it needs unprivileged user "
           "namespaces and ptrace): {}",
           ending_.error_excerpt);
    }
    if (const std::string log = read_start(error_log_); !log.empty() && code != 0) {
      fail(Fault::sandbox, "gVisor failed: {}", inert_lines(log));
    }
    if (!code) fail(Fault::sandbox, "the sandbox was killed from outside");
    return *code;
  }

  Limits limits_;
  SteadyClock::time_point deadline_;
  Pipe output_;
  Pipe errors_;
  Descriptor status_ = empty_memory_file();
  Descriptor error_log_ = empty_memory_file();
  Descriptor kernel_id_ = empty_memory_file();
  Process launcher_;
  std::optional<MemoryMeter> meter_;
  std::string error_tail_;
  Ending ending_;
};

}  // namespace

Ending supervise(const Job& job) { return Supervisor(job).run(); }

}  // namespace wg::sandbox
