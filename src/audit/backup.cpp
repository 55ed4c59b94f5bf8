#include "audit/backup.hpp"

#include <fcntl.h>

#include <cstdio>
#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "store/copy.hpp"

namespace wg::audit {

PartialFile::PartialFile(std::string target)
    : target_(std::move(target)), path_(target_ + ".partial-" + to_hex(random_bytes(4))) {}

PartialFile::~PartialFile() {
  for (const char* suffix : {"", "-wal", "-shm", "-lock"}) discard_file(path_, suffix);
}

void PartialFile::publish() const { move_file(path_, target_); }

void move_file(const std::string& from, const std::string& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) != 0) {
    fail_file("create", to);
  }
  sync_parent(to);
}

std::string backup_path(const std::string& file) {
  if (file.empty() || file.find("://") != std::string::npos) {
    fail(Fault::invalid, "a backup is named by a file's path");
  }
  return std::filesystem::absolute(file);
}

json::Value back_up(ledger::Ledger& ledger, const std::string& file) {
  const std::string path = backup_path(file);
  if (file_exists(path)) fail(Fault::refused, "{} exists; name a new file", inert(path));
  const PartialFile copy(path);
  std::uint64_t size = 0;
  // Through `inspect`, which first chains what this process has committed.
  ledger.inspect([&](const ledger::View& view) {
    const auto to = store::open(copy.path(), store::Opening::create);
    size = store::copy(view.rows, *to);
    view.rows.confirm();  // a backup must hold nothing that its store could still lose
    to->write()->commit({.rows = {{ledger::row_key::kBackupMark, ""}}});
    to->scrub();  // which leaves all of a SQLite store in its one main file
  });
  copy.publish();
  return json::Object{{"file", path}, {"size", size}};
}

}  // namespace wg::audit
