#include "audit/in_order.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>
#include <vector>

#include "base/fork.hpp"
#include "base/signals.hpp"

namespace wg::audit {
namespace {

constexpr std::size_t kItemsPerThread = 16;  // fewer are not worth starting one

std::size_t usable_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                             : std::thread::hardware_concurrency();
}

}  // namespace

void in_order(std::size_t count, Cores cores, const std::function<void(std::size_t)>& prepare,
              const std::function<void(std::size_t)>& use) {
  std::vector<std::atomic<bool>> ready(count);
  std::atomic<std::size_t> next = 0;
  const auto prepare_next = [&] {
    const std::size_t item = next++;
    if (item >= count) return false;
    const ForkGuard guard;
    prepare(item);
    ready[item] = true;
    ready[item].notify_one();
    return true;
  };

  std::vector<std::jthread> helpers;
  const std::size_t wanted = cores == Cores::all ? count / kItemsPerThread : 0;
  if (wanted > 1) {
    const SignalsBlocked blocked;
    try {
      for (std::size_t i = std::min(wanted, usable_cores()); i > 1; --i) {
        helpers.emplace_back([&](const std::stop_token& stop) {
          while (!stop.stop_requested() && prepare_next()) {
          }
        });
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): this thread does the rest
    }
  }
  for (std::size_t item = 0; item < count; ++item) {
    while (!ready[item] && prepare_next()) {
    }
    ready[item].wait(false);
    const ForkGuard guard;
    use(item);
  }
}

}  // namespace wg::audit
