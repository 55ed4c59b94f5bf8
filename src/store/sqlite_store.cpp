#include "store/sqlite_store.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/fork.hpp"
#include "base/text.hpp"
#include "store/sqlite_session.hpp"

namespace wg::store {
namespace {

using ConnectionPtr = std::unique_ptr<SqliteConnection>;

class SqliteStore final : public Store {
 public:
  explicit SqliteStore(std::string path) : path_(std::move(path)), lock_path_(path_ + "-lock") {
    idle_readers_.reserve(kMaxIdleReaders);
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

  class Reading final : public SqliteSession {
   public:
    explicit Reading(SqliteStore& store)
        : SqliteSession(store.journals_), store_(store), connection_(store.take_reader()) {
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
        : SqliteSession(store.journals_), writer_(store.writer_), turn_(std::move(turn)) {}
    ~Glancing() override {
      if (!writer_->roll_back()) writer_.reset();
    }
    SqliteConnection& connection() override { return *writer_; }

   private:
    ConnectionPtr& writer_;
    std::unique_lock<std::mutex> turn_;
  };

  // SQLite up to 3.51.2 can corrupt a WAL database when one connection writes while another
  // checkpoints, and it checkpoints after dropping its own write lock. The lock file covers both.
  class Writing final : public SqliteSession {
   public:
    explicit Writing(SqliteStore& store)
        : SqliteSession(store.journals_),
          store_(store),
          turn_(store.writer_mutex_),
          lock_(store.lock_file(), store.lock_path_) {
      is_first_ = !store.writer_;
      if (is_first_) store.writer_ = store.connect_writer();
      if (store.writer_->has_moved()) store.fail_replaced();
    }
    ~Writing() override {
      if (!store_.writer_->roll_back()) store_.writer_.reset();
    }
    SqliteConnection& connection() override { return *store_.writer_; }
    // A journal would save nothing for a command that commits once.
    [[nodiscard]] bool folds() const override { return is_first_; }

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

  [[nodiscard]] ConnectionPtr connect() const {
    auto connection = std::make_unique<SqliteConnection>(path_);
    // Connections are made as they are needed, and each must be to the file of the first.
    struct stat file {};
    if (stat(path_.c_str(), &file) != 0) fail_replaced();
    ino_t first = 0;
    if (!inode_.compare_exchange_strong(first, file.st_ino) && first != file.st_ino) {
      fail_replaced();
    }
    check_sqlite_format(*connection, path_);
    // Any connection may be the last to close, which checkpoints.
    connection->script("PRAGMA synchronous = FULL");
    // The first connection recovers what a dead process wrote, even if it never lived to sync it.
    // Nothing may be answered or signed from that while a power cut could still take it back.
    if (!wal_synced_) {
      connection->sync_wal();
      wal_synced_ = true;
    }
    return connection;
  }

  [[nodiscard]] ConnectionPtr connect_writer() const {
    ConnectionPtr connection = connect();
    connection->script(
        "PRAGMA journal_mode = WAL; PRAGMA secure_delete = FAST; PRAGMA cache_size = -16384;"
        "PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 67108864");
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
    const Writing exclusive(*this);
    const ConnectionPtr connection = connect();
    connection->script("PRAGMA busy_timeout = 20");
    return connection->number("PRAGMA wal_checkpoint(TRUNCATE)") == 0;
  }

  // A child must neither use nor close its parent's connections. Even new ones would share SQLite's
  // record of locks that only the parent holds. So none is open across a fork.
  void close_all() noexcept {
    for (const ConnectionPtr& reader : idle_readers_) reader->keep_wal_on_close();
    if (writer_) writer_->keep_wal_on_close();
    idle_readers_.clear();
    writer_.reset();
    lock_file_ = Descriptor();
    wal_synced_ = false;
  }

  const std::string path_;
  const std::string lock_path_;
  JournalCache journals_;
  std::mutex readers_mutex_;
  std::vector<ConnectionPtr> idle_readers_;
  std::mutex writer_mutex_;
  ConnectionPtr writer_;
  Descriptor lock_file_;
  mutable std::atomic<ino_t> inode_ = 0;
  mutable std::atomic<bool> wal_synced_ = false;
  BeforeFork before_fork_{[this] { close_all(); }};
};

class ScratchStore final : public Store {
 public:
  explicit ScratchStore(Users users) : users_(users) {
    connection_.script("PRAGMA journal_mode = MEMORY; PRAGMA cache_size = -16384");
    create_sqlite_tables(connection_);
  }
  std::unique_ptr<Reader> read() override { return write(); }
  std::unique_ptr<Transaction> write() override { return std::make_unique<Turn>(*this); }
  void scrub() override {}  // it has no WAL, so nothing outlives an overwrite

 private:
  class Turn final : public SqliteSession {
   public:
    explicit Turn(ScratchStore& store)
        : SqliteSession(store.journals_), connection_(store.connection_) {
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
  JournalCache journals_;
  SqliteConnection connection_{""};
};

}  // namespace

std::unique_ptr<Store> open_sqlite(const std::string& path, Opening opening) {
  if (opening == Opening::create) {
    create_file(path, "");  // SQLite gives its other files this one's private mode
    SqliteConnection connection(path);
    connection.script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
    create_sqlite_tables(connection);
  } else {
    SqliteConnection connection(path);
    connection.keep_wal_on_close();
    upgrade_sqlite_tables(connection);
  }
  auto store = std::make_unique<SqliteStore>(path);
  store->read();  // so that a missing or foreign file is refused now
  return store;
}

std::unique_ptr<Store> open_scratch(Users users) { return std::make_unique<ScratchStore>(users); }

}  // namespace wg::store
