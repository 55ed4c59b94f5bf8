#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "log/checkpoint.hpp"

namespace wg::log {

// C2SP tlog-proof: shows, offline, that one record is in a log.
struct Proof {
  std::uint64_t index = 0;
  std::vector<Digest> hashes;        // from inclusion_proof
  std::string checkpoint;            // the signed note
  std::optional<std::string> extra;  // any bytes; nothing authenticates them

  static Proof parse(std::string_view text);  // throws Fault::invalid
  [[nodiscard]] std::string to_string() const;

  // Throws Fault::invalid unless `key` signed the checkpoint, and its tree has `leaf` at `index`.
  Checkpoint verify(const Digest& leaf, const VerifierKey& key) const;
};

}  // namespace wg::log
