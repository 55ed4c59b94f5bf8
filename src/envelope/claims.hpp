#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "json/fields.hpp"

// The claims that envelopes and writs have in common. Each function throws Fault::invalid.
namespace wg::envelope {

constexpr std::int64_t kClockSkewSeconds = 30;
constexpr std::size_t kMaxNameSize = 512;  // in bytes of UTF-8

const std::string& name_claim(const json::Fields& claims, std::string_view claim,
                              std::size_t limit = kMaxNameSize);
const std::string& audience_claim(const json::Fields& claims);
std::int64_t time_claim(const json::Fields& claims, std::string_view claim);

}  // namespace wg::envelope
