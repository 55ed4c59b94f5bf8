#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.hpp"

namespace wg::crypto {

// A gate's symmetric secret, held in guarded memory. Safe in any thread.
class Secret {
 public:
  static Secret generate();                            // lives only in this process
  static Secret create_file(const std::string& path);  // mode 0600; never overwrites
  static Secret open_file(const std::string& path);

  // Keyed BLAKE2b. Parts are length-prefixed, so no two lists of them collide.
  [[nodiscard]] Tag tag(std::initializer_list<std::string_view> parts) const;

  // XChaCha20-Poly1305 with a random nonce. `context` is authenticated and not stored.
  [[nodiscard]] std::string seal(std::string_view plain, std::string_view context) const;
  [[nodiscard]] std::optional<std::string> open(std::string_view sealed,
                                                std::string_view context) const;

 private:
  struct Keys;
  explicit Secret(std::shared_ptr<const Keys> keys);
  std::shared_ptr<const Keys> keys_;
};

}  // namespace wg::crypto
