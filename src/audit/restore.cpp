#include "audit/restore.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "admin/brake.hpp"
#include "admin/upgrade.hpp"
#include "audit/rebuild.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "ledger/move.hpp"
#include "store/copy.hpp"
#include "store/postgres_address.hpp"

namespace wg::audit {
namespace {

constexpr std::array kStoreFiles{"", "-wal", "-shm"};

// Hosts that have yet to hear of the new store must not go on with the old one. Unless it is kept,
// the pause is lifted again.
class Fence {
 public:
  Fence(const std::string& folder, const std::string& location, const RestoreOptions& options)
      : by_(options.by) {
    try {
      auto old = open_ledger(folder, location, options.clock);
      if (old->identity().id.empty()) return;
      if (old->inspect([](const ledger::View& view) { return view.control().paused; })) return;
      admin::pause(*old, "", by_);
      paused_ = std::move(old);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // A store that is lost or broken is the usual reason to restore, and it permits nothing.
    }
  }
  Fence(const Fence&) = delete;
  Fence& operator=(const Fence&) = delete;
  ~Fence() {
    try {
      if (paused_) admin::unpause(*paused_, "", false, by_);
    } catch (
        const std::exception&) {  // NOLINT(bugprone-empty-catch): it stays paused, which is safe
    }
  }

  [[nodiscard]] std::uint64_t records() const { return paused_ ? 1 : 0; }
  void keep() { paused_.reset(); }

 private:
  std::string by_;
  std::unique_ptr<ledger::Ledger> paused_;
};

std::unique_ptr<store::Store> open_empty(const std::string& url) {
  try {
    return store::open(url, store::Opening::create);
  } catch (const Error& error) {
    if (error.fault() != Fault::refused) throw;
    auto store = store::open(url, store::Opening::existing);
    if (!store::is_empty(*store->read())) throw;
    return store;
  }
}

// The head goes last, so that a copy which is cut short permits nothing.
void copy_to_server(const PartialFile& file, store::Store& to) {
  using ledger::row_key::kHead;
  const auto from = store::open(file.path(), store::Opening::existing);
  const auto snapshot = from->read();
  if (ledger::get_row<ledger::Control>(*snapshot, ledger::row_key::kControl).trusts_storage) {
    to.trust_storage();
  }
  const auto commit = [&](const store::Batch& batch) {
    if (!to.write()->commit(batch)) fail(Fault::store, "another process is using the new store");
  };
  commit({.rows = {{ledger::kMoveKey, pack(ledger::MoveRow())}}});
  store::copy_entries(*snapshot, to, 0);
  store::copy_rows(*snapshot, to, {kHead, ledger::kMoveKey});
  commit({.rows = {{kHead, snapshot->get(kHead).value()}, {ledger::kMoveKey, std::nullopt}}});
}

class Restorer {
 public:
  Restorer(const std::string& folder, const RestoreOptions& options, const Progress& progress)
      : folder_(folder),
        options_(options),
        progress_(progress),
        settings_(gate::read_settings(folder)),
        from_(gate::locate(folder, settings_.store)),
        to_(options.to.empty() ? from_ : gate::locate(folder, options.to)) {}

  json::Object run() {
    if (to_ != from_ && access(folder_.c_str(), W_OK) != 0) fail_file("write in", folder_);
    if (to_ != from_ && !store::names_a_server(to_) && file_exists(to_)) {
      fail(Fault::refused, "{} exists; name a new file", inert(to_));
    }
    if (store::names_a_server(to_)) scratch_.emplace();
    open_old_store();
    Rebuilt rebuilt = rebuild_now();
    const std::string replaced =
        to_ == from_ && !scratch_ ? replace_file_in_place(rebuilt) : move_elsewhere(rebuilt);
    if (!replaced.empty()) rebuilt.answer.set("replaced", replaced);
    return std::move(rebuilt.answer);
  }

 private:
  void open_old_store() {
    try {
      old_.store = store::open(from_, store::Opening::existing);
      // As any other command would. Only then does it say where its log ends.
      if (old_.store->read()->get(ledger::row_key::kFirstFormatHead)) {
        admin::upgrade(*open_ledger(folder_, from_, options_.clock));
      }
    } catch (const Error& error) {
      old_.problem = error.what();
    }
  }

  Rebuilt rebuild_now() {
    return rebuild(folder_, settings_, options_, old_, scratch_ ? *scratch_ / "gate.db" : to_,
                   guard_, progress_);
  }

  // Call it once writers are kept out. Some may have gone on while the backup was verified.
  void catch_up_with_old(Rebuilt& rebuilt, std::uint64_t own_records) {
    if (!rebuilt.old_size ||
        committed_size(*old_.store->read()) == *rebuilt.old_size + own_records) {
      return;
    }
    rebuilt.file.reset();
    rebuilt = rebuild_now();
  }

  // Takes the writers' lock, so no commit is half done. A process that still has the old file open
  // finds that it has moved, and refuses to write. Returns where that file went, if there was one.
  std::string replace_file_in_place(Rebuilt& rebuilt) {
    const Descriptor lock_file = open_file(to_ + "-lock", O_RDWR | O_CREAT);
    const FileLock lock(lock_file, to_ + "-lock");
    catch_up_with_old(rebuilt, 0);
    old_.store.reset();
    const std::string aside =
        fmt::format("{}.replaced-{}-{}", to_, unix_seconds(Clock().now()), to_hex(random_bytes(2)));
    try {
      for (const char* suffix : kStoreFiles) {
        if (file_exists(to_ + suffix)) move_file(to_ + suffix, aside + suffix);
      }
      rebuilt.file->publish();
    } catch (const Error&) {
      if (file_exists(aside)) discard_file(to_, "");
      for (const char* suffix : kStoreFiles) {
        if (file_exists(aside + suffix)) move_file(aside + suffix, to_ + suffix);
      }
      throw;
    }
    return file_exists(aside) ? aside : "";
  }

  std::string move_elsewhere(Rebuilt& rebuilt) {
    const auto server = scratch_ ? open_empty(to_) : nullptr;
    Fence fence(folder_, from_, options_);
    catch_up_with_old(rebuilt, fence.records());
    if (server) {
      copy_to_server(*rebuilt.file, *server);
    } else {
      rebuilt.file->publish();
    }
    if (to_ == from_) return "";
    try {
      settings_.store = options_.to;
      gate::write_settings(folder_, settings_);
    } catch (const Error&) {
      if (!server) discard_file(to_, "");
      throw;
    }
    fence.keep();
    return store::names_a_server(from_) || !file_exists(from_) ? "" : from_;
  }

  std::optional<ForkGuard> guard_{std::in_place};
  const std::string& folder_;
  const RestoreOptions& options_;
  const Progress& progress_;
  gate::Settings settings_;
  const std::string from_;
  const std::string to_;
  std::optional<TemporaryFolder> scratch_;  // for the new store, on its way to a server
  OldStore old_;
};

}  // namespace

json::Value restore(const std::string& folder, const RestoreOptions& options,
                    const Progress& progress) {
  RestoreOptions wanted = options;
  wanted.file = backup_path(options.file);
  if (!std::filesystem::is_regular_file(wanted.file)) {
    fail(Fault::not_found, "there is no backup {}", inert(wanted.file));
  }
  const std::string home = std::filesystem::absolute(folder);
  json::Object answer = Restorer(home, wanted, progress).run();
  try {
    gate::open_gate(home, options.clock)->ledger().checkpoints().write();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The restore is done. The next process to open the gate writes its checkpoint, or says why
    // not.
  }
  return answer;
}

}  // namespace wg::audit
