#include "capi/boundary.hpp"

#include <new>
#include <system_error>

#include "base/text.hpp"
#include "crypto/hash.hpp"
#include "gate/folder.hpp"
#include "json/parse.hpp"

struct writgate_error {
  std::string message;
};

namespace wg::capi {
namespace {

constexpr std::size_t kMaxJsonInput = std::size_t{8} << 20;
constexpr std::size_t kMaxPath = 8192;  // a URL or a PKCS#11 URI may pass PATH_MAX

static_assert(static_cast<int>(Fault::invalid) == WRITGATE_INVALID &&
              static_cast<int>(Fault::policy) == WRITGATE_POLICY &&
              static_cast<int>(Fault::not_found) == WRITGATE_NOT_FOUND &&
              static_cast<int>(Fault::refused) == WRITGATE_REFUSED &&
              static_cast<int>(Fault::key) == WRITGATE_KEY &&
              static_cast<int>(Fault::store) == WRITGATE_STORE &&
              static_cast<int>(Fault::sandbox) == WRITGATE_SANDBOX &&
              static_cast<int>(Fault::memory) == WRITGATE_MEMORY &&
              static_cast<int>(Fault::internal) == WRITGATE_INTERNAL);

// Stands in when no error can be allocated, and is never freed. Its text fits without allocating.
writgate_error out_of_memory{"out of memory"};

writgate_status report(writgate_error** error, writgate_status status,
                       const char* message) noexcept {
  if (error == nullptr) return status;
  try {
    *error = new writgate_error{message};
  } catch (const std::bad_alloc&) {
    *error = &out_of_memory;
  }
  return status;
}

}  // namespace

writgate_status report_exception(writgate_error** error) noexcept {
  try {
    throw;
  } catch (const Error& known) {
    return report(error, static_cast<writgate_status>(known.fault()), known.what());
  } catch (const std::bad_alloc&) {
    return report(error, WRITGATE_MEMORY, out_of_memory.message.c_str());
  } catch (const std::system_error& system) {
    return report(error, WRITGATE_STORE, system.what());
  } catch (const std::exception& unexpected) {
    return report(error, WRITGATE_INTERNAL, unexpected.what());
  } catch (...) {
    return report(error, WRITGATE_INTERNAL, "an unknown exception");
  }
}

std::string_view bytes_in(const char* data, size_t size, std::string_view what) {
  return size == 0 ? "" : std::string_view(&required(data, what), size);
}

std::string_view text_in(const char* data, size_t size, std::string_view what) {
  const std::string_view text = bytes_in(data, size, what);
  if (size > kMaxJsonInput) fail(Fault::invalid, "{} is over the limit of 8 MiB", what);
  if (!is_utf8(text)) fail(Fault::invalid, "{} is not valid UTF-8", what);
  return text;
}

std::string path_in(const char* data, size_t size, std::string_view what) {
  if (size > kMaxPath) fail(Fault::invalid, "{} is over the limit of {} bytes", what, kMaxPath);
  std::string path(bytes_in(data, size, what));
  if (path.find('\0') != std::string::npos) fail(Fault::invalid, "{} holds a NUL byte", what);
  return path;
}

json::Value facts_in(const char* data, size_t size, std::vector<json::Repair>& repairs) {
  if (size > kMaxJsonInput) fail(Fault::invalid, "the facts document is over the limit of 8 MiB");
  const std::string_view text = trim_saved_text(bytes_in(data, size, "the facts document"));
  if (text.empty()) return nullptr;
  return json::parse_lenient(text, "the facts document", {.max_depth = records::kMaxInputDepth},
                             &repairs);
}

json::Value result_in(const char* data, size_t size) {
  const std::string_view bytes = bytes_in(data, size, "the result");
  if (size > kMaxJsonInput) {
    return json::Object{{"omitted", "The result is over 8 MiB."},
                        {"sha256", to_hex(crypto::sha256(bytes).view())},
                        {"size", size}};
  }
  const std::string_view text = trim_saved_text(bytes);
  if (text.empty()) return nullptr;
  try {
    return json::parse_lenient(text, "the result", {.max_depth = records::kMaxInputDepth});
  } catch (const Error& error) {
    if (error.fault() != Fault::invalid) throw;
    return json::repair_utf8(text);
  }
}

json::Value json_in(const char* data, size_t size, std::string_view what, json::Value otherwise) {
  if (size > kMaxJsonInput) fail(Fault::invalid, "{} is over the limit of 8 MiB", what);
  const std::string_view text = trim_saved_text(bytes_in(data, size, what));
  if (text.empty()) return otherwise;
  return json::parse(text, what, {.max_depth = records::kMaxInputDepth});
}

std::string operator_in(const json::Fields& options) {
  if (options.find("by") == nullptr) return gate::current_operator();
  const std::string& by = options.string("by");
  if (by.empty() || by.size() > 256) options.refuse("by", "must be 1 to 256 bytes");
  return by;
}

admin::Activation activation_in(const json::Fields& options) {
  return {operator_in(options), options.flag("reset_counts"), options.flag("rename_resources"),
          options.flag("dry_run")};
}

crypto::PublicKey public_key_in(const json::Fields& options, std::string_view name) {
  const json::Value* key = options.find(name);
  return key != nullptr && key->is_object() ? crypto::PublicKey::from_jwk(*key)
                                            : crypto::PublicKey::from_text(options.string(name));
}

std::shared_ptr<const policy::Policy> policy_in(const char* text, size_t size,
                                                const json::Fields& options) {
  return policy::load(bytes_in(text, size, "the policy"), options.string_or("file", "policy"));
}

std::function<void(std::uint64_t, std::uint64_t)> progress_in(writgate_progress progress,
                                                              void* context) {
  if (progress == nullptr) return {};
  return [=](std::uint64_t done, std::uint64_t total) {
    if (progress(context, done, total) != 0) fail(Fault::refused, "the caller stopped the call");
  };
}

writgate_status give(writgate_doc*& slot, json::Value value) {
  const json::Value* ok = value.find("ok");
  const bool no = ok != nullptr && *ok == json::Value(false);
  slot = new writgate_doc{std::move(value)};
  return no ? WRITGATE_NO : WRITGATE_OK;
}

writgate_status gate_call(writgate_gate* gate, const char* options, size_t options_size,
                          writgate_doc** answer, writgate_error** error,
                          std::initializer_list<std::string_view> known, GateWork work) noexcept {
  return guarded(error, [&] {
    auto& slot = output(answer);
    const json::Value parsed = json_in(options, options_size, "the options");
    return give(slot, work(gate_in(gate), json::Fields(parsed, "the options", known)));
  });
}

}  // namespace wg::capi

const char* writgate_version(void) { return WRITGATE_VERSION; }

const char* writgate_error_message(const writgate_error* error) {
  return error != nullptr ? error->message.c_str() : "";
}

void writgate_error_free(writgate_error* error) {
  if (error != &wg::capi::out_of_memory) delete error;
}
