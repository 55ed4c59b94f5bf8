#pragma once

#include "gate/ledger.hpp"
#include "log/checkpoint.hpp"

// The gate keeps its latest checkpoint in a file, outside the store. A store that does not extend
// that checkpoint has gone back in time.
namespace wg::gate {

std::string checkpoint_path(const Gate& gate);
// That file's content, unchecked, if it is there.
std::optional<std::string> read_checkpoint_note(const Gate& gate);
// The checkpoint in the gate's folder, if there is one. Throws if it is not the gate's own.
std::optional<log::Checkpoint> read_checkpoint(const Gate& gate);
// Whether the log in `view` starts with the log that `checkpoint` was made of.
[[nodiscard]] bool extends(const View& view, const log::Checkpoint& checkpoint);

// Brings the file up to date, and returns the signed note. Only durable records are ever signed.
std::string write_checkpoint(Gate& gate);

class Checkpointer {
 public:
  explicit Checkpointer(Gate& gate) : gate_(gate) {}
  // Declares a restore if the store is behind the file, or is a backup.
  void compare();
  std::string write();

 private:
  [[nodiscard]] bool is_behind(const std::optional<log::Checkpoint>& checkpoint) const;
  void declare_lost(const log::Checkpoint& checkpoint);

  Gate& gate_;
};

}  // namespace wg::gate
