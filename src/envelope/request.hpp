#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "envelope/jws.hpp"
#include "envelope/writ.hpp"

namespace wg::envelope {

constexpr std::int64_t kMaxLifeSeconds = 300;

// In bytes of UTF-8.
constexpr std::size_t kMaxResourceSize = 2048;
constexpr std::size_t kMaxContextSize = 65536;  // its names and values together

// An agent's envelope whose claims are well formed. Not yet authentic.
class Request {
 public:
  // Step 1 of the order of checks. Throws Fault::invalid.
  static Request parse(std::string_view compact);

  Jws jws;
  std::string agent;                // iss
  std::optional<std::string> user;  // sub
  std::string audience;             // aud
  std::string id;                   // jti
  std::int64_t issued = 0;          // iat
  std::int64_t expires = 0;         // exp
  std::string policy_name;
  std::optional<std::int64_t> policy_version;
  std::string capability;
  std::string resource;
  std::shared_ptr<const Writ> writ;  // null for none

  // Whether it is signed by the key that its writ was handed to, in the agent's name.
  [[nodiscard]] bool is_helpers() const;
  // The registered key that it rests on: its signer's, or the one that first handed its writ on.
  [[nodiscard]] const std::string& agent_kid() const;
  // Whether that key signed it, itself or through the links of its writ.
  [[nodiscard]] bool signed_for(const crypto::PublicKey& agent_key) const;

  [[nodiscard]] const json::Value& args() const { return jws.payload().at("args"); }
  // The canonical form of iss, sub, aud, capability, resource and args.
  [[nodiscard]] std::string intent() const { return intent(capability, resource); }
  [[nodiscard]] std::string intent(std::string_view as_capability,
                                   std::string_view as_resource) const;
};

// Signs `claims`, after adding a random "jti", "iat" (now) and "exp" (60 s later) where they are
// absent. Throws Fault::invalid for what Request::parse would refuse.
std::string sign_request(const crypto::Signer& signer, json::Value claims, Time now);

}  // namespace wg::envelope
