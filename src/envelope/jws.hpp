#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "crypto/signer.hpp"
#include "json/value.hpp"

namespace wg::envelope {

constexpr std::size_t kMaxSize = std::size_t{1} << 20;
constexpr std::size_t kMaxDepth = 32;

// The "typ" of each thing that is signed, so that none can stand in for another.
constexpr std::string_view kRequestType = "writgate-request+jwt";
constexpr std::string_view kApprovalType = "writgate-approval+jwt";
constexpr std::string_view kCancelType = "writgate-cancel+jwt";
constexpr std::string_view kChangeType = "writgate-change+jwt";
constexpr std::string_view kEnrolmentType = "writgate-enrolment+jwt";
constexpr std::string_view kClaimType = "writgate-claim+jwt";
constexpr std::string_view kReceiptType = "writgate-receipt+jwt";
constexpr std::string_view kWritType = "writgate-writ+jwt";

// A compact JWS (RFC 7515) that is well formed. Nothing in it is trusted until `signed_by`.
class Jws {
 public:
  // Strict. Throws Fault::invalid, with a message that is safe to show to the sender.
  static Jws parse(std::string_view compact, std::string_view type);

  [[nodiscard]] const std::string& compact() const { return parts_->compact; }
  [[nodiscard]] const std::string& kid() const { return parts_->kid; }
  [[nodiscard]] const json::Value& payload() const { return parts_->payload; }  // an object
  // Also false when the header names another key or algorithm than `key`'s.
  [[nodiscard]] bool signed_by(const crypto::PublicKey& key) const;

 private:
  struct Parts {
    std::string compact;
    std::string kid;
    crypto::Algorithm algorithm{};
    json::Value payload;
    std::string signature;
  };
  explicit Jws(std::shared_ptr<const Parts> parts) : parts_(std::move(parts)) {}

  std::shared_ptr<const Parts> parts_;  // which copies share
};

// Signs the canonical form of `payload`.
std::string sign(const crypto::Signer& signer, std::string_view type, const json::Value& payload);

}  // namespace wg::envelope
