#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "crypto/signer.hpp"

// C2SP tlog-checkpoint, in a C2SP signed-note.
namespace wg::log {

struct Checkpoint {
  std::string origin;
  std::uint64_t size = 0;
  Digest root;
};

// A note's verifier key. Its name is the log's origin.
struct VerifierKey {
  std::string name;
  crypto::PublicKey key;

  static VerifierKey parse(std::string_view text);  // throws Fault::invalid
  [[nodiscard]] std::string to_string() const;
};

// Whether a note's key can have this name: printable text, without spaces or "+".
[[nodiscard]] bool is_origin(std::string_view name);

// Throws Fault::invalid unless `is_origin(checkpoint.origin)`.
std::string sign_checkpoint(const Checkpoint& checkpoint, const crypto::Signer& signer);
// Throws Fault::invalid unless the note is well formed, for `key`'s origin and signed by `key`.
// Other signatures, such as witnesses', are ignored.
Checkpoint open_checkpoint(std::string_view note, const VerifierKey& key);

}  // namespace wg::log
