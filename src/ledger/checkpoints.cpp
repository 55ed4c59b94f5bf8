#include "ledger/checkpoints.hpp"

#include <fcntl.h>

#include <filesystem>

#include "base/file.hpp"
#include "ledger/ledger.hpp"
#include "ledger/tree.hpp"

namespace wg::ledger {
namespace {

constexpr std::size_t kMaxNoteSize = 65536;

}  // namespace

bool extends(const View& view, const log::Checkpoint& checkpoint) {
  if (checkpoint.size >= view.head.size) {
    return checkpoint.size == view.head.size && checkpoint.root == head_root(view.head);
  }
  try {
    return checkpoint.root == log::tree_root(checkpoint.size, subtrees_of(view.chained));
  } catch (const Error& error) {
    if (error.fault() != Fault::not_found) throw;
    // Its last records may have been archived, by a log that had grown past it.
    return checkpoint.size <= view.head.archived;
  }
}

std::string Checkpoints::folder() const { return std::filesystem::path(path_).parent_path(); }

std::optional<std::string> Checkpoints::note() const {
  if (path_.empty() || !file_exists(path_)) return std::nullopt;
  return read_file(path_, kMaxNoteSize);
}

std::optional<log::Checkpoint> Checkpoints::read() const {
  const auto text = note();
  if (!text) return std::nullopt;
  try {
    return log::open_checkpoint(*text, log::VerifierKey::parse(ledger_.identity().log_key));
  } catch (const Error& error) {
    fail(Fault::store, "{} is not a checkpoint of this gate ({}); put back the latest copy of it",
         inert(path_), error.what());
  }
}

// The file must be read before the store, which then cannot be behind it by chance.
bool Checkpoints::is_behind(const std::optional<log::Checkpoint>& checkpoint) const {
  return checkpoint &&
         !ledger_.inspect_chained([&](const View& view) { return extends(view, *checkpoint); });
}

void Checkpoints::give_up(const log::Checkpoint& checkpoint) {
  // A checkpoint has no time, so that of its last record is kept beside it.
  const auto last = file_exists(time_path())
                        ? parse_time(trim_saved_text(read_file(time_path(), kMaxNoteSize)))
                        : std::nullopt;
  ledger_.commit([&](Writer& writer) {
    // A restore that came after it has accounted for its loss, on whichever host.
    if (last && writer.control().restored_at > *last && !writer.rows.get(row_key::kBackupMark)) {
      return;
    }
    declare_restore(writer, {.cause = "behind its checkpoint",
                             .lost_size = checkpoint.size,
                             .lost_root = checkpoint.root});
  });
  // It is the proof of what was lost, so it is kept.
  create_file(fmt::format("{}.lost-{}-{}", path_, checkpoint.size, to_hex(random_bytes(4))),
              read_file(path_, kMaxNoteSize));
  if (std::remove(path_.c_str()) != 0) fail_file("remove", path_);
  sync_parent(path_);
}

void Checkpoints::compare() {
  if (path_.empty()) return;
  const auto [held, is_backup] = ledger_.inspect_chained([](const View& view) {
    return std::pair(get_row<Identity>(view.rows, row_key::kIdentity),
                     view.rows.get(row_key::kBackupMark).has_value());
  });
  if (held.id != ledger_.identity().id) {
    fail(Fault::store, "the store no longer holds this gate; open the gate again");
  }
  if (is_behind(read())) {
    const FolderLock lock(folder());
    if (const auto latest = read(); is_behind(latest)) give_up(*latest);
  }
  // A backup may come with a checkpoint as old as itself, or with none.
  if (!is_backup) return;
  ledger_.commit([](Writer& writer) {
    if (writer.rows.get(row_key::kBackupMark)) declare_restore(writer, {.cause = "a backup"});
  });
}

std::string Checkpoints::write() {
  std::optional<FolderLock> lock;
  if (!path_.empty()) lock.emplace(folder());
  return write_locked();
}

Duration Checkpoints::write_if_older(Duration limit) {
  std::optional<FolderLock> lock;
  if (!path_.empty()) lock.emplace(folder());
  if (lock && file_exists(path_)) {
    const auto age = std::chrono::duration_cast<Duration>(std::chrono::file_clock::now() -
                                                          std::filesystem::last_write_time(path_));
    if (age >= Duration() && age < limit) return age;
  }
  write_locked();
  return {};
}

std::string Checkpoints::write_locked() {
  auto latest = read();
  if (is_behind(latest)) give_up(*std::exchange(latest, std::nullopt));

  const Head head = ledger_.inspect_chained([](const View& view) { return view.head; });
  if (latest && latest->size == head.size) return read_file(path_, kMaxNoteSize);
  const auto verifier = log::VerifierKey::parse(ledger_.identity().log_key);
  if (ledger_.log_key().public_key().kid() != verifier.key.kid()) {
    fail(Fault::key, "the log key in gate.json is not the one that this gate was made with");
  }
  std::string signed_note =
      log::sign_checkpoint({verifier.name, head.size, head_root(head)}, ledger_.log_key());
  if (path_.empty()) return signed_note;
  try {
    replace_file(time_path(), format_time(std::max(head.time, head.floor)) + "\n");
    replace_file(path_, signed_note);
  } catch (const Error&) {
    has_place_ = false;
    throw;
  }
  return signed_note;
}

void Checkpoints::require_place() {
  if (has_place_ || path_.empty()) return;
  const std::string probe = fmt::format("{}.probe-{}", path_, to_hex(random_bytes(4)));
  try {
    create_file(probe, "probe");
  } catch (const Error& error) {
    fail(Fault::store,
         "the gate cannot keep its checkpoint, without which a store that went back in time would "
         "go unseen, so it decides nothing: {}. Set \"checkpoint\" in gate.json to a file in a "
         "folder that it can write, and that outlasts a restart",
         error.what());
  }
  discard_file(probe, "");
  has_place_ = true;
}

}  // namespace wg::ledger
