#include "ledger/trust.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"
#include "ledger/ledger.hpp"

namespace wg::ledger {
namespace {

using records::Owners;
using records::Proof;

constexpr std::size_t kMaxOwnersFile = std::size_t{1} << 20;
constexpr std::size_t kMostSignedKeys = 50000;
// A search of fewer key records than this is not worth writing the file for.
constexpr std::uint64_t kWorthKeeping = 100;

[[noreturn]] void refuse_edited(std::string_view what) {
  fail(Fault::store, "the store was edited, so nothing is decided: {}. Run `writgate log verify`",
       what);
}

// Throws Fault::refused or Fault::invalid.
Proof stored_proof(const View& view, std::string_view key) {
  const auto text = view.rows.get(key);
  if (!text) fail(Fault::refused, "no owner signed it");
  return records::from_members<Proof>(json::parse(*text, "its signatures"));
}

// Why `check` failed, or nothing.
template <typename Check>
std::string objection_of(const Check& check) {
  try {
    check();
    return "";
  } catch (const Error& error) {
    if (error.fault() != Fault::refused && error.fault() != Fault::invalid) throw;
    return error.what();
  }
}

template <typename Work>
void if_possible(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.fault() == Fault::memory || error.fault() == Fault::internal) throw;
  }
}

// Returns how many records of keys there were.
std::uint64_t search_ended_keys(const View& view, Seen& seen) {
  Seen found;
  std::uint64_t count = 0;
  const store::Scan scan{.first = seen.searched <= view.head.size ? seen.searched : 0,
                         .members = {{"type", std::string(records::KeyChange::kType)}}};
  view.chained.scan(scan, [&](const store::EntryView& entry) {
    ++count;
    if (entry.line.starts_with(R"({"action":"add")")) return true;
    const Record record = records::parse_record(entry.index, entry.line, "");
    const auto& change = std::get<records::KeyChange>(record.body);
    if (change.action == records::KeyAction::retire) found.retired.push_back(change.key);
    if (change.action == records::KeyAction::revoke) found.revoked.push_back(change.key);
    return true;
  });
  seen.merge(found);
  seen.searched = view.head.size;
  return count;
}

std::uint64_t logged_serial(const View& view) {
  std::uint64_t count = 0;
  for (const std::string_view type : {records::Activation::kType, records::OwnersChange::kType}) {
    view.chained.scan({.members = {{"type", std::string(type)}}},
                      [&](const store::EntryView& /*entry*/) { return ++count > 0; });
  }
  return count;
}

// The owners with this digest, if each change since `trusted` had its quorum.
std::shared_ptr<const Owners> follow_owners(const View& view, Digest digest,
                                            const Digest& trusted) {
  std::shared_ptr<const Owners> latest;
  std::optional<Proof> later;
  for (;; digest = later->change.from.owners) {
    if (digest == Digest()) fail(Fault::refused, "they do not follow from those");
    Proof proof = stored_proof(view, row_key::owners_proof(digest));
    auto owners = std::make_shared<const Owners>(proof.change);
    if (owners->digest() != digest || proof.change.gate != view.ledger.identity().id) {
      fail(Fault::refused, "their row is of other owners");
    }
    if (later) static_cast<void>(owners->check(*later));
    if (!latest) latest = owners;
    if (digest == trusted) return latest;
    later = std::move(proof);
  }
}

// When the change that made the policy active was proposed, or the owners who took it over were.
Time signed_policy(const View& view, const Owners& owners, const Digest& policy) {
  if (!view.rows.get(row_key::kProofs) && owners.change().from.policy == policy) {
    return owners.change().proposed;
  }
  const Proof proof = stored_proof(view, row_key::kProofs);
  if (!proof.change.policy || proof.change.policy->digest != policy) {
    fail(Fault::refused, "the owners signed another");
  }
  static_cast<void>(owners.check(proof));
  return proof.change.proposed;
}

}  // namespace

