#include "fuzz/targets.hpp"
#include "log/proof.hpp"

namespace wg::fuzz {
namespace {

void check_signed_text(std::string_view text, const crypto::Signer& signer,
                       const log::VerifierKey& key) {
  const std::string id = *from_hex(key.to_string().substr(key.name.size() + 1, 8));
  const std::string note =
      fmt::format("{}\n\xe2\x80\x94 {} {}\n", text, key.name, to_base64(id + signer.sign(text)));
  log::Checkpoint read;
  if (!accepts([&] { read = log::open_checkpoint(note, key); })) return;
  const std::string lines =
      fmt::format("{}\n{}\n{}\n", read.origin, read.size, to_base64(read.root.view()));
  promise(text.starts_with(lines), "a checkpoint has one spelling");
}

}  // namespace

// The input is tried as a note, a checkpoint's text with a good signature, a key and a proof.
void checkpoint_target(std::string_view input) {
  static const auto signer = crypto::generate_memory_key(crypto::Algorithm::ed25519);
  static const log::VerifierKey key{"log", signer->public_key()};
  promise(!accepts([&] { log::open_checkpoint(input, key); }), "nobody else can sign a note");
  check_signed_text(input, *signer, key);

  const auto parts = split_line(input);
  if (std::optional<log::VerifierKey> other;
      accepts([&] { other = log::VerifierKey::parse(parts.first); })) {
    promise(log::VerifierKey::parse(other->to_string()).key.kid() == other->key.kid(),
            "a verifier key reads back");
    accepts([&] { log::open_checkpoint(parts.second, *other); });
  }

  log::Proof proof;
  if (!accepts([&] { proof = log::Proof::parse(input); })) return;
  const log::Proof again = log::Proof::parse(proof.to_string());
  promise(again.index == proof.index && again.hashes == proof.hashes, "a proof reads back");
  proof.checkpoint = log::sign_checkpoint({key.name, proof.index + input.size() % 9, {}}, *signer);
  promise(!accepts([&] { proof.verify({{1}}, key); }), "no proof leads to a root of zeros");
}

}  // namespace wg::fuzz
