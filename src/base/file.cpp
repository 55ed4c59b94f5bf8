#include "base/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <thread>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace wg {
namespace {

// Writes `content` beside `path` and renames it into place with renameat2's `flags`.
void publish_file(const std::string& path, std::string_view content, unsigned flags) {
  const std::string draft = path + "." + to_hex(random_bytes(6));
  const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) fail_file("create", path);
  try {
    while (!content.empty()) {
      const ssize_t count = TEMP_FAILURE_RETRY(write(file.get(), content.data(), content.size()));
      if (count < 0) fail_file("write", path);
      content.remove_prefix(count);
    }
    if (fsync(file.get()) != 0) fail_file("sync", path);
    if (renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, path.c_str(), flags) != 0) {
      fail_file("create", path);
    }
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
  sync_parent(path);
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

void fail_file(std::string_view action, const std::string& path) {
  const int code = errno;
  const Fault fault = code == ENOENT   ? Fault::not_found
                      : code == EEXIST ? Fault::refused
                                       : Fault::store;
  fail(fault, "cannot {} {}: {}", action, inert(path), std::generic_category().message(code));
}

Descriptor open_file(const std::string& path, int flags) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC, 0600));
  if (!file) fail_file("open", path);
  return file;
}

bool file_exists(const std::string& path) {
  if (access(path.c_str(), F_OK) == 0) return true;
  if (errno != ENOENT && errno != ENOTDIR) fail_file("reach", path);
  return false;
}

std::string read_file(const std::string& path, std::size_t limit) {
  const Descriptor file = open_file(path, O_RDONLY);
  std::string content;
  std::array<char, 16384> block;
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), block.data(), block.size()))) {
    if (count < 0) fail_file("read", path);
    content.append(block.data(), count);
    if (content.size() > limit) {
      fail(Fault::invalid, "{} is larger than the limit of {} bytes", inert(path), limit);
    }
  }
  return content;
}

void create_file(const std::string& path, std::string_view content) {
  publish_file(path, content, RENAME_NOREPLACE);
}

void replace_file(const std::string& path, std::string_view content) {
  publish_file(path, content, 0);
}

void sync_parent(const std::string& path) {
  const std::string folder = std::filesystem::absolute(path).parent_path();
  if (fsync(open_file(folder, O_RDONLY | O_DIRECTORY).get()) != 0) fail_file("sync", folder);
}

void discard_file(std::string_view start, std::string_view end) noexcept {
  std::array<char, PATH_MAX> path{};
  if (start.size() + end.size() >= path.size()) return;
  std::copy(end.begin(), end.end(), std::copy(start.begin(), start.end(), path.begin()));
  unlink(path.data());
}

// libstdc++'s directory_iterator ends the process when memory runs out.
std::vector<std::string> names_in(const std::string& folder) {
  const auto close_listing = [](DIR* listing) { closedir(listing); };
  const std::unique_ptr<DIR, decltype(close_listing)> listing(opendir(folder.c_str()));
  std::vector<std::string> names;
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

FileLock::FileLock(const Descriptor& file, const std::string& path) : number_(file.get()) {
  using namespace std::chrono_literals;
  // Polls, because a blocking flock would wait for ever on a stopped process.
  const auto start = std::chrono::steady_clock::now();
  while (flock(number_, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK && errno != EINTR) fail_file("lock", path);
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > 30s) fail(Fault::store, "another process has held {} for 30 s", inert(path));
    std::this_thread::sleep_for(waited < 200ms ? 50us : 500us);
  }
}

FileLock::~FileLock() { flock(number_, LOCK_UN); }

TemporaryFolder::TemporaryFolder()
    : path_(std::filesystem::temp_directory_path() / "writgate-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) fail_file("create", path_);
}

TemporaryFolder::~TemporaryFolder() {
  const auto remove_one = [](const char* path, const struct stat*, int, FTW*) {
    std::remove(path);
    return 0;
  };
  nftw(path_.c_str(), remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

}  // namespace wg
