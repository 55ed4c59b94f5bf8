// A host whose first act is to open a key, and which still holds it when exit handlers run.
#include "pkcs11/key_location.hpp"

namespace {
std::unique_ptr<wg::crypto::Signer> key;
}

int main(int count, char** arguments) {
  if (count != 2) return 2;
  key = wg::pkcs11::open_key(arguments[1]);
  return key->public_key().verify("text", key->sign("text")) ? 0 : 1;
}
