#pragma once

#include <fmt/format.h>

#include <condition_variable>
#include <functional>
#include <thread>

#include "text.hpp"

namespace writgate::serve {

// Runs a job again and again, until the thread is destroyed. A job that throws is reported, and
// then waits twice as long each time, up to half a minute.
inline std::jthread periodically(std::chrono::milliseconds every, std::string name,
                                 std::function<void()> job) {
  return std::jthread(
      [=, name = std::move(name), job = std::move(job)](const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any never;
        for (auto pause = every; !stop.stop_requested();) {
          try {
            job();
            pause = every;
          } catch (const std::exception& problem) {
            report(fmt::format("{}: {}", name, problem.what()));
            pause = std::min<std::chrono::milliseconds>(2 * pause, std::chrono::seconds(30));
          }
          never.wait_for(lock, stop, pause, [] { return false; });
        }
      });
}

}  // namespace writgate::serve
