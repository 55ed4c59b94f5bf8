#include "ledger/seen.hpp"

#include <algorithm>
#include <filesystem>

#include "base/file.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"
#include "ledger/checkpoints.hpp"

namespace wg::ledger {
namespace {

constexpr std::size_t kMaxSeenSize = std::size_t{256} << 20;

void unite(std::vector<std::string>& kids, const std::vector<std::string>& more) {
  kids.insert(kids.end(), more.begin(), more.end());
  std::ranges::sort(kids);
  kids.erase(std::unique(kids.begin(), kids.end()), kids.end());
}

}  // namespace

void Seen::merge(const Seen& other) {
  if (std::tie(other.restored, other.serial, other.searched) >
      std::tie(restored, serial, searched)) {
    std::tie(restored, serial, searched) = std::tie(other.restored, other.serial, other.searched);
  }
  unite(retired, other.retired);
  unite(revoked, other.revoked);
  if (other.owners != Digest() && (other.held != held || other.proposed >= proposed)) {
    std::tie(owners, held, proposed) = std::tie(other.owners, other.held, other.proposed);
  }
}

Seen read_seen(const std::string& path) {
  if (path.empty() || !file_exists(path)) return {};
  const std::string text = read_file(path, kMaxSeenSize);
  try {
    return records::from_members<Seen>(json::parse(trim_saved_text(text), "it"));
  } catch (const Error& error) {
    if (error.fault() != Fault::invalid) throw;
    fail(Fault::store, "{} is damaged ({}); put back a copy of it, or remove it", inert(path),
         error.what());
  }
}

void keep_seen(const std::string& path, const Seen& seen) {
  const FolderLock lock(std::filesystem::path(path).parent_path());
  Seen all = read_seen(path);
  all.merge(seen);
  replace_file(path, json::canonical(records::to_members(all)) + "\n");
}

}  // namespace wg::ledger