std::shared_ptr<const Trust::Finding> Trust::finding_for(const View& view, const Control& control,
                                                         bool to_decide) {
  if (const std::lock_guard lock(mutex_);
      finding_ && finding_->mandate == control.mandate && !(to_decide && finding_->went_back)) {
    return finding_;
  }
  view.chained.get(row_key::kControl);  // this process may know an older row
  throw NotExamined{to_decide};
}

std::shared_ptr<const Owners> Trust::owners(const View& view) {
  return finding_for(view, view.control(), false)->owners;
}

Time Trust::last_proposed(const View& view) {
  return finding_for(view, view.control(), false)->seen.proposed;
}

void Trust::require_policy(const View& view, const Control& control, const ActivePolicy* active) {
  const auto finding = finding_for(view, control, true);
  if ((active != nullptr ? active->policy->digest : Digest()) != control.mandate.basis.policy) {
    refuse_edited("the active policy is not the one that was activated");
  }
  if (active == nullptr || finding->unsigned_policy.empty()) return;
  fail(Fault::store, "this host refuses the active policy {}, so nothing is decided: {}",
       active->policy->label(), finding->unsigned_policy);
}

std::optional<KeyRow> Trust::key(const View& view, std::string_view kid) {
  return key(view, view.control(), kid);
}

std::optional<KeyRow> Trust::key(const View& view, const Control& control, std::string_view kid) {
  auto row = find_row<KeyRow>(view.rows, row_key::key(kid));
  if (!row || !is_sealed(view.secret(), kid, *row)) return std::nullopt;
  const auto finding = finding_for(view, control, false);
  const Seen& seen = finding->seen;
  if (std::binary_search(seen.revoked.begin(), seen.revoked.end(), kid)) {
    row->state = KeyState::revoked;
  } else if (std::binary_search(seen.retired.begin(), seen.retired.end(), kid)) {
    row->state = std::max(row->state, KeyState::retired);
  }
  const bool counts = row->state == KeyState::revoked || !finding->owners ||
                      is_signed(view, *finding->owners, kid, *row);
  return counts ? row : std::nullopt;
}

bool Trust::is_revoked(const View& view, const Control& control, std::string_view kid) {
  const auto finding = finding_for(view, control, false);
  return is_key_revoked(view.rows, kid) ||
         std::binary_search(finding->seen.revoked.begin(), finding->seen.revoked.end(), kid);
}

bool Trust::is_signed(const View& view, const Owners& owners, std::string_view kid,
                      const KeyRow& row) {
  std::pair checked(owners.digest(), pack(row));
  if (const std::lock_guard lock(mutex_); signed_[std::string(kid)] == checked) return true;
  const records::KeyTerms terms = row.terms(kid);
  const std::string objection = objection_of([&] {
    if (ledger_.public_key(row).kid() != kid) fail(Fault::refused, "it is another key");
    if (owners.took_over(terms)) return;
    const Proof proof = stored_proof(view, row_key::key_proof(kid));
    if (!proof.covers(terms)) fail(Fault::refused, "the owners signed another");
    static_cast<void>(owners.check(proof));
  });
  if (!objection.empty()) return false;
  const std::lock_guard lock(mutex_);
  if (signed_.size() >= kMostSignedKeys) signed_.clear();
  signed_[std::string(kid)] = std::move(checked);
  return true;
}

