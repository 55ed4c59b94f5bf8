#include "pkcs11/lifecycle.hpp"

#include <dlfcn.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "base/fork.hpp"
#include "base/text.hpp"
#include "pkcs11/tpm.hpp"

namespace wg::pkcs11 {
namespace {

struct ModuleState {
  std::shared_timed_mutex in_use;
  Epoch epoch;                                // in which it was last initialised or finalised
  std::optional<std::uint64_t> first_called;  // a fork generation
  bool ours = false;                          // Writgate initialised it, and not the host
  bool counts_sessions = false;               // it was seen to fill in ulSessionCount
  std::set<CK_SESSION_HANDLE> sessions;       // Writgate's, in `epoch`
};

// Guards every ModuleState but its `in_use`, which is taken first. It is held throughout a listing
// of slots too, because SoftHSM's calls for that are not safe in two threads.
std::mutex states_mutex;
std::atomic<bool> exiting = false;

ModuleState& state_of(CK_FUNCTION_LIST* module) {
  static auto* states = new std::map<CK_FUNCTION_LIST*, ModuleState>;
  return (*states)[module];
}

std::shared_timed_mutex& use_mutex(CK_FUNCTION_LIST* module) {
  const std::lock_guard lock(states_mutex);
  return state_of(module).in_use;
}

template <typename Field>
std::string_view unpadded(const Field& field) {
  return {reinterpret_cast<const char*>(field), p11_kit_space_strlen(field, sizeof field)};
}

bool has_session_count(const CK_TOKEN_INFO& token) {
  return token.ulSessionCount != CK_UNAVAILABLE_INFORMATION;
}

void begin_epoch(ModuleState& state, bool ours) {
  state.epoch = {fork_generation(), state.epoch.starts + 1};
  state.ours = ours;
  state.sessions.clear();
}

[[noreturn]] void refuse_child() {
  throw Failure(CKR_CRYPTOKI_ALREADY_INITIALIZED,
                "this process was forked after its parent started the PKCS#11 module, and the two "
                "would share one connection to the device; open its keys only after the fork, or "
                "start this process with spawn or exec");
}

// For a module that says that it is initialised already. In a child, either the host has just done
// that or the module has not noticed the fork.
bool shares_parents_connection(CK_FUNCTION_LIST* module, const ModuleState& state) {
  if (tpm_module_is_inherited() && is_tpm(module)) return true;
  if (state.epoch.starts == 0 || state.epoch.fork == fork_generation()) return false;
  // SoftHSM has only files, and no connection.
  CK_INFO info{};
  if (module->C_GetInfo(&info) == CKR_OK && unpadded(info.manufacturerID) == "SoftHSM")
    return false;
  // A module that has started afresh has forgotten the parent's sessions.
  return state.sessions.empty() ||
         std::any_of(state.sessions.begin(), state.sessions.end(), [&](CK_SESSION_HANDLE handle) {
           CK_SESSION_INFO session{};
           return module->C_GetSessionInfo(handle, &session) != CKR_SESSION_HANDLE_INVALID;
         });
}

void initialise(CK_FUNCTION_LIST* module) {
  ModuleState& state = state_of(module);
  CK_INFO info{};
  if (state.epoch.starts > 0 && state.epoch.fork == fork_generation() &&
      module->C_GetInfo(&info) != CKR_CRYPTOKI_NOT_INITIALIZED) {
    return;
  }
  // The client of tpm2-abrmd leaves D-Bus threads behind even when it fails or is finalised. A
  // child has none of them, and would wait for them for ever.
  if (!state.first_called) state.first_called = fork_generation();
  if (state.first_called != fork_generation() && is_tpm(module)) refuse_child();

  CK_C_INITIALIZE_ARGS arguments{};
  arguments.flags = CKF_OS_LOCKING_OK;
  const CK_RV code = module->C_Initialize(&arguments);
  if (code != CKR_CRYPTOKI_ALREADY_INITIALIZED) {
    check(code,
          "start (is its module configured, its daemon running, and may this user use them?)");
  } else if (shares_parents_connection(module, state)) {
    refuse_child();
  }
  begin_epoch(state, code == CKR_OK);
  // Exit handlers run last first, so this one runs before the module's own.
  if (state.epoch.starts == 1) std::atexit([] { exiting = true; });
}

CK_RV list_slot_ids(CK_FUNCTION_LIST* module, std::vector<CK_SLOT_ID>& ids) {
  CK_ULONG count = 0;
  CK_RV code = module->C_GetSlotList(CK_TRUE, nullptr, &count);
  if (code != CKR_OK || count == 0) return code;
  ids.resize(count);
  code = module->C_GetSlotList(CK_TRUE, ids.data(), &count);
  ids.resize(count);
  return code;
}

bool holds_every_session(CK_FUNCTION_LIST* module, const ModuleState& state) {
  std::vector<CK_SLOT_ID> ids;
  if (list_slot_ids(module, ids) != CKR_OK) return false;
  CK_ULONG sessions = 0;
  for (const CK_SLOT_ID id : ids) {
    CK_TOKEN_INFO token{};
    if (module->C_GetTokenInfo(id, &token) != CKR_OK || !has_session_count(token)) return false;
    sessions += token.ulSessionCount;
  }
  return sessions == state.sessions.size();
}

}  // namespace

std::string Slot::label() const { return quote(unpadded(token.label)); }

std::string Slot::identity() const {
  const std::string_view serial = unpadded(token.serialNumber);
  // Without a serial number, only its slot tells a token from its twin.
  const bool has_serial = serial.find_first_not_of('0') != std::string_view::npos;
  return fmt::format("{} {} {} {}", static_cast<void*>(module), label(), serial,
                     has_serial ? 0 : id);
}

ModuleUse use_module(CK_FUNCTION_LIST* module) { return ModuleUse(use_mutex(module)); }

std::vector<Slot> list_slots(CK_FUNCTION_LIST* module) {
  const std::lock_guard lock(states_mutex);
  initialise(module);
  std::vector<CK_SLOT_ID> ids;
  check(list_slot_ids(module, ids), "list its tokens");
  std::vector<Slot> slots;
  for (const CK_SLOT_ID id : ids) {
    Slot slot{module, id};
    if (module->C_GetSlotInfo(id, &slot.info) == CKR_OK &&
        module->C_GetTokenInfo(id, &slot.token) == CKR_OK &&
        (slot.token.flags & CKF_TOKEN_INITIALIZED) != 0) {
      slots.push_back(slot);
    }
  }
  return slots;
}

Epoch current_epoch(CK_FUNCTION_LIST* module) {
  const std::lock_guard lock(states_mutex);
  return {fork_generation(), state_of(module).epoch.starts};
}

CK_RV open_session(const Slot& slot, CK_SESSION_HANDLE& handle) {
  // AWS CloudHSM has no read-only sessions.
  const bool writable = (slot.token.flags & CKF_WRITE_PROTECTED) == 0;
  const CK_RV code = slot.module->C_OpenSession(
      slot.id, CKF_SERIAL_SESSION | (writable ? CKF_RW_SESSION : 0), nullptr, nullptr, &handle);
  if (code != CKR_OK) return code;
  const std::lock_guard lock(states_mutex);
  ModuleState& state = state_of(slot.module);
  state.sessions.insert(handle);
  if (CK_TOKEN_INFO token{}; !state.counts_sessions && has_session_count(slot.token) &&
                             slot.module->C_GetTokenInfo(slot.id, &token) == CKR_OK) {
    state.counts_sessions = token.ulSessionCount > 0;
  }
  return CKR_OK;
}

void close_session(CK_FUNCTION_LIST* module, CK_SESSION_HANDLE handle) {
  forget_session(module, handle);
  module->C_CloseSession(handle);
}

void forget_session(CK_FUNCTION_LIST* module, CK_SESSION_HANDLE handle) {
  const std::lock_guard lock(states_mutex);
  state_of(module).sessions.erase(handle);
}

bool restart_module(CK_FUNCTION_LIST* module, Epoch failed) {
  const auto may_restart = [&] {
    const ModuleState& state = state_of(module);
    return state.epoch == failed && state.ours && state.counts_sessions;
  };
  std::unique_lock lock(states_mutex);
  if (may_restart()) {
    lock.unlock();
    // Calls that never pause show that the device works. So do not wait for long.
    const std::unique_lock alone(use_mutex(module),
                                 std::chrono::system_clock::now() + std::chrono::seconds(5));
    lock.lock();
    if (alone && may_restart() && holds_every_session(module, state_of(module))) {
      module->C_Finalize(nullptr);
      begin_epoch(state_of(module), false);
    }
  }
  return state_of(module).epoch.starts != failed.starts;
}

std::string module_file(CK_FUNCTION_LIST* module) {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(module->C_Initialize), &library) == 0) {
    fail(Fault::key, "the PKCS#11 module is not a shared library");
  }
  return library.dli_fname;
}

bool modules_are_gone() { return exiting; }

}  // namespace wg::pkcs11
