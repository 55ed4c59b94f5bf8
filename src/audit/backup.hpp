#pragma once

#include "audit/walk.hpp"

namespace wg::audit {

// Gives what writgate.h describes. The copy is marked, so that any gate which opens it starts
// paused. It holds no key.
json::Value back_up(ledger::Ledger& ledger, const std::string& file);

// A store's file under another name until it is whole. Unless it is published, it is removed.
class PartialFile {
 public:
  explicit PartialFile(std::string target);
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile();
  [[nodiscard]] const std::string& path() const { return path_; }
  void publish() const;

 private:
  std::string target_;
  std::string path_;
};

// Never overwrites, and is durable when it returns.
void move_file(const std::string& from, const std::string& to);
// Refuses a URL.
std::string backup_path(const std::string& file);

}  // namespace wg::audit
