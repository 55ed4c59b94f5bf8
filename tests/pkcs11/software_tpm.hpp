#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "module/faults.hpp"
#include "process.hpp"

namespace wg::testing {

// swtpm behind tpm2-abrmd on a D-Bus of its own, and a tpm2-pkcs11 token with the key "support".
// Every socket is in a temporary folder, so no test reaches the machine's own TPM or bus.
class SoftwareTpm {
 public:
  // The one that all tests share, with its daemon running and no wrong PIN counted.
  static SoftwareTpm& fresh();

  [[nodiscard]] static std::string uri(std::string_view pin = kTestPin);
  // Starts module/key_host.cpp.
  // tpm2-pkcs11 leaves a few answers of the TPM unfreed, which is not for LeakSanitizer to report.
  [[nodiscard]] Process host() const { return start({"LSAN_OPTIONS=detect_leaks=0", KEY_HOST}); }

  void stop_daemon() { daemon_.reset(); }
  void start_daemon();
  void clear_wrong_pins() const { run({"tpm2_dictionarylockout", "--clear-lockout"}); }
  // As the TPM counts them. It locks at three.
  [[nodiscard]] int wrong_pins() const;

 private:
  SoftwareTpm();
  [[nodiscard]] std::vector<std::string> with_settings(std::vector<std::string> command) const;
  [[nodiscard]] Process start(const std::vector<std::string>& command) const;
  void run(const std::vector<std::string>& command) const;
  void wait_until(const std::vector<std::string>& command) const;

  TemporaryFolder folder_;
  std::optional<Process> bus_;
  std::optional<Process> chip_;
  std::optional<Process> daemon_;
};

}  // namespace wg::testing
