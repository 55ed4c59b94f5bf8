#include "audit/rebuild.hpp"

#include <filesystem>
#include <fstream>

#include "admin/upgrade.hpp"
#include "audit/take_back.hpp"
#include "audit/verify.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "store/copy.hpp"

namespace wg::audit {
namespace {

constexpr std::uint64_t kNoEnd = std::numeric_limits<std::int64_t>::max();

// Opening a store may write to it, so only a copy is opened.
std::unique_ptr<PartialFile> copy_store_file(const std::string& path, const std::string& target) {
  namespace fs = std::filesystem;
  auto copy = std::make_unique<PartialFile>(target);
  for (const char* suffix : {"", "-wal"}) {
    if (!file_exists(path + suffix)) continue;
    std::error_code error;
    fs::copy_file(path + suffix, copy->path() + suffix, error);
    if (!error) {
      fs::permissions(copy->path() + suffix, fs::perms::owner_read | fs::perms::owner_write, error);
    }
    if (error) {
      fail(Fault::store, "cannot copy {} to {}: {}", inert(path + suffix), inert(copy->path()),
           error.message());
    }
  }
  return copy;
}

bool is_store_file(const std::string& path) {
  constexpr std::string_view kHeader = "SQLite format 3";
  std::string start(kHeader.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kHeader;
}

// Gives a ForkGuard up for as long as it lives.
class Unguarded {
 public:
  explicit Unguarded(std::optional<ForkGuard>& guard) : guard_(guard) { guard_.reset(); }
  Unguarded(const Unguarded&) = delete;
  Unguarded& operator=(const Unguarded&) = delete;
  ~Unguarded() { guard_.emplace(); }

 private:
  std::optional<ForkGuard>& guard_;
};

// Somewhere that later records may be.
struct Source {
  std::string name;  // empty for the old store
  std::unique_ptr<PartialFile> copy;
  std::shared_ptr<store::Store> store;  // none for an export
  std::uint64_t end = kNoEnd;           // its records from here on did not verify
  std::string flaw;                     // which is why
  std::string problem;                  // what else stopped it
};

class Rebuilder {
 public:
  Rebuilder(const std::string& folder, const RestoreOptions& options, const std::string& target,
            std::optional<ForkGuard>& guard)
      : folder_(folder), options_(options), target_(target), guard_(guard) {}

  void add_old_store(const OldStore& old) {
    old_problem_ = old.problem;
    if (old.store) sources_.push_back({.store = old.store});
  }

  void add_file(const std::string& path) {
    if (!std::filesystem::is_regular_file(path)) {
      fail(Fault::not_found, "there is no file {}", inert(path));
    }
    Source& source = sources_.emplace_back(Source{.name = path});
    if (!is_store_file(path)) return;
    source.copy = copy_store_file(path, target_);
    source.store = store::open(source.copy->path(), store::Opening::existing);
  }

  Rebuilt run(const std::string& checkpoint_path, const Progress& progress) {
    do {
      open_backup();
      read_checkpoint(checkpoint_path);
      take_back();
    } while (!verifies(progress));
    for (const Source& source : sources_) {
      const std::string& why = source.flaw.empty() ? source.problem : source.flaw;
      if (source.name.empty() && !why.empty()) old_problem_ = why;
      // The operator named it, and can leave it out.
      if (!source.name.empty() && !why.empty()) {
        fail(Fault::refused, "nothing was restored: {}: {}", inert(source.name), why);
      }
    }
    json::Object answer = declare();
    ledger_->store().scrub();  // which leaves all of the store in its one main file
    ledger_.reset();
    return {std::move(file_), std::move(answer), old_size_};
  }

 private:
  struct Taken {
    Source* source;
    std::uint64_t first;
  };

  void open_backup() {
    ledger_.reset();
    file_ = copy_store_file(options_.file, target_);
    try {
      ledger_ = open_ledger(folder_, file_->path(), options_.clock);
      // Not `upgrade` yet, whose record would take the place of the first later one.
      if (ledger_->store().read()->get(ledger::row_key::kFirstFormatHead)) {
        ledger::derive_rows(ledger_->store(), ledger_->secret());
        ledger_->identify();
      }
    } catch (const Error& error) {
      fail(error.fault(), "nothing was restored from {}: {}", inert(options_.file), error.what());
    }
    if (ledger_->identity().id.empty()) {
      fail(Fault::refused, "{} holds no gate", inert(options_.file));
    }
  }

  // No gate runs with a damaged checkpoint.
  void read_checkpoint(const std::string& path) {
    try {
      checkpoint_ = ledger::Checkpoints(*ledger_, path).read();
    } catch (const Error& error) {
      fail(error.fault(), "nothing was restored: {}", error.what());
    }
  }

  void take_back() {
    TakeBack taker(*ledger_);
    backup_size_ = taker.size();
    taken_.clear();
    std::vector<std::unique_ptr<store::Reader>> snapshots;
    for (Source& source : sources_) snapshots.push_back(open_snapshot(source));
    // One source may fill a gap in another.
    for (std::size_t turn = 0, idle = 0; idle < sources_.size(); ++turn) {
      Source& source = sources_[turn % sources_.size()];
      const auto& snapshot = snapshots[turn % sources_.size()];
      const std::uint64_t first = taker.size();
      if (snapshot) source.problem = taker.from_store(*snapshot, source.end);
      if (!source.store) source.problem = taker.from_export(source.name, source.end);
      idle = taker.size() > first ? 1 : idle + 1;
      if (taker.size() > first) taken_.push_back({&source, first});
    }
    has_all_of_old_ = false;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      const std::uint64_t first = taker.size();
      if (!snapshots[i] || sources_[i].end != kNoEnd || !taker.finish_from(*snapshots[i])) continue;
      if (taker.size() > first) taken_.push_back({&sources_[i], first});
      has_all_of_old_ = sources_[i].name.empty() && knows_its_end(*snapshots[i]);
      break;
    }
    taker.finish();
    size_ = taker.size();
    admin::upgrade(*ledger_);
  }

  std::unique_ptr<store::Reader> open_snapshot(Source& source) try {
    auto snapshot = source.store ? source.store->read() : nullptr;
    if (source.name.empty()) old_size_ = committed_size(*snapshot);
    return snapshot;
  } catch (const Error& error) {
    source.problem = error.what();
    return nullptr;
  }

  // Whether nothing that was ever acknowledged can lie beyond this store's last record.
  static bool knows_its_end(store::Reader& old) {
    const auto control = ledger::get_row<ledger::Control>(old, ledger::row_key::kControl);
    const bool went_back =
        control.restored && control.not_before >= unix_seconds(control.restored_at);
    return !went_back && !old.get(ledger::row_key::kBackupMark) &&
           ledger::dropped_records(old).sign() == 0;
  }

  // If not, the source of the first bad record ends before it at the next attempt.
  bool verifies(const Progress& progress) {
    const json::Value report = [&] {
      const Unguarded unguarded(guard_);
      return verify_gate(*ledger_, std::nullopt, {}, progress);
    }();
    if (report.at("ok").boolean()) return true;
    const json::Value& problem = report.at("problems").array().at(0);
    const std::string& message = problem.at("message").string();
    if (taken_.empty()) {
      fail(Fault::refused, "{} does not verify, so nothing was restored: {}", inert(options_.file),
           message);
    }
    const json::Value* at = problem.find("index");
    std::uint64_t index = at != nullptr ? static_cast<std::uint64_t>(at->integer()) : 0;
    if (index < backup_size_ || index >= size_) index = backup_size_;
    while (taken_.size() > 1 && taken_.back().first > index) taken_.pop_back();
    Source& source = *taken_.back().source;
    source.end = std::min(index, source.end - 1);
    source.flaw = message;
    return false;
  }

  json::Object declare() {
    const bool matches = checkpoint_ && ledger_->inspect([&](const ledger::View& view) {
      return ledger::extends(view, *checkpoint_);
    });
    if (checkpoint_ && !matches) check_exports_were_not_edited();
    records::Restore restore{.cause = "a backup",
                             .backup = true,
                             .by = options_.by,
                             .whole = has_all_of_old_ && matches};
    if (checkpoint_ && !matches) {
      restore.lost_size = checkpoint_->size;
      restore.lost_root = checkpoint_->root;
    }
    ledger_->commit([&](ledger::Writer& writer) { ledger::declare_restore(writer, restore); });

    const std::uint64_t in_doubt = ledger_->inspect([](const ledger::View& view) {
      std::uint64_t count = 0;
      view.each_open_request(records::State::running, [&](const Tag&, const auto& row) {
        if (row.is_overdue(view.now)) ++count;
        return true;
      });
      return count;
    });
    const std::uint64_t known =
        std::max({size_, old_size_.value_or(0), checkpoint_ ? checkpoint_->size : 0});
    json::Object answer{{"in_doubt", in_doubt},
                        {"lost", known - size_},
                        {"size", size_},
                        {"taken_back", size_ - backup_size_},
                        {"whole", restore.whole}};
    if (!old_problem_.empty()) answer.set("old_store_problem", old_problem_);
    return answer;
  }

  // Anyone can edit an export and chain it anew. Only a checkpoint shows that.
  void check_exports_were_not_edited() const {
    if (!checkpoint_ || checkpoint_->size > size_) return;
    for (const auto& [source, first] : taken_) {
      if (source->store || first >= checkpoint_->size) continue;
      fail(Fault::refused,
           "nothing was restored: {}: its records are not those that the gate's checkpoint signed",
           inert(source->name));
    }
  }

  const std::string& folder_;
  const RestoreOptions& options_;
  const std::string& target_;
  std::optional<ForkGuard>& guard_;
  std::vector<Source> sources_;
  std::optional<std::uint64_t> old_size_;
  std::string old_problem_;

  // Of the present attempt.
  std::unique_ptr<PartialFile> file_;
  std::unique_ptr<ledger::Ledger> ledger_;
  std::optional<log::Checkpoint> checkpoint_;
  std::vector<Taken> taken_;
  std::uint64_t backup_size_ = 0;
  std::uint64_t size_ = 0;
  bool has_all_of_old_ = false;
};

}  // namespace

Rebuilt rebuild(const std::string& folder, const gate::Settings& settings,
                const RestoreOptions& options, const OldStore& old, const std::string& target,
                std::optional<ForkGuard>& guard, const Progress& progress) {
  Rebuilder rebuilder(folder, options, target, guard);
  rebuilder.add_old_store(old);
  for (const std::string& path : options.later) rebuilder.add_file(path);
  return rebuilder.run(std::filesystem::path(folder) / settings.checkpoint, progress);
}

std::optional<std::uint64_t> committed_size(store::Reader& snapshot) try {
  std::uint64_t size = store::log_end(snapshot);
  snapshot.each(store::kQueuePrefix, [&](const store::Row& /*row*/) { return ++size > 0; });
  return size;
} catch (const Error&) {
  return std::nullopt;
}

std::unique_ptr<ledger::Ledger> open_ledger(const std::string& folder, const std::string& location,
                                            std::shared_ptr<const Clock> clock) {
  return std::make_unique<ledger::Ledger>(
      ledger::Ledger::Parts{store::open(location, store::Opening::existing),
                            crypto::Secret::open_file(folder + "/gate.key"),
                            std::make_unique<ledger::LazyKey>(""), "", std::move(clock)});
}

}  // namespace wg::audit
