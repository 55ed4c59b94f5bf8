#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "pkcs11/login.hpp"
#include "pkcs11/module.hpp"
#include "pkcs11/session.hpp"

namespace wg::pkcs11 {

// A YubiHSM 2 has 16 for all its clients.
constexpr std::size_t kMaxSessions = 8;

// One token's sessions, shared by all its keys in this process. Safe in any thread, and in a
// forked child. It never logs out, since that would log the host out too.
class Token {
 public:
  // The sessions close when the last such pointer goes.
  static std::shared_ptr<Token> open(const Uri& uri);
  explicit Token(const Slot& slot);

  // Runs `work` on a session, which first logs in if it is new or `renew` is set. After a Failure
  // it reconnects and runs `work` once more, and a last time if it could restart the module.
  void run(const Pin& pin, bool renew, const std::function<void(const Session&)>& work);

  // Session::sign for a key that needs the PIN for each signature. Call it from `work`.
  std::string sign_with_pin(const Session& session, std::string_view pin, CK_OBJECT_HANDLE key,
                            CK_MECHANISM_TYPE mechanism, std::string_view input);

  [[nodiscard]] const std::string& label() const { return label_; }

 private:
  void attempt(const Pin& pin, bool renew, const std::function<void(const Session&)>& work);
  void lend(Session& session, const Pin& pin, bool renew);
  void take_back(const Session& session, CK_RV outcome);
  void leave();
  [[nodiscard]] Slot present_slot() const;

  // These need `mutex_` held.
  bool add_session(Session& session);
  void close_idle();
  void forget_stale();

  CK_FUNCTION_LIST* const module_;
  const std::string identity_;
  const std::string label_;

  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<CK_SESSION_HANDLE> idle_;
  std::size_t lent_ = 0;
  std::size_t users_ = 0;
  Epoch epoch_;  // of the idle sessions
  // A session has failed. None is lent until all are closed, since only that ends their login.
  bool draining_ = false;
  Login login_;
};

}  // namespace wg::pkcs11
