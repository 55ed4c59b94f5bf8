#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "settings.hpp"

namespace writgate::serve {

// The largest answer that is read. A document of the library holds 8 MiB.
constexpr std::size_t kMaxAnswerSize = std::size_t{7} << 20;

// How a call to an upstream ended.
struct Reply {
  enum End {
    done,     // it has ended, and may have changed something
    failed,   // it certainly changed nothing
    unknown,  // nobody can tell
  };

  End end = unknown;
  std::string result;   // JSON, unless the end is unknown
  std::string problem;  // for the operator, unless all went well
  bool not_found = false;
};

struct CallContext {
  std::string_view idempotency_key;  // for a write
  std::string_view traceparent;
};

// What an HTTP status says of a write, if it is not 2xx.
inline Reply::End end_for_status(int status) {
  return status / 100 == 4 && status != 408 && status != 409 ? Reply::failed : Reply::unknown;
}
// The reply for a call that never left.
Reply not_reached(std::string problem);

// A REST API or an MCP server. Any number of threads may use it.
class Upstream {
 public:
  // The right to one call. An upstream has only so many, so one that hangs holds up no other.
  class Turn {
   public:
    explicit Turn(Upstream& upstream)
        : upstream_(&upstream, [](Upstream* own) { own->release(); }) {}
    // The result holds none of the settings' secrets.
    Reply call(const Outgoing& call, const CallContext& context);

   private:
    std::unique_ptr<Upstream, void (*)(Upstream*)> upstream_;
  };

  Upstream(const UpstreamSettings& settings, const Secrets& secrets)
      : settings_(settings), secrets_(secrets) {}
  virtual ~Upstream() = default;

  // Waits a moment at most.
  std::optional<Turn> take_turn();
  // Gets ready for the first call. Throws if it cannot.
  virtual void warm_up() {}
  [[nodiscard]] std::uint64_t calls_that_ended(Reply::End end) const { return ended_.at(end); }

 protected:
  virtual Reply send(const Outgoing& call, const CallContext& context, http::Deadline deadline) = 0;

  const UpstreamSettings& settings_;
  const Secrets& secrets_;

 private:
  void release();

  std::mutex mutex_;
  std::condition_variable freed_;
  int calls_ = 0;
  int waiting_ = 0;
  std::array<std::atomic<std::uint64_t>, 3> ended_{};
};

std::unique_ptr<Upstream> make_rest_upstream(const UpstreamSettings& settings,
                                             const Secrets& secrets);

}  // namespace writgate::serve
