#pragma once

#include "admin/policies.hpp"
#include "support/gate/business.hpp"

// The business of these tests: a firm's accounts payable. Each test edits its policy.
namespace wg::promises {

using namespace std::chrono_literals;
using namespace testing;
using requests::Ending;
using requests::Outcome;

// Each changes every place that holds its first text to the second.
using Edits = std::vector<std::pair<std::string, std::string>>;

std::string payables_policy(const Edits& edits = {}, int version = 1);

// A payment of an invoice. Up to 100 needs nobody, and 200 may be paid in 24 hours.
struct Pay {
  std::string id;
  int invoice = 1;
  std::string amount = "60";
  std::string more;  // further arguments, each after a comma
  std::string facts = R"({"account": "A", "due": 60, "age": 1})";
  policy::User user{"u-1", {"staff"}};
  std::string capability = "pay";

  operator Ask() const;  // NOLINT(google-explicit-constructor)
};

// A gift to a supplier, and the change of a supplier's bank. An invoice's supplier has its number.
Ask gift(std::string id, int supplier, int value);
Ask set_bank(std::string id, int supplier, std::string_view iban);
Ask set_prices(std::string id, const std::vector<std::pair<int, int>>& prices);
Ask of_tenant(std::string tenant, Ask ask);

struct Payables : Business {
  explicit Payables(const Edits& edits = {}) : Business(payables_policy(edits)) {}
  explicit Payables(std::initializer_list<Edits::value_type> edits) : Payables(Edits(edits)) {}

  // Whatever a test did, its log must verify.
  ~Payables();

  // Activates the next version: the first policy with these edits alone.
  void revise(const Edits& edits = {}, bool force = false) {
    activate(payables_policy(edits, ++version), force);
  }
  void roll_back(int to) const { admin::roll_back_policy(ledger(), to, {"op"}); }
  // The names of the requests in a state, as a worker or an approver lists them.
  [[nodiscard]] std::vector<std::string> listed(
      std::string state, std::optional<approvals::Approver> viewer = {}) const;
  // What `doctor` finds wrong.
  [[nodiscard]] std::string troubles() const;
  [[nodiscard]] std::uint64_t log_size() const;

  int version = 1;
  std::unique_ptr<crypto::Signer> boss = new_approver("boss", {"manager"}, "*");
};

// Edits that several tests make.
inline const Edits::value_type kNoDayLimit{"max: 200,", "max: 9000000,"};
inline const Edits::value_type kQueued{"# pay", "executor: treasury"};
inline const Edits::value_type kTenants{"tenants: false", "tenants: true"};
inline const Edits::value_type kRenamed{"  pay:", "  settle:"};

}  // namespace wg::promises
