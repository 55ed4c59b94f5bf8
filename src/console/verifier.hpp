#pragma once

#include <string>
#include <writgate/writgate.hpp>

#include "background.hpp"

namespace writgate::console {

// Verifies the whole log again and again, since an edit can be anywhere. Safe in any thread.
class Verifier {
 public:
  explicit Verifier(Gate& gate);

  // The last report of writgate_gate_log_verify, with the "time" at which it began; {} before the
  // first. "unable" is true when the latest try ended without one.
  [[nodiscard]] Doc verdict() const;
  [[nodiscard]] static bool is_failure(const Node& verdict) {
    return verdict["problems"].size() != 0;
  }
  // After a sign of damage. It waits a moment for the new verdict.
  void check_again();

 private:
  void verify(const std::stop_token& stop);

  Gate& gate_;
  mutable std::mutex mutex_;
  std::string verdict_;
  Background background_;
};

}  // namespace writgate::console
