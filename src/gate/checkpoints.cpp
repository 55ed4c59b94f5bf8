#include "gate/checkpoints.hpp"

#include <fcntl.h>

#include <cstdio>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "gate/closures.hpp"
#include "gate/gate.hpp"
#include "gate/tree.hpp"

namespace wg::gate {
namespace {

constexpr std::size_t kMaxNoteSize = 65536;

// Keeps the processes of one folder from replacing a newer checkpoint with an older one.
class FolderLock {
 public:
  explicit FolderLock(const std::string& folder)
      : folder_(open_file(folder, O_RDONLY | O_DIRECTORY)), lock_(folder_, folder) {}

 private:
  ForkGuard guard_;
  Descriptor folder_;
  FileLock lock_;
};

}  // namespace

std::string checkpoint_path(const Gate& gate) { return gate.folder() + "/checkpoint"; }

std::optional<std::string> read_checkpoint_note(const Gate& gate) {
  const std::string path = checkpoint_path(gate);
  if (gate.folder().empty() || !file_exists(path)) return std::nullopt;
  return read_file(path, kMaxNoteSize);
}

std::optional<log::Checkpoint> read_checkpoint(const Gate& gate) {
  const auto note = read_checkpoint_note(gate);
  if (!note) return std::nullopt;
  try {
    return log::open_checkpoint(*note, log::VerifierKey::parse(gate.identity().log_key));
  } catch (const Error& error) {
    fail(Fault::store, "{} is not a checkpoint of this gate ({}); put back the latest copy of it",
         inert(checkpoint_path(gate)), error.what());
  }
}

bool extends(const View& view, const log::Checkpoint& checkpoint) {
  if (checkpoint.size >= view.head.size) {
    return checkpoint.size == view.head.size && checkpoint.root == head_root(view.head);
  }
  try {
    return checkpoint.root == log::tree_root(checkpoint.size, subtrees_of(view.rows));
  } catch (const Error& error) {
    if (error.fault() == Fault::not_found) return false;
    throw;
  }
}

// The file must be read before the store, which then cannot be behind it by chance.
bool Checkpointer::is_behind(const std::optional<log::Checkpoint>& checkpoint) const {
  return checkpoint && !gate_.inspect([&](const View& view) { return extends(view, *checkpoint); });
}

void Checkpointer::declare_lost(const log::Checkpoint& checkpoint) {
  const std::string root = to_hex(checkpoint.root.view());
  gate_.commit([&](Ledger& ledger) {
    declare_restore(
        ledger,
        {{"cause", "behind its checkpoint"}, {"lost_root", root}, {"lost_size", checkpoint.size}});
  });
  // It is the proof of what was lost, so it is kept.
  const std::string path = checkpoint_path(gate_);
  create_file(fmt::format("{}.lost-{}-{}", path, checkpoint.size, to_hex(random_bytes(4))),
              read_file(path, kMaxNoteSize));
  if (std::remove(path.c_str()) != 0) fail_file("remove", path);
  sync_parent(path);
}

void Checkpointer::compare() {
  const auto held =
      gate_.inspect([](View& view) { return get_row<Identity>(view.rows, row_key::kIdentity); });
  if (held.id != gate_.identity().id) {
    fail(Fault::store, "the store of {} no longer holds this gate; open the gate again",
         inert(gate_.folder()));
  }
  if (is_behind(read_checkpoint(gate_))) {
    const FolderLock lock(gate_.folder());
    if (const auto latest = read_checkpoint(gate_); is_behind(latest)) declare_lost(*latest);
  }
  // A backup may come with a checkpoint as old as itself, or with none.
  const auto is_backup = [](const View& view) {
    return view.rows.get(row_key::kBackupMark).has_value();
  };
  if (!gate_.inspect(is_backup)) return;
  gate_.commit([&](Ledger& ledger) {
    if (is_backup(ledger)) declare_restore(ledger, {{"cause", "a backup"}});
  });
}

std::string Checkpointer::write() {
  std::optional<FolderLock> lock;
  if (!gate_.folder().empty()) lock.emplace(gate_.folder());
  auto latest = read_checkpoint(gate_);
  if (is_behind(latest)) declare_lost(*std::exchange(latest, std::nullopt));

  const Head head = gate_.inspect([](const View& view) { return view.head; });
  if (latest && latest->size == head.size) return read_file(checkpoint_path(gate_), kMaxNoteSize);
  const auto verifier = log::VerifierKey::parse(gate_.identity().log_key);
  if (gate_.log_key().public_key().kid() != verifier.key.kid()) {
    fail(Fault::key, "the log key in gate.json is not the one that this gate was made with");
  }
  std::string note =
      log::sign_checkpoint({verifier.name, head.size, head_root(head)}, gate_.log_key());
  if (lock) replace_file(checkpoint_path(gate_), note);
  return note;
}

std::string write_checkpoint(Gate& gate) { return Checkpointer(gate).write(); }

}  // namespace wg::gate
