#pragma once

#include "faults/extent.hpp"
#include "support/gate/rig.hpp"
#include "support/postgres.hpp"

namespace wg::testing {

struct Tally {
  int answers = 0;
  int paid = 0;
  int over_budget = 0;
  int unfinished = 0;  // started by the log, and never completed
  std::size_t records = 0;
};

// A gate, and the books of its hosts: a file that the gate knows nothing of, where any thread or
// process notes each answer that it was given and each payment that it made.
//
// Refunds are numbered. Each run of eight is one customer's, and asks for more than a customer's
// budget. Two share each order, some need an approval, and some fail at the payment service.
struct Trial : Rig {
  static constexpr int kPerCustomer = 8;

  // `place` is the gate's folder, if it is not to be beside the books.
  explicit Trial(const std::string& store = "gate.db", const std::string& place = "");

  static std::string policy();
  static Refund refund(int number);
  // All that a host and an approver do for one refund. Gives the last outcome's name.
  std::string attempt(int number) const;
  // The same, but "error" if the store fails.
  std::string try_attempt(int number) const;

  // Requires that nothing ran twice, that the log holds all that a host was told, that no budget
  // was passed, and that `log verify` passes.
  Tally audit() const;
  void require_log_verifies() const;
  void clear_books() const;

  std::string store_name;
  std::function<void(std::string_view word)> after_note;  // for what goes into the books

 private:
  void note(int number, std::string_view word, std::string_view request) const;
  void approve(int number, const std::string& request) const;

  Descriptor books_;
  std::unique_ptr<crypto::Signer> approver_;
};

// A new store of either kind. A test that asks for one runs once for each.
std::string either_store();

// A trial on either store, whose clock jumps together with the host's.
class TimedTrial {
 public:
  TimedTrial();
  Trial* operator->() { return &*trial_; }
  void jump(Duration step);

 private:
  std::string schema_;
  std::optional<Trial> trial_;
};

}  // namespace wg::testing
