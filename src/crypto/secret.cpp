#include "crypto/secret.hpp"

#include <endian.h>
#include <sodium.h>

#include <cstdint>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "crypto/guarded.hpp"

namespace wg::crypto {
namespace {

constexpr std::size_t kKeySize = crypto_kdf_KEYBYTES;
constexpr std::size_t kNonceSize = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
constexpr std::size_t kSealOverhead = kNonceSize + crypto_aead_xchacha20poly1305_ietf_ABYTES;

}  // namespace

// One key for each use, derived from the secret.
struct Secret::Keys {
  explicit Keys(std::string_view secret) {
    crypto_kdf_derive_from_key(tagging.data(), kKeySize, 1, "writgate", unsigned_data(secret));
    crypto_kdf_derive_from_key(sealing.data(), kKeySize, 2, "writgate", unsigned_data(secret));
  }
  GuardedBytes tagging{kKeySize};
  GuardedBytes sealing{kKeySize};
};

Secret::Secret(std::shared_ptr<const Keys> keys) : keys_(std::move(keys)) {}

Secret Secret::generate() {
  return Secret(std::make_shared<Keys>(WipedText(random_bytes(kKeySize)).view()));
}

Secret Secret::create_file(const std::string& path) {
  const WipedText secret(random_bytes(kKeySize));
  wg::create_file(path, WipedText(to_hex(secret.view())).view());
  return Secret(std::make_shared<Keys>(secret.view()));
}

Secret Secret::open_file(const std::string& path) {
  const WipedText file(read_file(path, 4096));
  const WipedText secret(from_hex(trim_saved_text(file.view())).value_or(""));
  if (secret.view().size() != kKeySize) {
    fail(Fault::key, "{} is not a gate's secret, which is 64 hexadecimal digits", inert(path));
  }
  return Secret(std::make_shared<Keys>(secret.view()));
}

Tag Secret::tag(std::initializer_list<std::string_view> parts) const {
  Tag result;
  crypto_generichash_state state;
  crypto_generichash_init(&state, keys_->tagging.data(), kKeySize, result.bytes.size());
  for (const std::string_view part : parts) {
    const std::uint64_t size = htole64(part.size());
    crypto_generichash_update(&state, reinterpret_cast<const unsigned char*>(&size), sizeof size);
    crypto_generichash_update(&state, unsigned_data(part), part.size());
  }
  crypto_generichash_final(&state, result.bytes.data(), result.bytes.size());
  return result;
}

std::string Secret::seal(std::string_view plain, std::string_view context) const {
  std::string sealed(plain.size() + kSealOverhead, '\0');
  unsigned char* nonce = unsigned_buffer(sealed);
  randombytes_buf(nonce, kNonceSize);
  crypto_aead_xchacha20poly1305_ietf_encrypt(nonce + kNonceSize, nullptr, unsigned_data(plain),
                                             plain.size(), unsigned_data(context), context.size(),
                                             nullptr, nonce, keys_->sealing.data());
  return sealed;
}

std::optional<std::string> Secret::open(std::string_view sealed, std::string_view context) const {
  if (sealed.size() < kSealOverhead) return std::nullopt;
  std::string plain(sealed.size() - kSealOverhead, '\0');
  const unsigned char* nonce = unsigned_data(sealed);
  if (crypto_aead_xchacha20poly1305_ietf_decrypt(
          unsigned_buffer(plain), nullptr, nullptr, nonce + kNonceSize, sealed.size() - kNonceSize,
          unsigned_data(context), context.size(), nonce, keys_->sealing.data()) != 0) {
    return std::nullopt;
  }
  return plain;
}

}  // namespace wg::crypto
