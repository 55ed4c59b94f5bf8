#include "store/sqlite_store.hpp"

#include <fcntl.h>

#include <filesystem>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/fork.hpp"
#include "base/text.hpp"
#include "store/sqlite_checkpoints.hpp"
#include "store/sqlite_session.hpp"
#include "store/sqlite_tables.hpp"

namespace wg::store {
namespace {

using ConnectionPtr = std::unique_ptr<SqliteConnection>;

class SqliteStore final : public Store {
 public:
  explicit SqliteStore(std::string path) : path_(std::move(path)), lock_path_(path_ + "-lock") {
    idle_readers_.reserve(kMaxIdleReaders);
    ConnectionPtr first = open_connection();
    if (needs_sqlite_upgrade(*first)) {
      const FileLock lock(lock_file(), lock_path_);
      upgrade_sqlite_tables(*first);
    }
    set_anchor(std::move(first));
  }

  std::unique_ptr<Reader> read() override { return std::make_unique<Reading>(*this); }
  // Each commit empties every connection's cache of pages but the writer's own.
  std::unique_ptr<Reader> glance() override {
    std::unique_lock turn(writer_mutex_, std::try_to_lock);
    if (turn && !writer_) turn.unlock();
    if (!turn) return read();
    auto glancing = std::make_unique<Glancing>(*this, std::move(turn));
    glancing->connection().prepare("BEGIN").step();
    return glancing;
  }
  std::unique_ptr<Transaction> write() override {
    auto writing = std::make_unique<Writing>(*this);
    writing->connection().prepare("BEGIN IMMEDIATE").step();
    return writing;
  }

