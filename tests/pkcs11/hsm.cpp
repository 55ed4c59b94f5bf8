#include "hsm.hpp"

#include <dlfcn.h>
#include <sys/stat.h>

#include <cstdlib>
#include <memory>

#include "base/bytes.hpp"
#include "pkcs11/module.hpp"

extern "C" void p11_kit_override_system_files(const char* system_conf, const char* user_conf,
                                              const char* package_modules,
                                              const char* system_modules, const char* user_modules);

// SoftHSM 2.6 leaks an OpenSSL string at each use of an Ed25519 key. The crypto suite checks
// Writgate's own OpenSSL calls for leaks.
extern "C" [[gnu::visibility("default")]] const char* __lsan_default_suppressions() {
  return "leak:CRYPTO_zalloc\n";
}

namespace wg::testing {
namespace {

void set_up_softhsm(const TemporaryFolder& folder) {
  static const std::string modules = folder / "modules";
  static const std::string absent = folder / "absent";
  for (const std::string& path : {modules, folder / "tokens"})
    REQUIRE(mkdir(path.c_str(), 0700) == 0);
  create_file(modules + "/soft.module", "module: " SOFTHSM "\n");
  p11_kit_override_system_files(absent.c_str(), absent.c_str(), modules.c_str(), absent.c_str(),
                                absent.c_str());
  create_file(folder / "softhsm2.conf", "directories.tokendir = " + folder / "tokens" + "\n");
  setenv("SOFTHSM2_CONF", (folder / "softhsm2.conf").c_str(), 1);
  for (const char* label : {"main", "spare"}) {
    const std::string command = fmt::format(
        "softhsm2-util --init-token --free --label {} --so-pin 12345678 --pin {} >/dev/null", label,
        kTestPin);
    REQUIRE(std::system(command.c_str()) == 0);
  }
}

std::string uri_through(std::string_view module, std::string_view object, std::string_view pin) {
  hsm_folder();
  return fmt::format("pkcs11:token=main;object={}?module-path={}{}{}", object, module,
                     pin.empty() ? "" : "&pin-value=", pin);
}

}  // namespace

const TemporaryFolder& hsm_folder() {
  static const TemporaryFolder folder;
  [[maybe_unused]] static const bool ready = (set_up_softhsm(folder), true);
  return folder;
}

std::string soft_uri(std::string_view object, std::string_view pin) {
  return uri_through(SOFTHSM, object, pin);
}

std::string faulty_uri(std::string_view object, std::string_view pin) {
  return uri_through(FAULTY_HSM, object, pin);
}

Faults& fresh_faults() {
  void* entry = dlsym(dlopen(FAULTY_HSM, RTLD_NOW), "faulty_hsm_faults");
  REQUIRE(entry != nullptr);
  return *std::construct_at(reinterpret_cast<Faults* (*)()>(entry)());
}

bool signs(const crypto::Signer& key, std::string_view message) {
  return key.public_key().verify(message, key.sign(message));
}

std::string open_error(const std::string& location) {
  return error_of([&] { pkcs11::open_key(location); });
}

HostSession::HostSession() {
  const pkcs11::Slot found = pkcs11::find_slot(pkcs11::Uri(soft_uri("any")));
  module = found.module;
  slot = found.id;
  REQUIRE(module->C_OpenSession(slot, CKF_SERIAL_SESSION | CKF_RW_SESSION, nullptr, nullptr,
                                &handle) == CKR_OK);
  std::string pin = kTestPin;
  module->C_Login(handle, CKU_USER, unsigned_buffer(pin), pin.size());
}

HostSession::~HostSession() { module->C_CloseSession(handle); }

CK_OBJECT_HANDLE HostSession::object(CK_OBJECT_CLASS kind, const std::string& label) const {
  return find(kind, {{CKA_LABEL, label}}).at(0);
}

}  // namespace wg::testing
