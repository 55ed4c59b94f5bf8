#include "log/checkpoint.hpp"

#include <utf8proc.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "crypto/der.hpp"
#include "crypto/hash.hpp"
#include "log/lines.hpp"

namespace wg::log {
namespace {

using namespace std::string_view_literals;
using crypto::Algorithm;

constexpr std::string_view kSignatureMark = "\xe2\x80\x94 ";  // an em dash
constexpr std::size_t kKeyIdSize = 4;
constexpr int kMaxSignatures = 100;

// The signature types. ECDSA's key is a DER SubjectPublicKeyInfo, which for P-256 starts so.
constexpr std::string_view kEd25519Prefix = "\x01";
constexpr std::string_view kEcdsaPrefix =
    "\x02"
    "\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01"
    "\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00"sv;

bool is_ecdsa(const crypto::PublicKey& key) { return key.algorithm() == Algorithm::es256; }

std::string typed_key(const crypto::PublicKey& key) {
  return std::string(is_ecdsa(key) ? kEcdsaPrefix : kEd25519Prefix) + key.raw();
}

// An ECDSA key's id covers neither its name nor its type.
std::string key_id(const VerifierKey& key) {
  const std::string typed = typed_key(key.key);
  const Digest hash =
      is_ecdsa(key.key) ? crypto::sha256(typed.substr(1)) : crypto::sha256({key.name, "\n", typed});
  return std::string(hash.view().substr(0, kKeyIdSize));
}

void require_origin(std::string_view name) {
  if (!is_origin(name)) {
    fail(Fault::invalid, "{} cannot name a log: it must be printable text without spaces or \"+\"",
         quote(name));
  }
}

void check_signatures(std::string_view text, std::string_view lines, const VerifierKey& key) {
  const std::string id = key_id(key);
  bool signed_by_key = false;
  for (int number = 1; !lines.empty(); ++number) {
    if (number > kMaxSignatures) {
      fail(Fault::invalid, "the checkpoint has over {} signatures", kMaxSignatures);
    }
    const std::string_view line = take_line(lines);
    const std::size_t space = line.find(' ', kSignatureMark.size());
    const std::string bytes = from_base64(line.substr(space + 1)).value_or("");
    if (!line.starts_with(kSignatureMark) || space == std::string_view::npos ||
        space == kSignatureMark.size() || bytes.size() <= kKeyIdSize) {
      fail(Fault::invalid, "the checkpoint's signature line {} is malformed", number);
    }
    const auto name = line.substr(kSignatureMark.size(), space - kSignatureMark.size());
    if (name != key.name || !bytes.starts_with(id)) continue;
    std::string signature = bytes.substr(kKeyIdSize);
    if (is_ecdsa(key.key)) signature = crypto::signature_from_der(signature).value_or("");
    if (!key.key.verify(text, signature)) {
      fail(Fault::invalid, "the checkpoint's signature is wrong, so it has been altered");
    }
    signed_by_key = true;
  }
  if (!signed_by_key) {
    fail(Fault::invalid, "the checkpoint is not signed by the key {}+{}", inert(key.name),
         to_hex(id));
  }
}

}  // namespace

bool is_origin(std::string_view name) {
  if (name.empty() || inert(name) != name) return false;
  while (!name.empty()) {
    utf8proc_int32_t code = 0;
    name.remove_prefix(
        utf8proc_iterate(unsigned_data(name), static_cast<utf8proc_ssize_t>(name.size()), &code));
    if (code == '+' || utf8proc_category(code) == UTF8PROC_CATEGORY_ZS) return false;
  }
  return true;
}

VerifierKey VerifierKey::parse(std::string_view text) {
  text = trim_saved_text(text);
  const std::size_t first = text.find('+');
  const std::size_t second = text.find('+', first + 1);
  const std::string typed = from_base64(text.substr(second + 1)).value_or("");
  const bool ecdsa = typed.starts_with(kEcdsaPrefix);
  if (second == std::string_view::npos || (!ecdsa && !typed.starts_with(kEd25519Prefix))) {
    fail(Fault::invalid, "expected a log's verifier key, NAME+ID+KEY, for Ed25519 or P-256");
  }
  VerifierKey key{
      std::string(text.substr(0, first)),
      crypto::PublicKey::from_raw(ecdsa ? Algorithm::es256 : Algorithm::ed25519,
                                  typed.substr((ecdsa ? kEcdsaPrefix : kEd25519Prefix).size()))};
  require_origin(key.name);
  if (from_hex(text.substr(first + 1, second - first - 1)) != key_id(key)) {
    fail(Fault::invalid, "the verifier key's id does not match its name and key");
  }
  return key;
}

std::string VerifierKey::to_string() const {
  return fmt::format("{}+{}+{}", name, to_hex(key_id(*this)), to_base64(typed_key(key)));
}

std::string sign_checkpoint(const Checkpoint& checkpoint, const crypto::Signer& signer) {
  require_origin(checkpoint.origin);
  const VerifierKey key{checkpoint.origin, signer.public_key()};
  const std::string text = fmt::format("{}\n{}\n{}\n", checkpoint.origin, checkpoint.size,
                                       to_base64(checkpoint.root.view()));
  std::string signature = signer.sign(text);
  if (is_ecdsa(key.key)) signature = crypto::signature_to_der(signature);
  return fmt::format("{}\n{}{} {}\n", text, kSignatureMark, key.name,
                     to_base64(key_id(key) + signature));
}

Checkpoint open_checkpoint(std::string_view note, const VerifierKey& key) {
  const std::string restored = restore_lines(note, "the checkpoint");
  if (restored.find(" \n") != std::string::npos) {
    fail(Fault::invalid, "a line of the checkpoint has gained a space at its end");
  }
  const std::size_t gap = restored.rfind("\n\n");
  if (gap == std::string::npos) {
    fail(Fault::invalid, "a checkpoint is its text, a blank line and its signatures");
  }
  std::string_view text = std::string_view(restored).substr(0, gap + 1);
  check_signatures(text, std::string_view(restored).substr(gap + 2), key);

  if (text.find("\n\n") != std::string_view::npos) {
    fail(Fault::invalid, "the checkpoint's text has a blank line");
  }
  Checkpoint checkpoint{std::string(take_line(text))};
  if (checkpoint.origin != key.name) {
    fail(Fault::invalid, "the checkpoint is of the log {}, not {}", quote(checkpoint.origin),
         quote(key.name));
  }
  checkpoint.size = parse_count(take_line(text), "the checkpoint's size");
  checkpoint.root = parse_hash(take_line(text), "the checkpoint's root");
  return checkpoint;
}

}  // namespace wg::log
