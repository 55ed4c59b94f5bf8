// MCP's stdio transport, as a client: the server is a child process.
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>

#include "lines.hpp"
#include "mcp.hpp"
#include "mcp_transport.hpp"
#include "text.hpp"

namespace writgate::serve::mcp {
namespace {

using namespace std::chrono_literals;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0)
      throw std::system_error(errno, std::generic_category());
    from = http::Descriptor(ends[0]);
    to = http::Descriptor(ends[1]);
  }

  http::Descriptor from;
  http::Descriptor to;
};

// The rest of this process's environment may hold other upstreams' secrets.
std::vector<std::string> environment_for(const UpstreamSettings& settings) {
  std::map<std::string, std::string> variables = settings.environment;
  for (const char* name : {"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "TMPDIR", "TZ", "USER"}) {
    if (const char* value = std::getenv(name)) variables.emplace(name, value);
  }
  std::vector<std::string> lines;
  lines.reserve(variables.size());
  for (const auto& [name, value] : variables) lines.push_back(name + '=' + value);
  return lines;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

// In a process group of its own, so that Ctrl-C does not end it under a write.
pid_t spawn(const UpstreamSettings& settings, const std::array<int, 3>& streams) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < 3; ++i) posix_spawn_file_actions_adddup2(&actions, streams.at(i), i);
  posix_spawn_file_actions_addchdir_np(&actions, settings.folder.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  std::vector<std::string> words = settings.command;
  std::vector<std::string> variables = environment_for(settings);
  pid_t child = 0;
  const int problem = ::posix_spawnp(&child, words[0].c_str(), &actions, &attributes,
                                     pointers_to(words).data(), pointers_to(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (problem != 0) {
    throw std::system_error(problem, std::generic_category(), "cannot run " + inert_text(words[0]));
  }
  return child;
}

class PipeTransport final : public Transport {
 public:
  PipeTransport(std::string name, const UpstreamSettings& settings, const Secrets& secrets)
      : name_(std::move(name)), secrets_(secrets) {
    std::signal(SIGPIPE, SIG_IGN);
    Pipe input, output, errors;
    child_ = spawn(settings, {input.from.get(), output.to.get(), errors.to.get()});
    input_ = std::move(input.to);
    ::fcntl(input_.get(), F_SETFL, O_NONBLOCK);
    reader_ = std::jthread([this, from = std::move(output.from), log = std::move(errors.from)](
                               const std::stop_token& stop) { read(from.get(), log.get(), stop); });
  }

  ~PipeTransport() override {
    {
      const std::lock_guard lock(writing_);
      input_ = http::Descriptor();
    }
    if (!ends_within(2s)) ::kill(-child_, SIGTERM);
    ends_within(1s);
    ::kill(-child_, SIGKILL);  // its id is still ours, since it has not been waited for
    ::waitpid(child_, nullptr, 0);
  }

  Delivery send(const std::string& message, std::uint64_t id, const http::Fields& /*headers*/,
                http::Deadline deadline) override {
    std::future<std::optional<Doc>> response;
    if (id != 0) {
      const std::lock_guard lock(mutex_);
      if (!open_) return {.sent = false, .problem = "its process has ended"};
      response = waiting_[std::to_string(id)].get_future();
    }
    Delivery delivery{.sent = write(message, deadline), .problem = "its process is not reading"};
    if (id == 0) return delivery;
    if (delivery.sent && response.wait_until(deadline) == std::future_status::ready) {
      return {.response = response.get(),
              .problem = "its process ended, or its answer was too large"};
    }
    if (delivery.sent) delivery.problem = "it did not answer in time";
    const std::lock_guard lock(mutex_);
    waiting_.erase(std::to_string(id));
    return delivery;
  }

  [[nodiscard]] bool is_open() const override { return open_; }

 private:
  bool ends_within(std::chrono::seconds time) const {
    for (const auto end = http::Clock::now() + time; http::Clock::now() < end;) {
      siginfo_t state{};
      if (::waitid(P_PID, child_, &state, WEXITED | WNOHANG | WNOWAIT) != 0 || state.si_pid != 0) {
        return true;
      }
      std::this_thread::sleep_for(10ms);
    }
    return false;
  }

  // Says whether the server may have got it.
  bool write(const std::string& message, http::Deadline deadline) {
    const std::unique_lock lock(writing_, deadline - http::Clock::now());
    if (!lock || !open_) return false;
    const std::size_t written = write_all(input_, message + '\n', deadline);
    if (written <= message.size()) open_ = false;  // nothing may follow half a line
    return written >= message.size();
  }

  void read(int output, int errors, const std::stop_token& stop) {
    LineReader messages(output, kMaxAnswerSize);
    LineReader log(errors, std::size_t{64} << 10);
    std::array<pollfd, 2> streams{{{output, POLLIN, 0}, {errors, POLLIN, 0}}};
    try {
      while ((streams[0].fd >= 0 || streams[1].fd >= 0) && !stop.stop_requested()) {
        if (::poll(streams.data(), streams.size(), 200) <= 0) continue;
        if (streams[1].revents != 0 && !log.read([&](std::string_view line, bool /*whole*/) {
              report(name_ + ": " + inert_text(secrets_.hidden_in(std::string(line))));
            })) {
          streams[1].fd = -1;
        }
        if (streams[0].revents != 0 &&
            !messages.read([&](std::string_view line, bool whole) { take(line, whole); })) {
          streams[0].fd = -1;
          give_up_waiting(true);
        }
      }
    } catch (const std::exception& problem) {
      report(fmt::format("{}: {}", name_, problem.what()));
    }
    give_up_waiting(true);
  }

  void take(std::string_view line, bool whole) {
    if (!whole) return give_up_waiting(false);
    auto message = parse_foreign_json(line);
    if (!message) return;  // many servers print more than messages
    const std::string id((*message)["id"].json());
    if (const Node method = (*message)["method"]; method.exists()) {
      if (id.empty()) return;
      write(method.text() == "ping" ? result_message(id, "{}")
                                    : error_message(id, kMethodNotFound, "Method not found"),
            http::Clock::now() + 1s);
      return;
    }
    const std::lock_guard lock(mutex_);
    if (auto waiter = waiting_.extract(id)) waiter.mapped().set_value(std::move(message));
  }

  // A line that was too long answers an unknown call, unless only one waits.
  void give_up_waiting(bool for_good) {
    const std::lock_guard lock(mutex_);
    if (for_good) open_ = false;
    if (!for_good && waiting_.size() != 1) return;
    for (auto& [id, waiter] : waiting_) waiter.set_value(std::nullopt);
    waiting_.clear();
  }

  std::string name_;
  const Secrets& secrets_;
  pid_t child_ = 0;
  std::timed_mutex writing_;
  http::Descriptor input_;
  std::mutex mutex_;
  std::atomic<bool> open_ = true;
  std::map<std::string, std::promise<std::optional<Doc>>> waiting_;  // by id
  std::jthread reader_;
};

}  // namespace

std::unique_ptr<Transport> start_command(const std::string& name, const UpstreamSettings& settings,
                                         const Secrets& secrets) {
  return std::make_unique<PipeTransport>(name, settings, secrets);
}

}  // namespace writgate::serve::mcp
