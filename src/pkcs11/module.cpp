#include "pkcs11/module.hpp"

#include <openssl/crypto.h>
#include <p11-kit/p11-kit.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>

#include "base/fork.hpp"
#include "base/text.hpp"

namespace wg::pkcs11 {
namespace {

using Modules = std::vector<CK_FUNCTION_LIST*>;

struct Loaded {
  std::mutex mutex;
  std::map<CK_FUNCTION_LIST*, Epoch> initialised;
  std::map<std::string, CK_FUNCTION_LIST*> by_path;
  CK_FUNCTION_LIST** registered = nullptr;  // ends with null
};

Loaded& loaded() {
  // SoftHSM calls OpenSSL as it is destroyed at exit, so OpenSSL must have started before it.
  [[maybe_unused]] static const int started =
      OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CONFIG, nullptr);
  static auto* state = new Loaded;
  return *state;
}

std::atomic<bool> exiting = false;

// Takes a string that p11-kit allocated.
std::optional<std::string> take_string(char* text) {
  const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
  return text != nullptr ? std::optional<std::string>(text) : std::nullopt;
}

template <typename Field>
std::string_view unpadded(const Field& field) {
  return {reinterpret_cast<const char*>(field), p11_kit_space_strlen(field, sizeof field)};
}

CK_FUNCTION_LIST* load_path(const std::string& path) {
  CK_FUNCTION_LIST*& module = loaded().by_path[path];
  if (module == nullptr) module = p11_kit_module_load(path.c_str(), P11_KIT_MODULE_UNMANAGED);
  if (module != nullptr) return module;
  // p11-kit's message shows the path, which is safe once it is known to be a file's.
  const char* cause = p11_kit_message();
  fail(Fault::key, "cannot load the PKCS#11 module that module-path names: {}",
       access(path.c_str(), F_OK) == 0 && path.starts_with('/') && cause != nullptr
           ? inert(cause)
           : "there is no such file; give its absolute path");
}

Modules load_modules(const Uri& uri) {
  const std::lock_guard lock(loaded().mutex);
  if (uri.module_path() != nullptr) return {load_path(uri.module_path())};
  CK_FUNCTION_LIST**& registered = loaded().registered;
  if (registered == nullptr) registered = p11_kit_modules_load(nullptr, P11_KIT_MODULE_UNMANAGED);
  Modules modules;
  std::string names;
  for (auto* each = registered; each != nullptr && *each != nullptr; ++each) {
    const std::string name = take_string(p11_kit_module_get_name(*each)).value_or("");
    if (uri.module_name() == nullptr || name == uri.module_name()) modules.push_back(*each);
    names += " " + quote(name);
  }
  if (modules.empty()) {
    fail(Fault::key, "p11-kit has no such PKCS#11 module (it has{}); give module-path in the URI",
         names.empty() ? " none" : names);
  }
  return modules;
}

// Needs the mutex held.
void initialise(CK_FUNCTION_LIST* module) {
  Epoch& epoch = loaded().initialised[module];
  CK_INFO info{};
  if (epoch.starts > 0 && epoch.fork == fork_generation() &&
      module->C_GetInfo(&info) != CKR_CRYPTOKI_NOT_INITIALIZED) {
    return;
  }
  CK_C_INITIALIZE_ARGS arguments{};
  arguments.flags = CKF_OS_LOCKING_OK;
  if (const CK_RV code = module->C_Initialize(&arguments);
      code != CKR_CRYPTOKI_ALREADY_INITIALIZED) {
    check(code, "start (is its module configured, and may this user read that?)");
  }
  epoch = {fork_generation(), epoch.starts + 1};
  // Exit handlers run last first, so this one runs before the module's own.
  if (epoch.starts == 1) std::atexit([] { exiting = true; });
}

}  // namespace

std::string explain(CK_RV code, std::string_view action) {
  return fmt::format("the HSM could not {}: {} (PKCS#11 error {:#x})", action,
                     p11_kit_strerror(code), code);
}

void check(CK_RV code, std::string_view action) {
  if (code != CKR_OK) throw Failure(code, explain(code, action));
}

std::string Slot::label() const { return quote(unpadded(token.label)); }

std::string Slot::identity() const {
  const std::string_view serial = unpadded(token.serialNumber);
  // Without a serial number, only its slot tells a token from its twin.
  const bool has_serial = serial.find_first_not_of('0') != std::string_view::npos;
  return fmt::format("{} {} {} {}", static_cast<void*>(module), label(), serial,
                     has_serial ? 0 : id);
}

std::vector<Slot> list_slots(CK_FUNCTION_LIST* module) {
  // Held throughout, because SoftHSM's calls for this are not safe in two threads.
  const std::lock_guard lock(loaded().mutex);
  initialise(module);
  CK_ULONG count = 0;
  check(module->C_GetSlotList(CK_TRUE, nullptr, &count), "list its tokens");
  std::vector<CK_SLOT_ID> ids(count);
  if (count > 0) check(module->C_GetSlotList(CK_TRUE, ids.data(), &count), "list its tokens");
  ids.resize(count);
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
  const std::lock_guard lock(loaded().mutex);
  return {fork_generation(), loaded().initialised[module].starts};
}

Slot find_slot(const Uri& uri) {
  std::vector<Slot> matching;
  std::string labels;
  std::string trouble;
  const Modules modules = load_modules(uri);
  for (CK_FUNCTION_LIST* module : modules) {
    try {
      const std::vector<Slot> slots = list_slots(module);
      CK_INFO info{};
      check(module->C_GetInfo(&info), "describe itself");
      for (const Slot& slot : slots) {
        if (uri.matches(info, slot.id, slot.info, slot.token)) matching.push_back(slot);
        labels += " " + slot.label();
      }
    } catch (const Failure& failure) {
      // A machine often has a module registered that nobody has set up.
      if (modules.size() == 1) throw;
      trouble = fmt::format("; in one module, {}", failure.what());
    }
  }
  if (matching.empty()) {
    fail(Fault::key, "no token matches the PKCS#11 URI (found{}){}",
         labels.empty() ? " none" : labels, trouble);
  }
  if (matching.size() > 1) {
    fail(Fault::key,
         "{} tokens match the PKCS#11 URI (found{}); add token= or serial=", matching.size(),
         labels);
  }
  return matching[0];
}

bool modules_are_gone() { return exiting; }

}  // namespace wg::pkcs11
