// The TPM's libraries are reached through the module that links them, so Writgate needs none.
#include "pkcs11/tpm.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "base/fork.hpp"
#include "pkcs11/lifecycle.hpp"

namespace wg::pkcs11 {
namespace {

// From tss2_esys.h and part 2 of the TPM 2.0 library specification.
constexpr std::uint32_t kNoSession = 0xfff;        // ESYS_TR_NONE
constexpr std::uint32_t kTpmProperties = 6;        // TPM_CAP_TPM_PROPERTIES
constexpr std::uint32_t kLockoutCounter = 0x20e;   // TPM_PT_LOCKOUT_COUNTER
constexpr std::uint32_t kMaxAuthFailures = 0x20f;  // TPM_PT_MAX_AUTH_FAIL

// The start of a TPMS_CAPABILITY_DATA that holds properties.
struct TpmProperties {
  struct Property {
    std::uint32_t name;
    std::uint32_t value;
  };
  std::uint32_t capability;
  std::uint32_t count;
  std::array<Property, 2> list;
};

// A function of the module or of a library that it links, or null. Modules are never unloaded.
template <typename Function>
Function* linked_function(CK_FUNCTION_LIST* module, const char* name) {
  void* library = dlopen(module_file(module).c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  void* found = dlsym(library, name);
  dlclose(library);
  return reinterpret_cast<Function*>(found);
}

// The fork generation of the oldest ancestor that had the module loaded as it forked.
std::optional<std::uint64_t> tpm_loaded_in;

void note_tpm_module() {
  const auto is_module = [](dl_phdr_info* library, std::size_t /*size*/, void* /*data*/) {
    return std::string_view(library->dlpi_name).find("tpm2_pkcs11") != std::string_view::npos ? 1
                                                                                              : 0;
  };
  if (!tpm_loaded_in && dl_iterate_phdr(is_module, nullptr) != 0) tpm_loaded_in = fork_generation();
}

const BeforeFork tpm_watch(note_tpm_module);

}  // namespace

bool is_tpm(CK_FUNCTION_LIST* module) {
  return linked_function<void()>(module, "Esys_GetCapability") != nullptr;
}

bool tpm_module_is_inherited() { return tpm_loaded_in && *tpm_loaded_in != fork_generation(); }

std::optional<TpmLockout> read_tpm_lockout(CK_FUNCTION_LIST* module) {
  using Word = std::uint32_t;
  auto* connect = linked_function<Word(const char*, void**)>(module, "Tss2_TctiLdr_Initialize");
  auto* disconnect = linked_function<void(void**)>(module, "Tss2_TctiLdr_Finalize");
  auto* start = linked_function<Word(void**, void*, void*)>(module, "Esys_Initialize");
  auto* finish = linked_function<void(void**)>(module, "Esys_Finalize");
  auto* ask = linked_function<Word(void*, Word, Word, Word, Word, Word, Word, std::uint8_t*,
                                   TpmProperties**)>(module, "Esys_GetCapability");
  if (!connect || !disconnect || !start || !finish || !ask) return std::nullopt;

  void* connection = nullptr;
  if (connect(std::getenv("TPM2_PKCS11_TCTI"), &connection) != 0) return std::nullopt;
  void* context = nullptr;
  TpmProperties* answer = nullptr;
  if (start(&context, connection, nullptr) == 0) {
    std::uint8_t more = 0;
    ask(context, kNoSession, kNoSession, kNoSession, kTpmProperties, kLockoutCounter, 2, &more,
        &answer);
    finish(&context);
  }
  disconnect(&connection);
  const std::unique_ptr<TpmProperties, void (*)(void*)> owner(answer, std::free);
  if (answer == nullptr || answer->count < 2 || answer->list[0].name != kLockoutCounter ||
      answer->list[1].name != kMaxAuthFailures) {
    return std::nullopt;
  }
  return TpmLockout{answer->list[0].value, answer->list[1].value};
}

}  // namespace wg::pkcs11
