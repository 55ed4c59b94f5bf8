#pragma once

#include "audit/walk.hpp"

namespace wg::audit {

// Adds to a private copy of a backup the records that came after it, and changes its state as each
// did. It checks only that a record follows the last and opens under the gate's secret, so verify
// the copy afterwards. Hold a ForkGuard.
class TakeBack {
 public:
  explicit TakeBack(ledger::Ledger& copy);

  [[nodiscard]] std::uint64_t size() const { return head_.size; }

  // Each takes the records that follow, up to `end`. It returns what stopped it before the
  // source's last record, or "".
  std::string from_store(store::Reader& source, std::uint64_t end);
  std::string from_export(const std::string& path, std::uint64_t end);

  // Takes the rest of a store that ends where the copy now does: its queue, and what it counted
  // without a record. Returns false, and does nothing, if it ends elsewhere.
  bool finish_from(store::Reader& source);
  // Chains what is left of the backup's own queue.
  void finish();

 private:
  struct Later {
    store::Entry entry;
    bool is_exported = false;  // so its evidence is plain text, and it has no labels
  };

  std::string add_page(std::vector<Later>& page);
  void add(ledger::Writer& writer, Later later);
  std::optional<ledger::Effects> take_own(const records::Event& event);
  void change(const std::function<void(ledger::Writer&)>& work);

  ledger::Ledger& copy_;
  ledger::Head head_;
  std::uint64_t backup_size_ = 0;
  // The backup's own queue. Its rows show these records already, and its log does not.
  std::vector<std::pair<std::string, ledger::Unchained>> own_queue_;
  bool has_later_counts_ = false;
};

}  // namespace wg::audit
