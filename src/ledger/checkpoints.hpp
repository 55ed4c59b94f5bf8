#pragma once

#include <fcntl.h>

#include <atomic>

#include "base/file.hpp"
#include "base/fork.hpp"
#include "ledger/view.hpp"
#include "log/checkpoint.hpp"
#include "log/merkle.hpp"

// A gate keeps its latest checkpoint in a file, outside the store. A store that does not extend
// that checkpoint has gone back in time.
namespace wg::ledger {

// Whether the log in `view` starts with the log that `checkpoint` was made of.
[[nodiscard]] bool extends(const View& view, const log::Checkpoint& checkpoint);

// Keeps the processes of one folder from replacing a newer file with an older one.
class FolderLock {
 public:
  explicit FolderLock(const std::string& folder)
      : folder_(open_file(folder, O_RDONLY | O_DIRECTORY)), lock_(folder_, folder) {}

 private:
  ForkGuard guard_;
  Descriptor folder_;
  FileLock lock_;
};

class Checkpoints {
 public:
  // With an empty `path` there is no file.
  Checkpoints(Ledger& ledger, std::string path) : ledger_(ledger), path_(std::move(path)) {}

  [[nodiscard]] const std::string& path() const { return path_; }
  // The file's content, unchecked, if it is there.
  [[nodiscard]] std::optional<std::string> note() const;
  // The checkpoint in it. Throws Fault::store if it is not the gate's own.
  [[nodiscard]] std::optional<log::Checkpoint> read() const;

  // Brings the file up to date, and returns the signed note. It covers the records that are
  // chained, all of which are durable.
  std::string write();
  // The same, unless some process has written the file within `limit`. Returns the file's age.
  Duration write_if_older(Duration limit);
  // Declares a restore if the store is behind the file, or is a backup.
  void compare();
  // Throws Fault::store unless the file can be kept. Once it could, this costs nothing.
  void require_place();

 private:
  [[nodiscard]] std::string folder() const;
  [[nodiscard]] std::string time_path() const { return path_ + ".time"; }
  [[nodiscard]] bool is_behind(const std::optional<log::Checkpoint>& checkpoint) const;
  std::string write_locked();
  void give_up(const log::Checkpoint& checkpoint);

  Ledger& ledger_;
  const std::string path_;
  std::atomic<bool> has_place_ = false;
};

}  // namespace wg::ledger
