#include "stdio.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <list>

#include "../http/stop.hpp"
#include "lines.hpp"
#include "mcp.hpp"
#include "mcp_server.hpp"

namespace writgate::serve {
namespace {

constexpr std::size_t kMaxLineSize = std::size_t{1} << 20;
constexpr std::size_t kMaxCallsAtOnce = 256;

class StdioDoor {
 public:
  StdioDoor(Host& host, Agent& agent, const User& user, const Writ* writ)
      : host_(host),
        agent_(agent),
        user_(user),
        writ_(writ),
        output_(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)) {}

  void take(std::string_view line, bool whole) {
    if (!whole)
      return write(mcp::error_message("", mcp::kInvalidRequest, "A message is at most 1 MiB."));
    const auto message = parse_json(line);
    const std::string_view method = message ? (*message)["method"].text() : "";
    if (method == "notifications/cancelled") {
      // A write that has started is still finished and recorded. Only its answer is dropped.
      const std::lock_guard lock(mutex_);
      awaited_.erase(std::string((*message)["params"]["requestId"].json()));
    } else if (method == "tools/call" || method == "tasks/get") {
      start(std::string(line), std::string((*message)["id"].json()));
    } else {
      const mcp::Response answer =
          mcp::answer(host_, agent_, {.message = line, .user = user_, .writ = writ_});
      if (!answer.session.empty()) session_ = answer.session;
      write(answer.message);
    }
  }

 private:
  void start(std::string line, std::string id) {
    const auto has_ended = [](const std::future<void>& call) {
      return call.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    };
    for (calls_.remove_if(has_ended); calls_.size() >= kMaxCallsAtOnce;
         calls_.remove_if(has_ended)) {
      calls_.front().wait_for(std::chrono::milliseconds(10));
    }
    const std::lock_guard lock(mutex_);
    awaited_.insert(id);
    calls_.push_back(std::async(
        std::launch::async, [this, line = std::move(line), id = std::move(id), session = session_] {
          const mcp::Response answer =
              mcp::answer(host_, agent_, {line, user_, "", nullptr, session, writ_});
          std::unique_lock ending(mutex_);
          const bool is_awaited = !awaited_.extract(id).empty();
          ending.unlock();
          if (is_awaited) write(answer.message);
        }));
  }

  void write(const std::string& message) {
    if (message.empty()) return;
    const std::lock_guard lock(writing_);
    if (write_all(output_, message + '\n', http::Deadline::max()) <= message.size()) {
      http::ask_to_stop();  // the client has gone
    }
  }

  Host& host_;
  Agent& agent_;
  const User& user_;
  const Writ* writ_;
  std::string session_;
  std::mutex writing_;
  http::Descriptor output_;
  std::mutex mutex_;
  std::multiset<std::string> awaited_;  // the ids of calls under way that were not cancelled
  std::list<std::future<void>> calls_;  // last, since destroying it waits for them
};

}  // namespace

void serve_stdio(Host& host, Agent& agent, const User& user, const Writ* writ) {
  std::signal(SIGPIPE, SIG_IGN);
  StdioDoor door(host, agent, user, writ);
  LineReader input(STDIN_FILENO, kMaxLineSize);
  while (http::wait_for_input(STDIN_FILENO) &&
         input.read([&](std::string_view line, bool whole) { door.take(line, whole); })) {
  }
}

}  // namespace writgate::serve
