#include "pkcs11/token.hpp"

#include <algorithm>
#include <chrono>
#include <map>

#include "base/fork.hpp"
#include "crypto/secret.hpp"

namespace wg::pkcs11 {
namespace {

bool is_among(CK_RV code, std::initializer_list<CK_RV> codes) {
  return std::find(codes.begin(), codes.end(), code) != codes.end();
}

// Such a handle is never closed: by now it may be one of the host's.
bool is_dead(CK_RV code) {
  return is_among(code,
                  {CKR_SESSION_HANDLE_INVALID, CKR_SESSION_CLOSED, CKR_CRYPTOKI_NOT_INITIALIZED});
}

// The fault is with the key or the message, so the session is kept. Closing a token's last
// session would log it out, and make every other key's handle stale.
bool leaves_session_sound(CK_RV code) {
  return is_among(
      code, {CKR_OK, CKR_KEY_HANDLE_INVALID, CKR_OBJECT_HANDLE_INVALID, CKR_USER_NOT_LOGGED_IN,
             CKR_KEY_TYPE_INCONSISTENT, CKR_MECHANISM_INVALID, CKR_KEY_FUNCTION_NOT_PERMITTED,
             CKR_DATA_LEN_RANGE, CKR_SIGNATURE_INVALID});
}

Tag fingerprint(std::string_view pin) {
  static const auto* secret = new crypto::Secret(crypto::Secret::generate());
  return secret->tag({pin});
}

}  // namespace

Token::Token(const Slot& slot)
    : module_(slot.module), identity_(slot.identity()), label_(slot.label()) {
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
  const std::lock_guard lock(mutex_);
  forget_stale();
  if (--users_ == 0 && !modules_are_gone()) close_idle();
}

void Token::run(const Pin& pin, bool renew, const std::function<void(const Session&)>& work) {
  const ForkGuard guard;
  // Every session in the pool may have died, and finding that out is no real try.
  std::size_t dead = 0;
  for (bool retried = false;; renew = true) {
    Session session{module_};
    try {
      lend(session, pin, renew);
      work(session);
    } catch (const Failure& failure) {
      take_back(session, failure.code());
      if (is_dead(failure.code()) && ++dead <= kMaxSessions) continue;
      if (std::exchange(retried, true)) throw;
      continue;
    } catch (...) {
      take_back(session, CKR_OK);
      throw;
    }
    take_back(session, CKR_OK);
    return;
  }
}

void Token::lend(Session& session, const Pin& pin, bool renew) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  std::unique_lock lock(mutex_);
  forget_stale();
  while (idle_.empty() && !open_session(session)) {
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
  if (session.renewed && pin) log_in(session, pin->view());
}

void Token::take_back(const Session& session, CK_RV outcome) {
  if (session.handle == CK_INVALID_HANDLE) return;
  const std::lock_guard lock(mutex_);
  --lent_;
  forget_stale();
  if (!is_dead(outcome) && session.epoch == epoch_) {
    idle_.push_back(session.handle);
    if (!leaves_session_sound(outcome)) close_idle();
  }
  returned_.notify_all();
}

// A token that was away may come back in another slot.
Slot Token::present_slot() const {
  for (const Slot& slot : list_slots(module_)) {
    if (slot.identity() == identity_) return slot;
  }
  fail(Fault::key, "the token {} is not present", label_);
}

// False when the caller must wait for a session that is on loan.
bool Token::open_session(Session& session) {
  if (lent_ >= kMaxSessions) return false;
  const Slot slot = present_slot();
  forget_stale();
  // AWS CloudHSM has no read-only sessions.
  const bool writable = (slot.token.flags & CKF_WRITE_PROTECTED) == 0;
  CK_SESSION_HANDLE handle = CK_INVALID_HANDLE;
  const CK_RV code = module_->C_OpenSession(
      slot.id, CKF_SERIAL_SESSION | (writable ? CKF_RW_SESSION : 0), nullptr, nullptr, &handle);
  if (code == CKR_SESSION_COUNT && lent_ > 0) return false;
  check(code, code == CKR_SESSION_COUNT ? "open a session, since other programs hold them all"
                                        : "open a session");
  session.handle = handle;
  return true;
}

// Wrong PINs lock a token. The lock on `mutex_` keeps threads from each trying the same one.
void Token::log_in(const Session& session, std::string_view pin) {
  const Tag seen = fingerprint(pin);
  if (refused_pins_.contains(seen)) {
    fail(Fault::key, "the token {} has refused this PIN, so it is not tried again", label_);
  }
  if ((present_slot().token.flags & CKF_USER_PIN_FINAL_TRY) != 0) {
    fail(Fault::key, "one more wrong PIN would lock the token {}; log in once with its own tools",
         label_);
  }
  const CK_RV code = module_->C_Login(session.handle, CKU_USER,
                                      const_cast<unsigned char*>(unsigned_data(pin)), pin.size());
  if (code == CKR_OK || code == CKR_USER_ALREADY_LOGGED_IN) return;
  if (is_among(code, {CKR_PIN_INCORRECT, CKR_PIN_INVALID, CKR_PIN_LEN_RANGE})) {
    refused_pins_.insert(seen);
    fail(Fault::key, "the token {} refused the PIN", label_);
  }
  // Only a dead session shows that the PIN was not counted. A plain Error is not retried.
  if (is_dead(code)) check(code, "log in");
  fail(Fault::key, "{}", explain(code, "log in"));
}

void Token::close_idle() {
  for (const CK_SESSION_HANDLE handle : idle_) module_->C_CloseSession(handle);
  idle_.clear();
}

// Sessions of the parent process, or of a module since finalised, are neither used nor closed.
void Token::forget_stale() {
  const Epoch now = current_epoch(module_);
  if (std::exchange(epoch_, now) != now) idle_.clear();
}

}  // namespace wg::pkcs11