void Trust::find_owners(const View& view, Finding& finding) const {
  Seen& seen = finding.seen;
  if (!owners_path_.empty() && file_exists(owners_path_)) {
    const auto held =
        records::HeldOwners::parse(read_file(owners_path_, kMaxOwnersFile), inert(owners_path_));
    if (!held.id) {
      fail(Fault::invalid, "{} has no \"id\"; write it with `writgate owners list --json`",
           inert(owners_path_));
    }
    // Whoever puts a new file on this host has the last word on it.
    if (seen.held != held.id) seen.owners = seen.held = *held.id;
  }
  const records::Basis& basis = finding.mandate.basis;
  if (seen.owners == Digest()) seen.owners = basis.owners;
  if (seen.owners == Digest()) return;

  const std::string objection =
      objection_of([&] { finding.owners = follow_owners(view, basis.owners, seen.owners); });
  if (!finding.owners) {
    fail(Fault::store,
         "the store's owners are not those that this host holds, so nothing is decided: {}",
         objection);
  }
  seen.owners = basis.owners;
  finding.unsigned_policy = objection_of([&] {
    const Time proposed = signed_policy(view, *finding.owners, basis.policy);
    if (proposed < seen.proposed) fail(Fault::refused, "it has seen a later one");
    seen.proposed = proposed;
  });
  seen.proposed = std::max(seen.proposed, finding.owners->change().proposed);
}

Trust::Finding Trust::find(const View& view, Seen seen) const {
  Finding finding{view.control().mandate, std::move(seen)};
  const Mandate& mandate = finding.mandate;
  if (!is_sealed(view.secret(), row_key::kIdentity, ledger_.identity())) {
    refuse_edited("the gate's identity is not as the gate wrote it");
  }
  if (!is_sealed(view.secret(), mandate) || mandate.basis.serial < logged_serial(view)) {
    refuse_edited("the active policy or the owners are not as the gate left them");
  }
  Seen& now = finding.seen;
  finding.went_back =
      std::tie(mandate.restored, mandate.basis.serial) < std::tie(now.restored, now.serial);
  if (!finding.went_back) {
    if (std::exchange(now.restored, mandate.restored) != mandate.restored) now.searched = 0;
    now.serial = mandate.basis.serial;
  }
  find_owners(view, finding);
  return finding;
}

void Trust::examine(NotExamined why) {
  const ForkGuard guard;
  // These are read before the store, which then cannot be behind them by chance.
  const Seen kept = read_seen(seen_path_);
  Seen seen = kept;
  if (const std::lock_guard lock(mutex_); finding_) seen.merge(finding_->seen);
  std::uint64_t key_records = 0;
  auto finding = std::make_shared<Finding>(ledger_.inspect_chained([&](const View& view) {
    Finding found = find(view, seen);
    key_records = search_ended_keys(view, found.seen);
    view.rows.confirm();
    return found;
  }));
  {
    const std::lock_guard lock(mutex_);
    finding_ = finding;
  }

  if (finding->went_back && why.to_decide) {
    ledger_.checkpoints().compare();
    ledger_.commit([&](Writer& writer) {
      writer.chained.get(row_key::kControl);
      if (writer.control().mandate != finding->mandate) return;
      writer.clock = std::max(writer.clock, seen.restored + Duration(1));
      declare_restore(writer, {.cause = "behind a policy that this host has seen"});
    });
    return;
  }
  Seen news = finding->seen;
  if (key_records < kWorthKeeping) news.searched = kept.searched;
  if (seen_path_.empty() || news == kept) return;
  // An auditor may only read. A host that cannot write there decides nothing anyway.
  if_possible([&] { keep_seen(seen_path_, finding->seen); });
}

void Trust::take_note() {
  if_possible([&] {
    ledger_.catch_up();
    examine();
  });
}

bool Trust::has_host_seen_more() {
  const Seen kept = read_seen(seen_path_);
  const std::lock_guard lock(mutex_);
  if (!finding_) return true;
  Seen both = kept;
  both.merge(finding_->seen);
  both.searched = finding_->seen.searched;  // only how far each has looked
  return both != finding_->seen;
}

void Trust::hold(const Owners& owners) const {
  if (owners_path_.empty()) return;
  if_possible([&] { replace_file(owners_path_, json::canonical(owners.to_json()) + "\n"); });
}

}  // namespace wg::ledger
