#pragma once

#include <p11-kit/pkcs11.h>

#include <atomic>

// What the faulty module does to SoftHSM's behaviour, and what it has seen.
struct Faults {
  bool no_eddsa = false;
  bool ignore_pin = false;  // and needs no login
  bool raw_points = false;
  bool final_try = false;
  bool ignore_fork = false;  // a child is told that the module is initialised already
  int session_limit = 1000;
  int sign_microseconds = 0;
  CK_RV login_error = CKR_OK;
  CK_RV sign_error = CKR_OK;
  std::atomic<int> sign_errors_left = 0;
  // As a YubiHSM's module does once the device has ended its session: it stays logged in, and
  // signs nothing until the last handle is closed.
  std::atomic<bool> expired = false;
  std::atomic<CK_OBJECT_HANDLE> next_key = CK_INVALID_HANDLE;  // stands in for the key, once

  std::atomic<int> initialisations = 0;  // in this process
  std::atomic<int> finalisations = 0;
  std::atomic<int> logins = 0;
  std::atomic<int> logouts = 0;
  std::atomic<int> signatures = 0;
  std::atomic<int> sessions = 0;
  std::atomic<int> most_sessions = 0;
  std::atomic<int> foreign_calls = 0;  // a child's, on a session of its parent's
  std::atomic<CK_OBJECT_HANDLE> last_key = CK_INVALID_HANDLE;
  std::atomic<CK_MECHANISM_TYPE> last_mechanism = 0;
};

constexpr const char* kTestPin = "pin-4711-secret";
