#include <list>

#include "software_tpm.hpp"
#include "support/testing.hpp"

namespace wg::testing {
namespace {

const std::string kOpenRight = "open " + SoftwareTpm::uri();
const std::string kOpenWrong = "open " + SoftwareTpm::uri("wrong-0815");

TEST_CASE("a TPM signs in several threads, and its host exits cleanly") {
  Process host = SoftwareTpm::fresh().host();
  REQUIRE(host.ask(kOpenRight) == "ok");
  CHECK(host.ask("sign-in-threads") == "ok");
  CHECK(host.succeeds());
}

TEST_CASE("a forked child is refused its parent's TPM connection before any PIN is sent") {
  const SoftwareTpm& tpm = SoftwareTpm::fresh();
  Process host = tpm.host();
  REQUIRE(host.ask(kOpenRight) == "ok");
  REQUIRE(host.ask("sign") == "ok");
  for (int child = 0; child < 4; ++child) {
    REQUIRE(host.ask("fork") == "ok");
    CHECK_CONTAINS(host.ask("sign"), "only after the fork");
    CHECK_CONTAINS(host.ask(kOpenWrong), "only after the fork");
    if (child % 2 == 0) CHECK(host.ask("close") == "ok");
    REQUIRE(host.ask("exit") == "ok");
    CHECK(host.ask("sign") == "ok");
  }
  CHECK(tpm.wrong_pins() == 0);
}

TEST_CASE("a forked child is refused whoever started the TPM's module, and if the key is closed") {
  const SoftwareTpm& tpm = SoftwareTpm::fresh();
  Process host = tpm.host();
  SUBCASE("the host") { REQUIRE(host.ask("open-own-session " TPM_MODULE) == "ok"); }
  SUBCASE("a closed key") {
    REQUIRE(host.ask(kOpenRight) == "ok");
    REQUIRE(host.ask("close") == "ok");
  }
  REQUIRE(host.ask("fork") == "ok");
  CHECK_CONTAINS(host.ask(kOpenRight), "only after the fork");
  REQUIRE(host.ask("exit") == "ok");
  REQUIRE(host.ask(kOpenRight) == "ok");
  CHECK(host.ask("sign") == "ok");
  CHECK(tpm.wrong_pins() == 0);
}

TEST_CASE("a TPM key that is opened after the fork signs") {
  Process host = SoftwareTpm::fresh().host();
  REQUIRE(host.ask("fork") == "ok");
  REQUIRE(host.ask(kOpenRight) == "ok");
  CHECK(host.ask("sign") == "ok");
  CHECK(host.ask("exit") == "ok");
}

TEST_CASE("commands with a wrong PIN never lock a TPM") {
  const SoftwareTpm& tpm = SoftwareTpm::fresh();
  Process running = tpm.host();
  REQUIRE(running.ask(kOpenRight) == "ok");
  SUBCASE("one after another") {
    for (int command = 0; command < 4; ++command) {
      CHECK_CONTAINS(tpm.host().ask(kOpenWrong), command < 2 ? "refused the PIN" : "2 of the 3");
    }
  }
  SUBCASE("all at once") {
    std::list<Process> hosts;
    for (int command = 0; command < 6; ++command) hosts.push_back(tpm.host());
    for (Process& host : hosts) host.tell(kOpenWrong);
    for (Process& host : hosts) CHECK_CONTAINS(host.hear(), "PIN");
  }
  CHECK(tpm.wrong_pins() == 2);
  CHECK(running.ask("sign-in-threads") == "ok");

  Process next = tpm.host();
  CHECK_CONTAINS(next.ask(kOpenRight), "tpm2_dictionarylockout");
  tpm.clear_wrong_pins();
  CHECK(next.ask(kOpenRight) == "ok");
}

TEST_CASE("signing goes on after the TPM's daemon restarts") {
  SoftwareTpm& tpm = SoftwareTpm::fresh();
  Process host = tpm.host();
  REQUIRE(host.ask(kOpenRight) == "ok");
  for (const char* command : {"sign", "sign-in-threads"}) {
    REQUIRE(host.ask(command) == "ok");
    tpm.stop_daemon();
    tpm.start_daemon();
    CHECK(host.ask(command) == "ok");

    tpm.stop_daemon();
    for (int i = 0; i < 2; ++i) CHECK(host.ask(command) != "ok");
    tpm.start_daemon();
    CHECK(host.ask(command) == "ok");
  }
  tpm.stop_daemon();
  tpm.start_daemon();
  CHECK(host.ask("close") == "ok");
  CHECK(host.ask(kOpenRight) == "ok");
  CHECK(host.ask("sign") == "ok");
  CHECK(tpm.wrong_pins() == 0);
  CHECK(host.succeeds());
}

TEST_CASE("a TPM's daemon that restarts under signing threads costs no PIN try") {
  SoftwareTpm& tpm = SoftwareTpm::fresh();
  Process host = tpm.host();
  REQUIRE(host.ask(kOpenRight) == "ok");
  for (int round = 0; round < 4; ++round) {
    for (int i = 0; i < 10; ++i) host.tell("sign-in-threads");
    CHECK(host.hear() == "ok");
    tpm.stop_daemon();
    tpm.start_daemon();
    for (int i = 1; i < 10; ++i) REQUIRE(host.hear() != "no answer");
    CHECK(host.ask("sign-in-threads") == "ok");
  }
  CHECK(tpm.wrong_pins() == 0);
}

TEST_CASE("a host that started before the TPM's daemon opens its key once that runs") {
  SoftwareTpm& tpm = SoftwareTpm::fresh();
  tpm.stop_daemon();
  Process host = tpm.host();
  CHECK(host.ask(kOpenRight) != "ok");
  tpm.start_daemon();
  REQUIRE(host.ask(kOpenRight) == "ok");
  CHECK(host.ask("sign") == "ok");
}

TEST_CASE("a TPM's module is restarted only once the host has closed its own session") {
  SoftwareTpm& tpm = SoftwareTpm::fresh();
  Process host = tpm.host();
  REQUIRE(host.ask(kOpenRight) == "ok");
  REQUIRE(host.ask("open-own-session " TPM_MODULE) == "ok");
  tpm.stop_daemon();
  tpm.start_daemon();
  CHECK_CONTAINS(host.ask("sign"), "the HSM could not");
  CHECK(host.ask("check-own-session") == "ok");
  CHECK(host.ask("close-own-session") == "ok");
  CHECK(host.ask("sign") == "ok");
}

}  // namespace
}  // namespace wg::testing