  void scrub() override {
    // Older copies of a page stay in the WAL, which can be emptied only when no snapshot needs it.
    // Each try is short, so that a long reader does not hold writers up through this.
    const auto give_up = std::chrono::steady_clock::now() + std::chrono::minutes(2);
    while (!try_emptying_wal()) {
      if (std::chrono::steady_clock::now() > give_up) {
        fail(Fault::store, "a long read of {} keeps its old pages alive; try again when it ends",
             inert(path_));
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }

 private:
  static constexpr std::size_t kMaxIdleReaders = 16;
  static constexpr std::uintmax_t kKeptWalBytes = 64 << 20;

  class Reading final : public SqliteSession {
   public:
    explicit Reading(SqliteStore& store)
        : SqliteSession(store.caches_), store_(store), connection_(store.take_reader()) {
      connection_->prepare("BEGIN").step();
    }
    ~Reading() override {
      if (!connection_->roll_back()) return;
      const std::lock_guard lock(store_.readers_mutex_);
      if (store_.idle_readers_.size() < kMaxIdleReaders) {
        store_.idle_readers_.push_back(std::move(connection_));
      }
    }
    SqliteConnection& connection() override { return *connection_; }

   private:
    SqliteStore& store_;
    ConnectionPtr connection_;
  };

  class Glancing final : public SqliteSession {
   public:
    Glancing(SqliteStore& store, std::unique_lock<std::mutex> turn)
        : SqliteSession(store.caches_), writer_(store.writer_), turn_(std::move(turn)) {}
    ~Glancing() override {
      if (!writer_->roll_back()) writer_.reset();
    }
    SqliteConnection& connection() override { return *writer_; }

   private:
    ConnectionPtr& writer_;
    std::unique_lock<std::mutex> turn_;
  };

  // Writers queue at the lock file, which also lets a restore replace the store between commits.
  class Writing final : public SqliteSession {
   public:
    explicit Writing(SqliteStore& store)
        : SqliteSession(store.caches_),
          store_(store),
          turn_(store.writer_mutex_),
          lock_(store.lock_file(), store.lock_path_) {
      is_first_ = !store.writer_;
      if (is_first_) store.writer_ = store.connect_writer();
      store.check_files();
    }
    ~Writing() override {
      if (!store_.writer_->roll_back()) store_.writer_.reset();
    }
    SqliteConnection& connection() override { return *store_.writer_; }
    bool commit(const Batch& batch) override {
      const WalSize before = connection().wal_size();
      SqliteSession::commit(batch);
      store_.checkpoints_.after_commit(connection(), before);
      return true;
    }
    // Commands that commit once each would otherwise all read a long journal.
    [[nodiscard]] std::size_t journal_limit() const override {
      return is_first_ ? kFullJournal / 16 : kFullJournal;
    }

   private:
    bool is_first_ = false;
    SqliteStore& store_;
    std::lock_guard<std::mutex> turn_;
    FileLock lock_;
  };

  [[noreturn]] void fail_replaced() const {
    fail(Fault::store, "the store {} was removed or replaced while in use; open the gate again",
         inert(path_));
  }

  [[nodiscard]] ConnectionPtr open_connection() const {
    auto connection = std::make_unique<SqliteConnection>(path_);
    // Any connection may be the last to close, which checkpoints.
    connection->script("PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST");
    return connection;
  }

  void set_anchor(ConnectionPtr connection) {
    check_sqlite_format(*connection, path_);
    // After a fork too, it must be the file that was first opened.
    const ino_t inode = inode_of(path_.c_str());
    if (inode_ == 0) inode_ = inode;
    if (inode != inode_) fail_replaced();
    // The first connection recovers what a dead process wrote, even if it never lived to sync it.
    // Nothing may be answered or signed from that while a power cut could still take it back.
    connection->sync_wal();
    anchor_ = std::move(connection);
  }

  // Refuses to go on unless the store's names lead to the files that every connection has open.
  void check_files() {
    const std::lock_guard lock(anchor_mutex_);
    if (is_lost_) fail_replaced();
    if (!anchor_) set_anchor(open_connection());
    if (anchor_->has_moved()) fail_replaced();
  }

  [[nodiscard]] ConnectionPtr connect() {
    check_files();  // before, so as to make no new WAL beside a lost one
    ConnectionPtr connection = open_connection();
    check_sqlite_format(*connection, path_);
    check_files();
    return connection;
  }

  [[nodiscard]] ConnectionPtr connect_writer() {
    ConnectionPtr connection = connect();
    connection->script(fmt::format(
        "PRAGMA journal_mode = WAL; PRAGMA cache_size = -16384; PRAGMA wal_autocheckpoint = 0;"
        "PRAGMA journal_size_limit = {}",
        kKeptWalBytes));
    return connection;
  }

  ConnectionPtr take_reader() {
    {
      const std::lock_guard lock(readers_mutex_);
      if (!idle_readers_.empty()) {
        ConnectionPtr connection = std::move(idle_readers_.back());
        idle_readers_.pop_back();
        return connection;
      }
    }
    return connect();
  }

  const Descriptor& lock_file() {
    if (!lock_file_) lock_file_ = open_file(lock_path_, O_RDWR | O_CREAT);
    return lock_file_;
  }

  bool try_emptying_wal() {
    const ConnectionPtr connection = connect();
    connection->checkpoint();  // most of the copying, while writers go on
    Writing exclusive(*this);
    if (connection->wal_size().waiting > WalCheckpoints::kMostWaitedFor) return false;
    connection->script("PRAGMA busy_timeout = 20");
    std::error_code error;
    if (const auto size = std::filesystem::file_size(path_ + "-wal", error);
        error || size <= kKeptWalBytes) {
      return connection->number("PRAGMA wal_checkpoint(TRUNCATE)") == 0;
    }
    // Cutting a long WAL at once would stall writers. Each commit that starts it over cuts a piece.
    if (connection->number("PRAGMA wal_checkpoint(RESTART)") == 0) {
      exclusive.connection().prepare("BEGIN IMMEDIATE").step();
      exclusive.commit({});
    }
    return false;
  }

  // A child must neither use nor close its parent's connections, and would share their locks. So
  // none is open across a fork.
  void close_all() noexcept {
    checkpoints_.finish();
    lock_file_ = Descriptor();
    for (const ConnectionPtr& reader : idle_readers_) reader->keep_wal_on_close();
    if (writer_) writer_->keep_wal_on_close();
    idle_readers_.clear();
    writer_.reset();
    if (!anchor_) return;
    anchor_->keep_wal_on_close();
    // Forgetting a lost WAL would let the next call go on without its commits.
    is_lost_ = is_lost_ || anchor_->has_moved();
    anchor_.reset();
  }

  const std::string path_;
  const std::string lock_path_;
  SqliteCaches caches_;
  std::mutex anchor_mutex_;
  ConnectionPtr anchor_;  // only keeps the files open, from before any other connection to after
  ino_t inode_ = 0;
  bool is_lost_ = false;
  std::mutex readers_mutex_;
  std::vector<ConnectionPtr> idle_readers_;
  std::mutex writer_mutex_;
  ConnectionPtr writer_;
  Descriptor lock_file_;
  WalCheckpoints checkpoints_{[this] { return connect(); }};
  BeforeFork before_fork_{[this] { close_all(); }};
};

class ScratchStore final : public Store {
 public:
  explicit ScratchStore(Users users) : users_(users) {
    connection_.script(
        "PRAGMA journal_mode = MEMORY; PRAGMA cache_size = -16384; PRAGMA secure_delete = FAST");
    create_sqlite_tables(connection_);
  }
  std::unique_ptr<Reader> read() override { return write(); }
  std::unique_ptr<Transaction> write() override { return std::make_unique<Turn>(*this); }
  void scrub() override {}  // it has no WAL, so nothing outlives an overwrite

 private:
  class Turn final : public SqliteSession {
   public:
    explicit Turn(ScratchStore& store)
        : SqliteSession(store.caches_), connection_(store.connection_) {
      if (store.users_ == Users::any_thread) turn_ = std::unique_lock(store.mutex_);
      connection_.prepare("BEGIN").step();
    }
    ~Turn() override { connection_.roll_back(); }
    SqliteConnection& connection() override { return connection_; }

   private:
    SqliteConnection& connection_;
    std::unique_lock<std::mutex> turn_;
  };

  const Users users_;
  std::mutex mutex_;
  SqliteCaches caches_;
  SqliteConnection connection_{""};
};

}  // namespace

std::unique_ptr<Store> open_sqlite(const std::string& path, Opening opening) {
  if (opening == Opening::create) {
    create_file(path, "");  // SQLite gives its other files this one's private mode
    SqliteConnection connection(path);
    connection.script(
        "PRAGMA page_size = 4096; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; "
        "PRAGMA synchronous = FULL");
    create_sqlite_tables(connection);
  }
  return std::make_unique<SqliteStore>(path);
}

std::unique_ptr<Store> open_scratch(Users users) { return std::make_unique<ScratchStore>(users); }

}  // namespace wg::store
