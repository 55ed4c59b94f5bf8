#include "pkcs11/uri.hpp"

#include <p11-kit/uri.h>

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace wg::pkcs11 {
namespace {

using Names = std::vector<std::string_view>;

bool has_name(const Names& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// p11-kit drops blank space, repeats and unknown query attributes without a word. Each could
// choose another key, or cost one of the token's few tries at the PIN.
void check_attributes(std::string_view text, char separator, const Names& known, Names& seen) {
  while (!text.empty()) {
    const std::string_view attribute = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(attribute.size() + 1, text.size()));
    const auto refuse = [&seen](std::string_view problem) {
      fail(Fault::invalid,
           "attribute {} of the PKCS#11 URI {} (the form is "
           "pkcs11:token=T;object=K?module-path=M&pin-source=F)",
           seen.size() + 1, problem);
    };
    const std::size_t equals = attribute.find('=');
    if (equals == std::string_view::npos) refuse("has no \"=\"");
    const std::string_view name = attribute.substr(0, equals);
    const std::string_view value = attribute.substr(equals + 1);
    if (std::any_of(attribute.begin(), attribute.end(), [](unsigned char c) { return c <= ' '; })) {
      refuse("holds blank space; write a space as %20");
    }
    if (!has_name(known, name)) refuse("is unknown or misplaced" + suggestion(name, known));
    if (has_name(seen, name)) refuse("repeats an earlier one");
    if (value.find_first_of(name == "pin-value" ? ";" : ";=") != std::string_view::npos) {
      refuse("runs into the next; within a value, write \";\" as %3B and \"=\" as %3D");
    }
    if (name != "id" && value.find("%00") != std::string_view::npos) refuse("holds a NUL");
    if (name == "type" && value != "private" && value != "public") refuse("is not a key's type");
    seen.push_back(name);
  }
}

void check_uri(std::string_view text) {
  const std::size_t mark = text.find('?');
  Names seen;
  // Older tools put the PIN's attributes in the path, and p11-kit reads them there.
  check_attributes(text.substr(0, mark), ';',
                   {"token", "manufacturer", "serial", "model", "object", "type", "id", "slot-id",
                    "slot-description", "slot-manufacturer", "library-description",
                    "library-manufacturer", "library-version", "pin-source", "pin-value"},
                   seen);
  if (mark != std::string_view::npos) {
    check_attributes(text.substr(mark + 1), '&',
                     {"module-name", "module-path", "pin-source", "pin-value"}, seen);
  }
  for (const Names& pair :
       {Names{"pin-source", "pin-value"}, Names{"module-name", "module-path"}}) {
    if (has_name(seen, pair[0]) && has_name(seen, pair[1])) {
      fail(Fault::invalid, "the PKCS#11 URI has both {} and {}; give one", pair[0], pair[1]);
    }
  }
}

// A path, or a "file:" URI.
std::string read_pin_file(std::string_view source) {
  for (const std::string_view scheme : {"file://", "file:"}) {
    if (source.starts_with(scheme)) source.remove_prefix(scheme.size());
  }
  try {
    return read_file(std::string(source), 4096);
  } catch (const Error& error) {
    fail(Fault::key, "the file that the PKCS#11 URI's pin-source names {}",
         error.fault() == Fault::not_found ? "does not exist"
         : error.fault() == Fault::invalid ? "is too large to be a PIN"
                                           : "cannot be read; check its permissions");
  }
}

}  // namespace

Uri::Uri(std::string_view text) : parsed_(p11_kit_uri_new(), p11_kit_uri_free) {
  if (!parsed_) throw std::bad_alloc();
  text = trim_saved_text(text);
  text.remove_prefix(text.find(':') + 1);
  check_uri(text);
  const crypto::WipedText whole(fmt::format("pkcs11:{}", text));
  const int result = p11_kit_uri_parse(whole.view().data(), P11_KIT_URI_FOR_ANY, parsed_.get());
  if (result != P11_KIT_URI_OK) {
    fail(Fault::invalid, "the PKCS#11 URI is malformed: {}", p11_kit_uri_message(result));
  }
  if (p11_kit_uri_any_unrecognized(parsed_.get()) != 0) {
    fail(Fault::invalid, "a value in the PKCS#11 URI is too long; a token's label has 32 bytes");
  }
}

const char* Uri::module_path() const { return p11_kit_uri_get_module_path(parsed_.get()); }
const char* Uri::module_name() const { return p11_kit_uri_get_module_name(parsed_.get()); }

std::optional<std::string> Uri::attribute(CK_ATTRIBUTE_TYPE type) const {
  const CK_ATTRIBUTE* found = p11_kit_uri_get_attribute(parsed_.get(), type);
  if (found == nullptr) return std::nullopt;
  return std::string(static_cast<const char*>(found->pValue), found->ulValueLen);
}

bool Uri::matches(const CK_INFO& module, CK_SLOT_ID id, const CK_SLOT_INFO& slot,
                  const CK_TOKEN_INFO& token) const {
  const CK_SLOT_ID wanted = p11_kit_uri_get_slot_id(parsed_.get());
  return (wanted == static_cast<CK_SLOT_ID>(-1) || wanted == id) &&
         p11_kit_uri_match_module_info(parsed_.get(), &module) != 0 &&
         p11_kit_uri_match_slot_info(parsed_.get(), &slot) != 0 &&
         p11_kit_uri_match_token_info(parsed_.get(), &token) != 0;
}

Pin Uri::read_pin() const {
  Pin pin;
  if (const char* value = p11_kit_uri_get_pin_value(parsed_.get())) {
    pin = std::make_unique<crypto::WipedText>(value);
  } else if (const char* source = p11_kit_uri_get_pin_source(parsed_.get())) {
    const crypto::WipedText file(read_pin_file(source));
    pin = std::make_unique<crypto::WipedText>(std::string(trim_saved_text(file.view())));
    if (pin->view().find_first_of(std::string_view("\n\0", 2)) != std::string_view::npos) {
      fail(Fault::key, "the file that pin-source names must hold one line of UTF-8 text");
    }
  }
  if (pin && pin->view().empty()) fail(Fault::key, "the PIN is empty; for none, leave it out");
  return pin;
}

}  // namespace wg::pkcs11
