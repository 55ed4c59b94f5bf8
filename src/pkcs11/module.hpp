#pragma once

#include <p11-kit/pkcs11.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "pkcs11/uri.hpp"

// Loads PKCS#11 modules and finds their tokens. The host may use the same modules, so none is
// ever finalised or unloaded. Callers hold a ForkGuard.
namespace wg::pkcs11 {

// A module's refusal, as a Fault::key.
class Failure : public Error {
 public:
  Failure(CK_RV code, const std::string& message) : Error(Fault::key, message), code_(code) {}
  [[nodiscard]] CK_RV code() const { return code_; }

 private:
  CK_RV code_;
};

// "the HSM could not ACTION: cause".
std::string explain(CK_RV code, std::string_view action);
// Throws a Failure unless `code` is CKR_OK.
void check(CK_RV code, std::string_view action);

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

// Initialises the module first where it needs that: at first use, in a forked child, and after
// the host has finalised it.
std::vector<Slot> list_slots(CK_FUNCTION_LIST* module);

// Changes in a forked child, and whenever the module is initialised again. A handle from another
// epoch means nothing, or something else.
struct Epoch {
  std::uint64_t fork = 0;
  std::uint64_t starts = 0;
  bool operator==(const Epoch&) const = default;
};
Epoch current_epoch(CK_FUNCTION_LIST* module);

// Throws unless exactly one token matches, so that a PIN never goes to the wrong one.
Slot find_slot(const Uri& uri);

// True once exit() may have run the modules' own destructors.
[[nodiscard]] bool modules_are_gone();

}  // namespace wg::pkcs11
