#include "software_tpm.hpp"

#include <chrono>
#include <thread>

#include "support/testing.hpp"

namespace wg::testing {

SoftwareTpm::SoftwareTpm() {
  create_file(folder_ / "bus.conf", fmt::format(R"(<busconfig>
  <listen>unix:path={}</listen>
  <policy context="default">
    <allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
  </policy>
</busconfig>)",
                                                folder_ / "bus"));
  bus_.emplace(with_settings({"dbus-daemon", "--nofork", "--config-file=" + folder_ / "bus.conf"}),
               folder_ / "log");
  chip_.emplace(with_settings({"swtpm", "socket", "--tpm2", "--tpmstate", "dir=" + folder_.path(),
                               "--server", "type=unixio,path=" + folder_ / "tpm", "--ctrl",
                               "type=unixio,path=" + folder_ / "tpm.ctrl", "--flags",
                               "not-need-init,startup-clear"}),
                folder_ / "log");
  for (const char* socket : {"bus", "tpm", "tpm.ctrl"})
    wait_until({"test", "-S", folder_ / socket});
  start_daemon();
  run({"tpm2_dictionarylockout", "--setup-parameters", "--max-tries=3", "--recovery-time=1000",
       "--lockout-recovery-time=1000"});
  run({"tpm2_ptool", "init", "--transient-parent=tpm2-tools-ecc-default"});
  run({"tpm2_ptool", "addtoken", "--pid=1", "--label=agents", "--sopin=12345678", "--userpin",
       kTestPin});
  run({"tpm2_ptool", "addkey", "--label=agents", "--key-label=support", "--algorithm=ecc256",
       "--userpin", kTestPin});
}

SoftwareTpm& SoftwareTpm::fresh() {
  static SoftwareTpm tpm;
  if (!tpm.daemon_) tpm.start_daemon();
  tpm.clear_wrong_pins();
  return tpm;
}

std::string SoftwareTpm::uri(std::string_view pin) {
  return fmt::format("pkcs11:token=agents;object=support?module-path={}&pin-value={}", TPM_MODULE,
                     pin);
}

void SoftwareTpm::start_daemon() {
  daemon_.emplace(with_settings({TPM_DAEMON, "--session", "--allow-root", "--flush-all",
                                 "--tcti=swtpm:path=" + folder_ / "tpm"}),
                  folder_ / "log");
  wait_until({"tpm2_getrandom", "--hex", "1"});
}

int SoftwareTpm::wrong_pins() const {
  Process tool = start({"tpm2_getcap", "properties-variable"});
  for (std::string line; (line = tool.hear()) != "no answer";) {
    if (line.starts_with("TPM2_PT_LOCKOUT_COUNTER:")) {
      return std::stoi(line.substr(line.find(' ')), nullptr, 16);
    }
  }
  fail(Fault::internal, "the TPM gave no count: {}", slurp(folder_ / "log"));
}

std::vector<std::string> SoftwareTpm::with_settings(std::vector<std::string> command) const {
  // With a configuration, the module's other back end, FAPI, would look for the machine's TPM.
  command.insert(
      command.begin(),
      {"DBUS_SESSION_BUS_ADDRESS=unix:path=" + folder_ / "bus",
       "TPM2TOOLS_TCTI=tabrmd:bus_type=session", "TPM2_PKCS11_TCTI=tabrmd:bus_type=session",
       "TPM2_PKCS11_STORE=" + folder_.path(), "TSS2_FAPICONF=" + folder_ / "absent"});
  return command;
}

Process SoftwareTpm::start(const std::vector<std::string>& command) const {
  return {with_settings(command), folder_ / "log"};
}

void SoftwareTpm::run(const std::vector<std::string>& command) const {
  if (!start(command).succeeds()) {
    fail(Fault::internal, "{} failed: {}", command[0], slurp(folder_ / "log"));
  }
}

void SoftwareTpm::wait_until(const std::vector<std::string>& command) const {
  for (int tries = 0; tries < 1000; ++tries) {
    if (start(command).succeeds()) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  run(command);
}

}  // namespace wg::testing
