#include "pkcs11/module.hpp"

#include <openssl/crypto.h>
#include <p11-kit/p11-kit.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <mutex>

#include "base/text.hpp"

namespace wg::pkcs11 {
namespace {

using Modules = std::vector<CK_FUNCTION_LIST*>;

struct Loaded {
  std::mutex mutex;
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

// Takes a string that p11-kit allocated.
std::optional<std::string> take_string(char* text) {
  const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
  return text != nullptr ? std::optional<std::string>(text) : std::nullopt;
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

}  // namespace

Slot find_slot(const Uri& uri) {
  std::vector<Slot> matching;
  std::string labels;
  std::string trouble;
  const Modules modules = load_modules(uri);
  for (CK_FUNCTION_LIST* module : modules) {
    try {
      const ModuleUse use = use_module(module);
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

}  // namespace wg::pkcs11
