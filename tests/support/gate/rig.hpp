#pragma once

#include "base/file.hpp"
#include "gate/folder.hpp"
#include "support/testing.hpp"

namespace wg::testing {

// A refund under tests/support/shop.yaml, with the facts that a host would load for it.
struct Refund {
  std::string id = "refund-1";
  std::string amount = "42";
  std::string order = "ord_1";
  std::string reason = "damaged";
  std::string customer;  // by default, one for each order
  std::string paid = "149";
  std::string refunded = "0";
  std::string status = "delivered";
  policy::User user{"u-1", {"support"}};

  [[nodiscard]] json::Value facts() const;
};

// The text of tests/support/shop.yaml, with the last place that holds each first text changed to
// the second.
std::string shop_policy(
    std::initializer_list<std::pair<std::string_view, std::string_view>> edits = {});

// The outcome's name and then each reason's rule or else its code, as in "denied above-ceiling".
std::string told(const requests::Outcome& outcome);

// Moves only when told to, and takes the shared PostgreSQL server's clock with it if asked.
class RigClock final : public Clock {
 public:
  [[nodiscard]] Time now() const override { return clock_.now(); }
  void set(Time time);
  void advance(Duration step) { set(now() + step); }
  // The URL of a new, empty store that runs on this clock.
  std::string new_postgres_store();

 private:
  ManualClock clock_{*parse_time("2027-01-04T10:00:00Z")};
  std::string file_;
};

// A real gate in a temporary folder, on a clock that the test moves, with a policy and one agent.
struct Rig {
  enum class On { chosen, sqlite, postgres };  // chosen by WRITGATE_STORE
  explicit Rig(const std::string& policy = shop_policy(), On store = On::chosen);

  json::Value activate(const std::string& policy, bool force = false) const;
  std::unique_ptr<crypto::Signer> new_key(records::Role role, std::string name,
                                          std::vector<std::string> roles = {}) const;
  void reopen();
  [[nodiscard]] ledger::Ledger& ledger() const { return gate->ledger(); }

  [[nodiscard]] json::Value claims(const Refund& refund) const;
  [[nodiscard]] std::string sign(const json::Value& claims) const;
  [[nodiscard]] std::string envelope(const Refund& refund) const { return sign(claims(refund)); }
  // Throws unless the refund passes `verify`.
  [[nodiscard]] requests::Verified verified(const Refund& refund) const;

  // `refund` gives the user and the facts.
  requests::Outcome send(std::string_view envelope, const Refund& refund = {}) const;
  requests::Outcome submit(const Refund& refund) const { return send(envelope(refund), refund); }
  requests::Outcome resume(const std::string& request, const Refund& refund,
                           const crypto::Signer* executor = nullptr) const;
  requests::Outcome complete(const std::string& request, bool failed = false,
                             const crypto::Signer* executor = nullptr) const;
  // Submits, and on `execute` completes.
  requests::Outcome pay(const Refund& refund) const;

  [[nodiscard]] std::string signed_vote(const crypto::Signer& key, const std::string& request,
                                        bool approves = true) const;
  json::Value vote(const crypto::Signer& key, const std::string& request,
                   bool approves = true) const;

  [[nodiscard]] std::vector<records::Record> log() const;

  TemporaryFolder folder;
  std::string home = folder / "gate";
  std::shared_ptr<RigClock> clock = std::make_shared<RigClock>();
  std::unique_ptr<gate::Gate> gate;
  std::unique_ptr<crypto::Signer> agent;
};

}  // namespace wg::testing
