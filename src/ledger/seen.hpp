#pragma once

#include "records/members.hpp"

// What the processes of one host have seen of the gate's keys, policies and owners. It is kept in a
// file beside the checkpoint, so that putting old rows back in the store undoes none of it.
namespace wg::ledger {

struct Seen {
  // Of the latest Mandate.
  std::uint64_t serial = 0;
  Time restored;
  // The records before this one have been searched for keys that ended.
  std::uint64_t searched = 0;
  std::vector<std::string> retired;  // these two are sorted
  std::vector<std::string> revoked;
  // The latest owners, those of the owners' file that they were reached from, and when the latest
  // change of policy or owners was proposed.
  Digest owners;
  Digest held;
  Time proposed;

  bool operator==(const Seen&) const = default;
  // Keeps the later of each.
  void merge(const Seen& other);

  static void members(auto& s, auto&& f) {
    f("serial", s.serial);
    f("restored", s.restored);
    f("searched", s.searched);
    f("retired", s.retired);
    f("revoked", s.revoked);
    f("owners", s.owners);
    f("held", s.held);
    f("proposed", s.proposed);
  }
};

// A missing file, or an empty path, has seen nothing. Throws Fault::store for one that is damaged.
Seen read_seen(const std::string& path);
// Merges it into the file.
void keep_seen(const std::string& path, const Seen& seen);

}  // namespace wg::ledger
