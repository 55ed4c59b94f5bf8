#include "audit/backup.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "admin/brake.hpp"
#include "audit/verify.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "gate/folder.hpp"
#include "ledger/move.hpp"
#include "store/copy.hpp"

namespace wg::audit {
namespace {

bool is_url(std::string_view location) { return location.find("://") != std::string_view::npos; }

std::string absolute_path(const std::string& path) {
  if (path.empty() || is_url(path)) fail(Fault::invalid, "a backup is named by a file's path");
  return std::filesystem::absolute(path);
}

void move_file(const std::string& from, const std::string& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) != 0) {
    fail_file("create", to);
  }
  sync_parent(to);
}

std::uint64_t copy_marked(store::Store& from, const std::string& location, std::string_view by) {
  const ForkGuard guard;
  const auto snapshot = from.read();
  ledger::read_head(*snapshot);  // a store that its gate has left would make a useless backup
  const auto to = store::open(location, store::Opening::create);
  const std::uint64_t size = store::copy(*snapshot, *to);
  to->write()->commit({.rows = {{ledger::row_key::kBackupMark, by}}});
  to->scrub();  // which leaves all of a SQLite store in its one main file
  return size;
}

// A store's file under another name until it is whole and marked.
class PartialFile {
 public:
  explicit PartialFile(std::string target)
      : target_(std::move(target)), path_(target_ + ".partial-" + to_hex(random_bytes(4))) {}
  ~PartialFile() {
    for (const char* suffix : {"", "-wal", "-shm", "-lock"}) discard_file(path_, suffix);
  }
  [[nodiscard]] const std::string& path() const { return path_; }
  void publish() const { move_file(path_, target_); }

 private:
  std::string target_;
  std::string path_;
};

// Takes the writers' lock, so no commit is half done. A process that still has the old file open
// finds that it has moved, and refuses to write. Returns where that file went, if there was one.
std::string replace_store_file(const std::string& path, const PartialFile& restored) {
  const ForkGuard guard;
  const Descriptor lock_file = open_file(path + "-lock", O_RDWR | O_CREAT);
  const FileLock lock(lock_file, path + "-lock");
  std::string aside =
      fmt::format("{}.replaced-{}-{}", path, unix_seconds(Clock().now()), to_hex(random_bytes(2)));
  for (const char* suffix : {"", "-wal", "-shm"}) {
    if (file_exists(path + suffix)) move_file(path + suffix, aside + suffix);
  }
  restored.publish();
  return file_exists(aside) ? aside : "";
}

// Hosts that have yet to hear of the new store must not go on with the old one.
void pause_if_reachable(const std::string& folder, std::string_view by) {
  try {
    admin::pause(gate::open_gate(folder)->ledger(), "", by);
  } catch (const Error&) {
    // A store that is lost or broken is the usual reason to restore, and it permits nothing.
  }
}

void check_backup(ledger::Ledger& backup, const std::string& path, const Progress& progress) {
  if (backup.identity().id.empty()) fail(Fault::refused, "{} holds no gate", inert(path));
  const json::Value report = verify_gate(backup, std::nullopt, {}, progress);
  if (!report.at("ok").boolean()) {
    fail(Fault::refused, "{} does not verify, so nothing was restored: {}", inert(path),
         report.at("problems").array().at(0).at("message").string());
  }
}

// Read before anything is replaced, since no gate runs with a damaged checkpoint.
std::uint64_t checkpointed_size(const std::string& folder, const ledger::Ledger& backup) {
  const std::string path = folder + "/checkpoint";
  if (!file_exists(path)) return 0;
  try {
    const auto key = log::VerifierKey::parse(backup.identity().log_key);
    return log::open_checkpoint(read_file(path, 65536), key).size;
  } catch (const Error& error) {
    fail(Fault::store, "nothing was restored: {}: {}; put back the latest copy of it", inert(path),
         error.what());
  }
}

// Returns where the old store's file is, if it has one.
std::string install(ledger::Ledger& backup, const std::string& folder, const std::string& to,
                    std::string_view by) {
  gate::Settings settings = gate::read_settings(folder);
  const std::string old = gate::locate(folder, settings.store);
  const std::string target = to.empty() ? old : gate::locate(folder, to);
  if (is_url(target)) {
    copy_marked(backup.store(), target, by);
  } else {
    const PartialFile copy(target);
    copy_marked(backup.store(), copy.path(), by);
    if (target == old) return replace_store_file(target, copy);
    copy.publish();
  }
  if (target == old) return "";
  pause_if_reachable(folder, by);
  settings.store = to;
  gate::write_settings(folder, settings);
  return is_url(old) ? "" : old;
}

}  // namespace

json::Value back_up(ledger::Ledger& ledger, const std::string& file) {
  const std::string path = absolute_path(file);
  if (file_exists(path)) fail(Fault::refused, "{} exists; name a new file", inert(path));
  const PartialFile copy(path);
  const std::uint64_t size = copy_marked(ledger.store(), copy.path(), "");
  copy.publish();
  return json::Object{{"file", path}, {"size", size}};
}

json::Value restore(const std::string& folder, const std::string& file, const std::string& to,
                    std::string_view by, const Progress& progress) {
  const std::string path = absolute_path(file);
  if (!file_exists(path)) fail(Fault::not_found, "there is no backup {}", inert(path));
  auto backup = gate::open_copy(folder, path);
  check_backup(backup->ledger(), path, progress);
  const std::uint64_t size =
      backup->ledger().inspect([](const ledger::View& view) { return view.head.size; });
  const std::uint64_t signed_size = checkpointed_size(folder, backup->ledger());
  const std::string replaced = install(backup->ledger(), folder, to, by);
  backup.reset();

  const auto gate = gate::open_gate(folder);
  std::uint64_t in_doubt = 0;
  // The first read finds the mark, and declares the restore.
  gate->ledger().read([&](const ledger::View& view) {
    view.each_open_request(ledger::State::running,
                           [&](const Tag&, const ledger::RequestRow&) { return ++in_doubt > 0; });
  });
  json::Object answer{
      {"in_doubt", in_doubt}, {"lost", std::max(signed_size, size) - size}, {"size", size}};
  if (!replaced.empty()) answer.set("replaced", replaced);
  return answer;
}

}  // namespace wg::audit
