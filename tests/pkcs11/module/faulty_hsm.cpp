// A PKCS#11 module that wraps SoftHSM, to show the ways of other makers' devices. It always needs
// CKF_OS_LOCKING_OK, refuses read-only sessions, signs at most 2 KB, and must be initialised
// again in a forked child.
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <set>
#include <vector>

#include "faults.hpp"

namespace {

Faults faults;
CK_FUNCTION_LIST* real = nullptr;
CK_FUNCTION_LIST wrapper;
std::atomic<pid_t> initialised_by = 0;
std::mutex sessions_mutex;
std::set<CK_SESSION_HANDLE> own_sessions;

bool is_foreign(CK_SESSION_HANDLE session) {
  const std::lock_guard lock(sessions_mutex);
  const bool foreign = initialised_by != getpid() || !own_sessions.contains(session);
  faults.foreign_calls += foreign ? 1 : 0;
  return foreign;
}

CK_RV initialize(void* pointer) {
  const auto* arguments = static_cast<CK_C_INITIALIZE_ARGS*>(pointer);
  if (arguments == nullptr || (arguments->flags & CKF_OS_LOCKING_OK) == 0) return CKR_CANT_LOCK;
  if (faults.ignore_fork && initialised_by != 0) return CKR_CRYPTOKI_ALREADY_INITIALIZED;
  const pid_t before = initialised_by.exchange(getpid());
  faults.initialisations = before == getpid() ? faults.initialisations + 1 : 1;
  if (before == getpid()) return CKR_CRYPTOKI_ALREADY_INITIALIZED;
  own_sessions.clear();
  faults.sessions = 0;
  const CK_RV code = real->C_Initialize(pointer);
  return code == CKR_CRYPTOKI_ALREADY_INITIALIZED ? CKR_OK : code;
}

CK_RV get_info(CK_INFO* info) {
  const CK_RV code = real->C_GetInfo(info);
  std::memset(info->manufacturerID, 'x', sizeof info->manufacturerID);
  return code;
}

CK_RV get_token_info(CK_SLOT_ID slot, CK_TOKEN_INFO* info) {
  const CK_RV code = real->C_GetTokenInfo(slot, info);
  if (faults.final_try) info->flags |= CKF_USER_PIN_FINAL_TRY;
  return code;
}

CK_RV open_session(CK_SLOT_ID slot, CK_FLAGS flags, void* data, CK_NOTIFY notify,
                   CK_SESSION_HANDLE* session) {
  if (initialised_by != getpid()) return CKR_CRYPTOKI_NOT_INITIALIZED;
  if ((flags & CKF_RW_SESSION) == 0) return CKR_FUNCTION_FAILED;
  const std::lock_guard lock(sessions_mutex);
  if (faults.sessions >= faults.session_limit) return CKR_SESSION_COUNT;
  const CK_RV code = real->C_OpenSession(slot, flags, data, notify, session);
  if (code != CKR_OK) return code;
  own_sessions.insert(*session);
  faults.most_sessions = std::max(faults.most_sessions.load(), ++faults.sessions);
  if (faults.ignore_pin) {
    real->C_Login(*session, CKU_USER, reinterpret_cast<CK_BYTE*>(const_cast<char*>(kTestPin)),
                  std::strlen(kTestPin));
  }
  return CKR_OK;
}

CK_RV close_session(CK_SESSION_HANDLE session) {
  if (is_foreign(session)) return CKR_SESSION_HANDLE_INVALID;
  if (--faults.sessions == 0) faults.expired = false;
  return real->C_CloseSession(session);
}

CK_RV login(CK_SESSION_HANDLE session, CK_USER_TYPE user, CK_BYTE* pin, CK_ULONG size) {
  ++faults.logins;
  if (faults.login_error != CKR_OK) return faults.login_error;
  return faults.ignore_pin ? CKR_OK : real->C_Login(session, user, pin, size);
}

CK_RV get_attribute(CK_SESSION_HANDLE session, CK_OBJECT_HANDLE object, CK_ATTRIBUTE* list,
                    CK_ULONG count) {
  if (!faults.raw_points || count != 1 || list->type != CKA_EC_POINT) {
    return real->C_GetAttributeValue(session, object, list, count);
  }
  std::vector<char> wrapped(256);
  CK_ATTRIBUTE point{CKA_EC_POINT, wrapped.data(), wrapped.size()};
  const CK_RV code = real->C_GetAttributeValue(session, object, &point, 1);
  if (code != CKR_OK) return code;
  list->ulValueLen = point.ulValueLen - 2;
  if (list->pValue != nullptr) std::memcpy(list->pValue, wrapped.data() + 2, list->ulValueLen);
  return CKR_OK;
}

CK_RV sign_init(CK_SESSION_HANDLE session, CK_MECHANISM* mechanism, CK_OBJECT_HANDLE key) {
  if (is_foreign(session)) return CKR_SESSION_HANDLE_INVALID;
  if (faults.expired) return CKR_SESSION_CLOSED;
  if (faults.sign_errors_left > 0) {
    --faults.sign_errors_left;
    return faults.sign_error;
  }
  faults.last_key = key;
  faults.last_mechanism = mechanism->mechanism;
  const CK_OBJECT_HANDLE other = faults.next_key.exchange(CK_INVALID_HANDLE);
  return real->C_SignInit(session, mechanism, other != CK_INVALID_HANDLE ? other : key);
}

CK_RV sign(CK_SESSION_HANDLE session, CK_BYTE* data, CK_ULONG size, CK_BYTE* out, CK_ULONG* room) {
  ++faults.signatures;
  usleep(faults.sign_microseconds);
  const CK_RV code = real->C_Sign(session, data, size, out, room);
  return size > 2048 ? CKR_DATA_LEN_RANGE : code;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] Faults* faulty_hsm_faults() { return &faults; }

extern "C" [[gnu::visibility("default")]] CK_RV C_GetFunctionList(CK_FUNCTION_LIST** list) {
  *list = &wrapper;
  if (real != nullptr) return CKR_OK;
  void* entry = dlsym(dlopen(SOFTHSM, RTLD_NOW), "C_GetFunctionList");
  reinterpret_cast<CK_C_GetFunctionList>(entry)(&real);
  wrapper = *real;
  wrapper.C_Initialize = initialize;
  wrapper.C_GetInfo = get_info;
  wrapper.C_GetTokenInfo = get_token_info;
  wrapper.C_OpenSession = open_session;
  wrapper.C_CloseSession = close_session;
  wrapper.C_Login = login;
  wrapper.C_GetAttributeValue = get_attribute;
  wrapper.C_SignInit = sign_init;
  wrapper.C_Sign = sign;
  wrapper.C_Finalize = [](void* /*reserved*/) -> CK_RV { return ++faults.finalisations, CKR_OK; };
  wrapper.C_Logout = [](CK_SESSION_HANDLE /*session*/) -> CK_RV {
    return ++faults.logouts, CKR_OK;
  };
  wrapper.C_GenerateKeyPair = [](CK_SESSION_HANDLE session, CK_MECHANISM* how,
                                 auto... rest) -> CK_RV {
    if (faults.no_eddsa && how->mechanism != CKM_EC_KEY_PAIR_GEN) return CKR_MECHANISM_INVALID;
    return real->C_GenerateKeyPair(session, how, rest...);
  };
  return CKR_OK;
}
