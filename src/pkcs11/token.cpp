#include "pkcs11/token.hpp"

#include <chrono>
#include <map>

#include "base/fork.hpp"

namespace wg::pkcs11 {
namespace {

// The fault is with the key or the message, so the session is kept. Closing a token's last
// session would log it out, and make every other key's handle stale.
bool leaves_session_sound(CK_RV code) {
  return is_among(
      code, {CKR_OK, CKR_KEY_HANDLE_INVALID, CKR_OBJECT_HANDLE_INVALID, CKR_USER_NOT_LOGGED_IN,
             CKR_KEY_TYPE_INCONSISTENT, CKR_MECHANISM_INVALID, CKR_KEY_FUNCTION_NOT_PERMITTED,
             CKR_DATA_LEN_RANGE, CKR_SIGNATURE_INVALID});
}

// The module may have lost its device for good.
bool may_need_restart(CK_RV code) {
  return is_among(code, {CKR_GENERAL_ERROR, CKR_FUNCTION_FAILED, CKR_DEVICE_ERROR,
                         CKR_DEVICE_REMOVED, CKR_TOKEN_NOT_PRESENT});
}

}  // namespace

Token::Token(const Slot& slot)
    : module_(slot.module),
      identity_(slot.identity()),
      label_(slot.label()),
      login_([this] { return present_slot(); }) {
  idle_.reserve(kMaxSessions);
}

std::shared_ptr<Token> Token::open(const Uri& uri) {
  const ForkGuard guard;
  const Slot slot = find_slot(uri);
  // A Token outlives its keys, to remember the PINs that it refused.
  static std::mutex known_mutex;
  static auto* known = new std::map<std::string, Token>;
  std::unique_lock known_lock(known_mutex);
  Token& token = known->try_emplace(slot.identity(), slot).first->second;
  known_lock.unlock();
  {
    const std::lock_guard lock(token.mutex_);
    ++token.users_;
  }
  return {&token, [](Token* left) { left->leave(); }};
}

void Token::leave() {
  const ForkGuard guard;
  const ModuleUse use = use_module(module_);
  const std::lock_guard lock(mutex_);
  forget_stale();
  if (--users_ == 0 && !modules_are_gone()) close_idle();
}

void Token::run(const Pin& pin, bool renew, const std::function<void(const Session&)>& work) {
  const ForkGuard guard;
  // Every session in the pool may have died, and finding that out is no real try.
  std::size_t dead = 0;
  for (int failures = 0;; renew = true) {
    const Epoch epoch = current_epoch(module_);
    try {
      attempt(pin, renew, work);
      return;
    } catch (const LoginFailure& failure) {
      if (may_need_restart(failure.code())) restart_module(module_, epoch);  // for the next call
      throw;
    } catch (const Failure& failure) {
      if (is_dead_session(failure.code()) && ++dead <= kMaxSessions) continue;
      if (++failures == 1) continue;
      if (failures > 2 || !may_need_restart(failure.code()) || !restart_module(module_, epoch))
        throw;
    }
  }
}

void Token::attempt(const Pin& pin, bool renew, const std::function<void(const Session&)>& work) {
  const ModuleUse use = use_module(module_);
  Session session{module_};
  try {
    lend(session, pin, renew);
    work(session);
  } catch (const Failure& failure) {
    take_back(session, failure.code());
    throw;
  } catch (...) {
    take_back(session, CKR_OK);
    throw;
  }
  take_back(session, CKR_OK);
}

std::string Token::sign_with_pin(const Session& session, std::string_view pin, CK_OBJECT_HANDLE key,
                                 CK_MECHANISM_TYPE mechanism, std::string_view input) {
  // A card spends the PIN on its next signature, whichever session asks for that.
  const std::lock_guard lock(mutex_);
  return session.sign(key, mechanism, input,
                      [&] { login_.attempt(session, CKU_CONTEXT_SPECIFIC, pin); });
}

void Token::lend(Session& session, const Pin& pin, bool renew) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  std::unique_lock lock(mutex_);
  forget_stale();
  while (draining_ || (idle_.empty() && !add_session(session))) {
    if (returned_.wait_until(lock, deadline) == std::cv_status::timeout) {
      fail(Fault::key, "every session with the token {} has been busy for 30 s", label_);
    }
  }
  session.renewed = renew || session.handle != CK_INVALID_HANDLE;
  if (session.handle == CK_INVALID_HANDLE) {
    session.handle = idle_.back();
    idle_.pop_back();
  }
  session.epoch = epoch_;
  ++lent_;
  if (session.renewed && pin) login_.attempt(session, CKU_USER, pin->view());
}

void Token::take_back(const Session& session, CK_RV outcome) {
  if (session.handle == CK_INVALID_HANDLE) return;
  const std::lock_guard lock(mutex_);
  --lent_;
  forget_stale();
  if (session.epoch == epoch_) {
    if (is_unknown_session(outcome)) {
      forget_session(module_, session.handle);
    } else {
      // After CKR_SESSION_CLOSED, a YubiHSM's module keeps the handle and its useless login.
      idle_.push_back(session.handle);
      draining_ = draining_ || !leaves_session_sound(outcome);
    }
  }
  if (draining_) close_idle();
  if (lent_ == 0) draining_ = false;
  returned_.notify_all();
}

// A token that was away may come back in another slot.
Slot Token::present_slot() const {
  for (const Slot& slot : list_slots(module_)) {
    if (slot.identity() == identity_) return slot;
  }
  throw Failure(CKR_TOKEN_NOT_PRESENT, fmt::format("the token {} is not present", label_));
}

// False when the caller must wait for a session that is on loan.
bool Token::add_session(Session& session) {
  if (lent_ >= kMaxSessions) return false;
  const Slot slot = present_slot();
  forget_stale();
  CK_SESSION_HANDLE handle = CK_INVALID_HANDLE;
  const CK_RV code = open_session(slot, handle);
  if (code == CKR_SESSION_COUNT && lent_ > 0) return false;
  check(code, code == CKR_SESSION_COUNT ? "open a session, since other programs hold them all"
                                        : "open a session");
  session.handle = handle;
  return true;
}

void Token::close_idle() {
  for (const CK_SESSION_HANDLE handle : idle_) close_session(module_, handle);
  idle_.clear();
}

// Sessions of the parent process, or of a module since finalised, are neither used nor closed.
void Token::forget_stale() {
  const Epoch now = current_epoch(module_);
  if (std::exchange(epoch_, now) != now) idle_.clear();
}

}  // namespace wg::pkcs11
