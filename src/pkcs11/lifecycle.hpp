#pragma once

#include <p11-kit/pkcs11.h>

#include <cstdint>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "pkcs11/failure.hpp"

// Starts and restarts loaded modules, and keeps track of Writgate's sessions in them. The host may
// use the same modules. Callers hold a ForkGuard.
namespace wg::pkcs11 {

// A slot with an initialised token in it.
struct Slot {
  CK_FUNCTION_LIST* module;
  CK_SLOT_ID id;
  CK_SLOT_INFO info;
  CK_TOKEN_INFO token;

  [[nodiscard]] std::string label() const;  // quoted, for messages
  // The same for one token whichever slot it is in, and for no other.
  [[nodiscard]] std::string identity() const;
};

// Held around every call into a module, to keep a restart away. It does not nest.
using ModuleUse = std::shared_lock<std::shared_timed_mutex>;
[[nodiscard]] ModuleUse use_module(CK_FUNCTION_LIST* module);

// Initialises the module first where it needs that: at first use, in a forked child, and after it
// was finalised. Throws in a child that would share its parent's connection to the device.
std::vector<Slot> list_slots(CK_FUNCTION_LIST* module);

// Changes in a forked child, and whenever the module is initialised again. A handle from another
// epoch means nothing, or something else.
struct Epoch {
  std::uint64_t fork = 0;
  std::uint64_t starts = 0;
  bool operator==(const Epoch&) const = default;
};
Epoch current_epoch(CK_FUNCTION_LIST* module);

CK_RV open_session(const Slot& slot, CK_SESSION_HANDLE& handle);
void close_session(CK_FUNCTION_LIST* module, CK_SESSION_HANDLE handle);
// For a handle that the module no longer knows.
void forget_session(CK_FUNCTION_LIST* module, CK_SESSION_HANDLE handle);

// Some modules connect to their device only as they are initialised. This finalises one that
// failed in the epoch `failed`, provided that Writgate initialised it and holds all its sessions.
// True if that epoch is over. The caller must not hold a ModuleUse.
bool restart_module(CK_FUNCTION_LIST* module, Epoch failed);

// The path of the module's shared library.
std::string module_file(CK_FUNCTION_LIST* module);

// True once exit() may have run the modules' own destructors.
[[nodiscard]] bool modules_are_gone();

}  // namespace wg::pkcs11
