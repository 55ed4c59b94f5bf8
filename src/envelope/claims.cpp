#include "envelope/claims.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace wg::envelope {
namespace {

constexpr std::int64_t kLastSecond = 253'402'300'799;  // of the year 9999

// Names reach C strings, database columns and terminals, where a control character does harm.
const std::string& checked_name(const json::Fields& claims, std::string_view claim,
                                const std::string& text, std::size_t limit) {
  if (text.empty()) claims.refuse(claim, "must not be empty");
  if (text.size() > limit) claims.refuse(claim, fmt::format("is over {} bytes", limit));
  if (std::any_of(text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; })) {
    claims.refuse(claim, "must not hold a control character");
  }
  return text;
}

}  // namespace

const std::string& name_claim(const json::Fields& claims, std::string_view claim,
                              std::size_t limit) {
  return checked_name(claims, claim, claims.string(claim), limit);
}

// Some libraries always write a list. Several audiences would let one request run at each.
const std::string& audience_claim(const json::Fields& claims) {
  const json::Value* list = claims.find("aud");
  if (list == nullptr || !list->is_array()) return name_claim(claims, "aud");
  if (list->array().size() != 1 || !list->array()[0].is_string()) {
    claims.refuse("aud", "must name exactly one audience");
  }
  return checked_name(claims, "aud", list->array()[0].string(), kMaxNameSize);
}

// RFC 7519 allows a fraction of a second, which is dropped.
std::int64_t time_claim(const json::Fields& claims, std::string_view claim) {
  const Decimal& time = claims.require(claim, json::Kind::number).number();
  const auto seconds = time.truncated().to_int();
  if (time.sign() < 0 || !seconds || *seconds > kLastSecond) {
    claims.refuse(claim, "must be in seconds since 1970, not milliseconds or a negative number");
  }
  return *seconds;
}

}  // namespace wg::envelope
