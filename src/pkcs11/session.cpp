#include "pkcs11/session.hpp"

#include "base/bytes.hpp"

namespace wg::pkcs11 {
namespace {

// Borrows `attributes`.
std::vector<CK_ATTRIBUTE> template_of(Attributes& attributes) {
  std::vector<CK_ATTRIBUTE> list;
  for (Attribute& each : attributes)
    list.push_back({each.type, each.value.data(), each.value.size()});
  return list;
}

}  // namespace

Attribute number_attribute(CK_ATTRIBUTE_TYPE type, CK_ULONG value) {
  return {type, std::string(reinterpret_cast<const char*>(&value), sizeof value)};
}

Attribute flag_attribute(CK_ATTRIBUTE_TYPE type, bool value) {
  return {type, std::string(1, value ? CK_TRUE : CK_FALSE)};
}

std::vector<CK_OBJECT_HANDLE> Session::find(CK_OBJECT_CLASS kind, Attributes wanted) const {
  wanted.push_back(number_attribute(CKA_CLASS, kind));
  auto list = template_of(wanted);
  check(module->C_FindObjectsInit(handle, list.data(), list.size()), "search for the key");
  std::vector<CK_OBJECT_HANDLE> found;
  CK_RV code = CKR_OK;
  // A module may give fewer than it is asked for, even when it has more.
  while (found.size() < 2) {
    CK_OBJECT_HANDLE object = CK_INVALID_HANDLE;
    CK_ULONG count = 0;
    code = module->C_FindObjects(handle, &object, 1, &count);
    if (code != CKR_OK || count == 0) break;
    found.push_back(object);
  }
  const CK_RV last = module->C_FindObjectsFinal(handle);
  check(code != CKR_OK ? code : last, "search for the key");
  return found;
}

std::string Session::read(CK_OBJECT_HANDLE object, CK_ATTRIBUTE_TYPE type) const {
  CK_ATTRIBUTE attribute{type, nullptr, 0};
  const CK_RV code = module->C_GetAttributeValue(handle, object, &attribute, 1);
  if (code == CKR_ATTRIBUTE_TYPE_INVALID || code == CKR_ATTRIBUTE_SENSITIVE) return "";
  check(code, "describe the key");
  if (attribute.ulValueLen == CK_UNAVAILABLE_INFORMATION) return "";
  std::string value(attribute.ulValueLen, '\0');
  attribute.pValue = value.data();
  check(module->C_GetAttributeValue(handle, object, &attribute, 1), "describe the key");
  value.resize(attribute.ulValueLen);
  return value;
}

bool Session::read_flag(CK_OBJECT_HANDLE object, CK_ATTRIBUTE_TYPE type) const {
  return read(object, type).find_first_not_of('\0') != std::string::npos;
}

std::string Session::sign(CK_OBJECT_HANDLE key, CK_MECHANISM_TYPE mechanism, std::string_view input,
                          const std::function<void()>& authenticate) const {
  CK_MECHANISM how{mechanism, nullptr, 0};
  check(module->C_SignInit(handle, &how, key),
        mechanism == CKM_EDDSA ? "sign with Ed25519" : "sign with ECDSA");
  if (authenticate) authenticate();
  // Room for any key's signature, since a buffer that is too small leaves the operation open.
  std::string signature(1024, '\0');
  CK_ULONG size = signature.size();
  std::string bytes(input);
  const CK_RV code = module->C_Sign(handle, unsigned_buffer(bytes), bytes.size(),
                                    unsigned_buffer(signature), &size);
  if (mechanism == CKM_EDDSA && (code == CKR_DATA_LEN_RANGE || code == CKR_ARGUMENTS_BAD)) {
    check(code, fmt::format("sign {} bytes with Ed25519, which sends it the whole message "
                            "(an ES256 key has no such limit)",
                            input.size()));
  }
  check(code, "sign");
  signature.resize(size);
  return signature;
}

CK_OBJECT_HANDLE Session::generate(CK_MECHANISM_TYPE mechanism, Attributes public_half,
                                   Attributes private_half) const {
  CK_MECHANISM how{mechanism, nullptr, 0};
  auto public_list = template_of(public_half);
  auto private_list = template_of(private_half);
  CK_OBJECT_HANDLE public_key = CK_INVALID_HANDLE;
  CK_OBJECT_HANDLE private_key = CK_INVALID_HANDLE;
  check(module->C_GenerateKeyPair(handle, &how, public_list.data(), public_list.size(),
                                  private_list.data(), private_list.size(), &public_key,
                                  &private_key),
        mechanism == CKM_EC_KEY_PAIR_GEN ? "generate a P-256 key"
                                         : "generate an Ed25519 key (many have only ES256)");
  return private_key;
}

}  // namespace wg::pkcs11
