#pragma once

#include <atomic>
#include <writgate/writgate.hpp>

#include "base/file.hpp"
#include "faults/extent.hpp"
#include "json/canonical.hpp"

namespace wg::testing {

// A gate with the refund policy, an agent and an approver, driven through the ABI alone.
struct Shop {
  static constexpr const char* kUser = R"({"id": "u-1", "roles": ["support"]})";

  explicit Shop(const std::string& store = "gate.db");

  static std::string policy(int version = 1);
  // Refunds of different numbers share no order and no customer.
  static json::Value claims(int number, int amount = 42);
  static std::string facts(int number);
  [[nodiscard]] std::string envelope(int number, int amount = 42) const;
  writgate::Request verified(int number, int amount = 42);
  // Decides a new refund, and gives its name. It runs, or from 50 waits for approval.
  std::string submit(int amount = 42);
  json::Value pay();
  json::Value call(writgate::Gate::Call function, const json::Value& options = json::Object());
  void require_log_verifies();

  int next() { return ++count; }
  std::string new_path() { return folder / fmt::format("file-{}", next()); }

  TemporaryFolder folder;
  std::string home = folder / "gate";
  writgate::Key agent = writgate::Key::generate(folder / "agent.pem");
  writgate::Key approver = writgate::Key::generate(folder / "approver.pem");
  writgate::Gate gate;
  std::atomic<int> count = 1;
};

// Runs `work` in a child, and gives all that the child printed and how it ended. A failed CHECK
// prints, so "exit 0" alone means that every one held and that the library was silent.
std::string transcript_of(const std::function<void()>& work);

}  // namespace wg::testing
