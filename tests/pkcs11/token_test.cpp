#include "pkcs11/token.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <latch>
#include <thread>

#include "base/fork.hpp"
#include "hsm.hpp"

namespace wg::testing {
namespace {

using crypto::Algorithm;
using pkcs11::generate_key;
using pkcs11::open_key;

// Runs `work` in that many threads, and counts those in which it returned true.
int count_in_threads(int count, const std::function<bool(int)>& work) {
  std::atomic<int> passed = 0;
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) {
    threads.emplace_back([&, i] { error_of([&] { passed += work(i) ? 1 : 0; }); });
  }
  for (std::thread& thread : threads) thread.join();
  return passed;
}

TEST_CASE("a key is generated in the token, cannot leave it, and is never overwritten") {
  for (const Algorithm algorithm : {Algorithm::es256, Algorithm::ed25519}) {
    const std::string name(crypto::algorithm_name(algorithm));
    const std::string kid = generate_key(soft_uri(name), algorithm)->public_key().kid();
    CHECK_CONTAINS(error_of([&] { generate_key(soft_uri(name), algorithm); }), "already has a key");
    const auto key = open_key(soft_uri(name));
    CHECK(key->public_key().kid() == kid);
    CHECK(key->public_key().algorithm() == algorithm);
    CHECK(signs(*key, std::string(100000, 'x')));

    const HostSession host;
    const CK_OBJECT_HANDLE object = host.object(CKO_PRIVATE_KEY, name);
    for (const CK_ATTRIBUTE_TYPE flag : {CKA_LOCAL, CKA_ALWAYS_SENSITIVE, CKA_NEVER_EXTRACTABLE}) {
      CHECK(host.read(object, flag) == "\x01");
    }
    CHECK(host.read(object, CKA_VALUE).empty());
  }
}

TEST_CASE("a key on another curve is refused") {
  const HostSession host;
  const pkcs11::Attribute label{CKA_LABEL, "k1"};
  const std::string secp256k1("\x06\x05\x2b\x81\x04\x00\x0a", 7);
  CHECK(host.generate(CKM_EC_KEY_PAIR_GEN, {label, {CKA_EC_PARAMS, secp256k1}}, {label}) != 0);
  CHECK_CONTAINS(open_error(soft_uri("k1")), "not P-256 or Ed25519");
}

TEST_CASE("a device without EdDSA says so, and ES256 costs it one raw ECDSA call") {
  Faults& faults = fresh_faults();
  faults.no_eddsa = true;
  CHECK_CONTAINS(error_of([] { generate_key(faulty_uri("raw"), Algorithm::ed25519); }),
                 "only ES256");
  const auto key = generate_key(faulty_uri("raw"), Algorithm::es256);
  CHECK(faults.signatures == 0);  // a cloud HSM's quota counts each
  CHECK(signs(*key, std::string(100000, 'x')));
  CHECK(faults.signatures == 1);
  CHECK(faults.last_mechanism == CKM_ECDSA);
}

TEST_CASE("a PIN is optional, and an id may be long") {
  fresh_faults().ignore_pin = true;
  const std::string id = ";id=projects%2F" + std::string(300, 'p');
  const auto made = generate_key(faulty_uri("long" + id + "1", ""), Algorithm::es256);
  generate_key(faulty_uri("longer" + id + "2", ""), Algorithm::es256);
  CHECK(open_key(faulty_uri("long", "ignored"))->public_key().kid() == made->public_key().kid());
  CHECK(signs(*open_key(faulty_uri("long" + id + "1", ""))));
}

TEST_CASE("a point is read with or without its DER wrapping") {
  for (const Algorithm algorithm : {Algorithm::es256, Algorithm::ed25519}) {
    Faults& faults = fresh_faults();
    const std::string uri = faulty_uri(fmt::format("point-{}", crypto::algorithm_name(algorithm)));
    const std::string kid = generate_key(uri, algorithm)->public_key().kid();
    faults.raw_points = true;
    CHECK(open_key(uri)->public_key().kid() == kid);
  }
}

TEST_CASE("all of a token's keys share a bounded pool, which closes with the last") {
  Faults& faults = fresh_faults();
  faults.sign_microseconds = 5000;
  int bound = pkcs11::kMaxSessions;
  SUBCASE("the token has more") {}
  SUBCASE("the token has fewer") { faults.session_limit = bound = 2; }
  {
    const auto a = generate_key(faulty_uri(fmt::format("a{}", bound)), Algorithm::es256);
    const auto b = generate_key(faulty_uri(fmt::format("b{}", bound)), Algorithm::ed25519);
    CHECK(count_in_threads(32, [&](int i) { return signs(*a) && signs(i % 2 ? *a : *b); }) == 32);
  }
  CHECK(faults.most_sessions > 1);
  CHECK(faults.most_sessions <= bound);
  CHECK(faults.sessions == 0);
}

TEST_CASE("a device's limits are named") {
  Faults& faults = fresh_faults();
  faults.session_limit = 0;
  CHECK_CONTAINS(open_error(faulty_uri("small")), "other programs hold them all");
  faults.session_limit = 16;
  const auto key = generate_key(faulty_uri("small"), Algorithm::ed25519);
  CHECK_CONTAINS(error_of([&] { return key->sign(std::string(3000, 'x')); }),
                 "3000 bytes with Ed25519");
  CHECK(signs(*key));
}

TEST_CASE("signing goes on after sessions die, the login ends or the module is finalised") {
  auto a = generate_key(soft_uri("lasting-a"), Algorithm::es256);
  auto b = generate_key(soft_uri("lasting-b"), Algorithm::es256);
  const auto all_sign = [&] {
    return count_in_threads(12, [&](int i) { return signs(i % 2 ? *a : *b); });
  };
  CHECK(all_sign() == 12);
  const HostSession host;
  REQUIRE(host.module->C_Logout(host.handle) == CKR_OK);
  CHECK(all_sign() == 12);
  REQUIRE(host.module->C_CloseAllSessions(host.slot) == CKR_OK);
  CHECK(all_sign() == 12);
  for (int round = 0; round < 5; ++round) {
    REQUIRE(host.module->C_Finalize(nullptr) == CKR_OK);
    CHECK(all_sign() == 12);
  }
  // No session was lost on the way: one would keep the token logged in.
  a.reset();
  b.reset();
  CHECK_CONTAINS(open_error(soft_uri("lasting-a", "")), "add pin-source");
}

TEST_CASE("sessions that the device has ended are closed, which lets it log in again") {
  Faults& faults = fresh_faults();
  faults.sign_microseconds = 2000;
  {
    const auto a = generate_key(faulty_uri("expiring-a"), Algorithm::es256);
    const auto b = generate_key(faulty_uri("expiring-b"), Algorithm::ed25519);
    for (const int threads : {1, 16, 1, 16, 16}) {
      faults.expired = true;
      CHECK(count_in_threads(threads, [&](int i) { return signs(i % 2 ? *a : *b); }) == threads);
    }
    // While other threads are signing.
    CHECK(count_in_threads(8, [&](int i) {
            const bool first = signs(*a);
            if (i == 0) faults.expired = true;
            return first && signs(*b) && signs(*a);
          }) == 8);
  }
  CHECK(faults.sessions == 0);
}

void generate_always_authenticate(const std::string& name) {
  const HostSession host;
  const pkcs11::Attribute label{CKA_LABEL, name};
  const pkcs11::Attribute kept = pkcs11::flag_attribute(CKA_TOKEN, true);
  const pkcs11::Attribute p256{CKA_EC_PARAMS, "\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07"};
  REQUIRE(host.generate(CKM_EC_KEY_PAIR_GEN, {label, kept, p256},
                        {label, kept, pkcs11::flag_attribute(CKA_ALWAYS_AUTHENTICATE, true)}) != 0);
}

TEST_CASE("a key with CKA_ALWAYS_AUTHENTICATE logs in for each signature") {
  Faults& faults = fresh_faults();
  generate_always_authenticate("each");
  const auto key = open_key(faulty_uri("each"));
  faults.logins = 0;
  for (int i = 0; i < 3; ++i) CHECK(signs(*key));
  CHECK(faults.logins == 3);
  CHECK(count_in_threads(12, [&](int) { return signs(*key); }) == 12);
  faults.expired = true;
  CHECK(signs(*key));
}

TEST_CASE("a key with CKA_ALWAYS_AUTHENTICATE sends a wrong PIN once, and says when it has none") {
  Faults& faults = fresh_faults();
  generate_always_authenticate("each-wrong");
  // While this login holds, the token checks no PIN as a key is opened.
  const auto right = open_key(faulty_uri("each-wrong"));
  const auto wrong = open_key(faulty_uri("each-wrong", "wrong-4242"));
  const auto none = open_key(faulty_uri("each-wrong", ""));
  faults.logins = 0;
  for (int i = 0; i < 3; ++i) {
    CHECK_CONTAINS(error_of([&] { return wrong->sign("text"); }), "refused");
  }
  CHECK(faults.logins == 1);
  CHECK_CONTAINS(error_of([&] { return none->sign("text"); }), "add pin-source");
  CHECK(signs(*right));
}

TEST_CASE("no token makes an RS256 key") {
  CHECK_CONTAINS(error_of([] { generate_key(soft_uri("rsa"), Algorithm::rs256); }),
                 "only for passkeys");
}

TEST_CASE("a device error is tried once more, and a lasting one is reported") {
  Faults& faults = fresh_faults();
  const auto key = generate_key(faulty_uri("flaky"), Algorithm::es256);
  faults.sign_error = CKR_DEVICE_REMOVED;
  faults.sign_errors_left = 1;
  CHECK(signs(*key));
  faults.sign_errors_left = 2;
  CHECK_CONTAINS(error_of([&] { return key->sign("text"); }), "removed");
  CHECK(signs(*key));
  CHECK(faults.sessions == 1);
}

TEST_CASE("another key's signature never gets out") {
  Faults& faults = fresh_faults();
  const auto other = generate_key(faulty_uri("other"), Algorithm::es256);
  const auto key = generate_key(faulty_uri("replaced"), Algorithm::es256);
  CHECK(signs(*other));
  faults.next_key = faults.last_key.load();
  CHECK(signs(*key));

  const HostSession host;
  for (const CK_OBJECT_CLASS kind : {CKO_PRIVATE_KEY, CKO_PUBLIC_KEY}) {
    REQUIRE(host.module->C_DestroyObject(host.handle, host.object(kind, "replaced")) == CKR_OK);
  }
  generate_key(faulty_uri("replaced"), Algorithm::es256);
  CHECK_CONTAINS(error_of([&] { return key->sign("text"); }), "was the key replaced?");
}

TEST_CASE("the host's own session and login outlive a key") {
  const Faults& faults = fresh_faults();
  const HostSession host;
  CHECK(signs(*generate_key(soft_uri("guest"), Algorithm::es256)));
  CHECK(signs(*open_key(faulty_uri("guest"))));
  CHECK(faults.finalisations + faults.logouts == 0);
  CHECK(host.sign(host.object(CKO_PRIVATE_KEY, "guest"), CKM_ECDSA, std::string(32, 'x')).size() ==
        64);
}

TEST_CASE("a refused PIN is never tried again") {
  Faults& faults = fresh_faults();
  generate_key(faulty_uri("guarded"), Algorithm::es256);
  faults.logins = 0;
  const std::string wrong = faulty_uri("guarded", "wrong-0815");
  CHECK(count_in_threads(8, [&](int) { return contains(open_error(wrong), "refused"); }) == 8);
  CHECK_FALSE(contains(open_error(wrong), "0815"));
  CHECK(faults.logins == 1);

  faults.login_error = CKR_FUNCTION_FAILED;  // which some modules say for a wrong PIN
  CHECK_CONTAINS(open_error(faulty_uri("guarded")), "could not log in");
  CHECK(faults.logins == 2);

  faults.login_error = CKR_OK;
  faults.final_try = true;
  CHECK_CONTAINS(open_error(faulty_uri("guarded")), "would lock the token");
  CHECK(faults.logins == 2);
  faults.final_try = false;
  CHECK(signs(*open_key(faulty_uri("guarded"))));
}

TEST_CASE("a key opened before fork signs in each child, while the parent's threads sign") {
  const Faults& faults = fresh_faults();
  const auto faulty = generate_key(faulty_uri("forked"), Algorithm::es256);
  const auto soft = open_key(soft_uri("forked"));
  const auto both_sign = [&] {
    const ForkGuard guard;
    return signs(*faulty) && signs(*soft);
  };
  const auto child_signs = [&] {
    const int before = faults.initialisations;
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      bool passed = faults.initialisations == before;  // not in an atfork handler
      error_of([&] {
        const bool untouched = std::exchange(passed, false);
        passed = untouched && both_sign() && both_sign() && faults.initialisations == 1;
      });
      _exit(passed && faults.foreign_calls == 0 ? 0 : 1);
    }
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
  };
  std::atomic<bool> done = false;
  std::latch started(4);  // a sanitizer's own locks do not survive a fork during a thread's start
  const auto work = [&](int thread) {
    started.arrive_and_wait();
    bool passed = true;
    for (int i = 0; thread == 0 ? i < 6 : !done; ++i) {
      passed = (thread == 0 ? child_signs() : both_sign()) && passed;
    }
    done = true;
    return passed;
  };
  CHECK(count_in_threads(4, work) == 4);
}

TEST_CASE("a module that does not notice a fork gets no PIN and no signature from the child") {
  Faults& faults = fresh_faults();
  const auto key = generate_key(faulty_uri("inherited"), Algorithm::es256);
  faults.ignore_fork = true;
  faults.logins = 0;
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    const bool refused = contains(error_of([&] { return key->sign("text"); }), "after the fork") &&
                         contains(open_error(faulty_uri("inherited")), "after the fork");
    _exit(refused && faults.logins + faults.signatures + faults.foreign_calls == 0 ? 0 : 1);
  }
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
  CHECK(signs(*key));
}

TEST_CASE("a process that still holds a key exits cleanly") {
  generate_key(soft_uri("held"), Algorithm::es256);
  CHECK(std::system(fmt::format("'{}' '{}'", SIGN_AND_EXIT, soft_uri("held")).c_str()) == 0);
}

}  // namespace
}  // namespace wg::testing
