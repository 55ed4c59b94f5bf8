#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace wg {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();
  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

// Throws "cannot ACTION PATH: " and errno's meaning.
[[noreturn]] void fail_file(std::string_view action, const std::string& path);

// open(2) with O_CLOEXEC; a file that it creates has mode 0600.
Descriptor open_file(const std::string& path, int flags);
[[nodiscard]] bool file_exists(const std::string& path);
// Refuses a file of more than `limit` bytes.
std::string read_file(const std::string& path, std::size_t limit);

// Both are atomic, durable when they return, and leave a file of mode 0600.
void create_file(const std::string& path, std::string_view content);  // never overwrites
void replace_file(const std::string& path, std::string_view content);
// Makes the names in the folder that holds `path` durable.
void sync_parent(const std::string& path);

// Removes the file whose path is the two joined, if it can. For destructors: it needs no memory.
void discard_file(std::string_view start, std::string_view end) noexcept;
// The names in a folder, as far as it can be read.
std::vector<std::string> names_in(const std::string& folder);

// Holds flock(2) on an open file, against every other opening of it in any process.
class FileLock {
 public:
  // Waits up to 30 s. `path` is for the message.
  FileLock(const Descriptor& file, const std::string& path);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  int number_;
};

// A private folder under the system's temporary one, removed with all that is in it.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();
  [[nodiscard]] const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  std::string path_;
};

}  // namespace wg
