#pragma once

#include <chrono>
#include <memory>
#include <string_view>

#include "requests/outcome.hpp"

namespace wg::metrics {

using requests::Outcome;

// What one open gate has done in this process; a forked child starts from nothing. Counting takes
// no lock and never fails. Safe in any thread that holds a ForkGuard.
class Metrics {
 public:
  enum class Call { verify, resume, decide, refuse, complete };
  using Elapsed = std::chrono::nanoseconds;

  Metrics();
  ~Metrics();

  // `status` is the ABI's.
  void count_call(Call call, int status, Elapsed took) noexcept;
  // `capability` is a name from a policy, never a sender's word, or else empty.
  void count_outcome(std::string_view capability, const Outcome& outcome) noexcept;
  void count_completion(const Outcome& outcome) noexcept;
  void count_job_failure(std::string_view job) noexcept;
  void count_commit(std::size_t records, Elapsed took) noexcept;

  // As writgate.h describes it.
  json::Value to_json();

 private:
  struct Tallies;
  Tallies& own_tallies() noexcept;

  std::unique_ptr<Tallies> tallies_;
};

}  // namespace wg::metrics
