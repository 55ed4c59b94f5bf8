#pragma once

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <cstdint>
#include <string>

#include "base/time.hpp"
#include "crypto/signer.hpp"
#include "policy/judge.hpp"

// The requests that every benchmark, and every peer, is given.
namespace wg::bench {

enum class Mix {
  all_allowed,  // for writes
  varied,       // about a third each allowed, needing approval and denied, by every rule
};

// Refund number `n`, on an order of its own. Amounts, reasons, users and customers vary with it.
struct Refund {
  Refund(std::uint64_t n, Mix mix, std::string agent = "support-agent");
  [[nodiscard]] std::string envelope(const crypto::Signer& key, Time now = Clock().now()) const;
  [[nodiscard]] json::Value user_json() const;

  json::Value claims;
  json::Value facts;
  policy::User user;
};

// The refund policy, with each agent's totals allowed to grow as far as a benchmark takes them.
// The agents "agent-0" and so on are admitted too.
std::string refund_policy(int more_agents = 0);
// Only its rules: what a policy engine without state can be asked for.
std::string refund_rules();

// Throws unless `holds`: a benchmark of the wrong work is worth nothing.
void require(bool holds, std::string_view what);

}  // namespace wg::bench
