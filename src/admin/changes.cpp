#include "admin/changes.hpp"

#include <algorithm>

#include "json/canonical.hpp"
#include "json/parse.hpp"

namespace wg::admin {
namespace {

constexpr std::string_view kProposals = "~c";
constexpr std::size_t kMostProposals = 1000;
constexpr Duration kProposalLife = std::chrono::hours(7 * 24);

std::string proposal_key(std::string_view id) { return std::string(kProposals).append(id); }

std::optional<Proposal> open_proposal(const View& view, const store::Row& row) {
  const auto text = view.secret().open(row.value, row.key);
  if (!text) return std::nullopt;
  return records::from_members<Proposal>(json::parse(*text, "a change"));
}

std::string_view why_stale(const View& view, const records::Change& change) {
  const records::Basis now = view.control().mandate.basis;
  if (change.from.owners != now.owners) return "the owners have changed since it was proposed";
  // A person may take days to use an invitation, which names no policy.
  if (change.from != now && !change.invitation)
    return "the policy has changed since it was proposed";
  return view.now >= change.proposed + kProposalLife ? "it was proposed over 7 days ago" : "";
}

bool is_same_change(records::Change one, const records::Change& other) {
  one.proposed = other.proposed;
  return one.digest() == other.digest();
}

}  // namespace

void date_change(const View& view, records::Change& change) {
  change.gate = view.ledger.identity().id;
  change.from = view.control().mandate.basis;
  change.proposed = std::max(view.clock, view.ledger.trust().last_proposed(view) + Duration(1));
}

json::Object propose(Writer& writer, Proposal proposal) {
  date_change(writer, proposal.proof.change);
  std::size_t waiting = 0;
  bool is_new = true;
  writer.rows.each(kProposals, [&](const store::Row& row) {
    auto other = open_proposal(writer, row);
    if (!other || !why_stale(writer, other->proof.change).empty()) {
      writer.draft.remove(row.key);
    } else if (is_same_change(other->proof.change, proposal.proof.change)) {
      proposal = std::move(*other);
      is_new = false;
    } else {
      ++waiting;
    }
    return is_new;
  });
  if (is_new && waiting >= kMostProposals) {
    fail(Fault::refused, "{} changes wait for the owners; have some signed, or drop them", waiting);
  }
  if (is_new) keep_proposal(writer, proposal);
  json::Object answer = describe_change(writer, proposal);
  answer.set("ok", false);
  return answer;
}

void require_current(const View& view, const records::Change& change) {
  if (const std::string_view why = why_stale(view, change); !why.empty()) {
    fail(Fault::refused, "{} can no longer take effect: {}. Propose it again", change.id(), why);
  }
}

std::vector<std::string> require_quorum(const View& view, const records::Proof* proof) {
  const auto owners = view.ledger.trust().owners(view);
  if (!owners && proof == nullptr) return {};
  if (!owners || proof == nullptr) fail(Fault::refused, "the owners have just changed; try again");
  require_current(view, proof->change);
  return owners->check(*proof);
}

Proposal find_proposal(const View& view, std::string_view id) {
  const std::string key = proposal_key(id);
  const auto sealed = view.rows.get(key);
  auto found = sealed ? open_proposal(view, {key, *sealed}) : std::nullopt;
  if (!found) {
    fail(
        Fault::not_found,
        "no change {} waits; it may have taken effect, or been dropped. See `writgate change list`",
        quote(id));
  }
  return std::move(*found);
}

void keep_proposal(Writer& writer, const Proposal& proposal) {
  const std::string key = proposal_key(proposal.proof.change.id());
  writer.draft.put(key, writer.secret().seal(json::canonical(records::to_members(proposal)), key));
}

void drop_proposal(Writer& writer, std::string_view id) { writer.draft.remove(proposal_key(id)); }

json::Object describe_change(const View& view, const Proposal& proposal) {
  const records::Change& change = proposal.proof.change;
  json::Object shown{{"by", proposal.by},
                     {"change", change.id()},
                     {"expires", format_time(change.proposed + kProposalLife)},
                     {"kind", change.kind()},
                     {"proposed", format_time(change.proposed)},
                     {"terms", records::to_members(change)}};
  if (const std::string_view why = why_stale(view, change); !why.empty()) shown.set("stale", why);
  const auto owners = view.ledger.trust().owners(view);
  json::Array names;
  if (owners && owners->digest() == change.from.owners) {
    for (const std::string& signature : proposal.proof.signatures) {
      names.emplace_back(owners->signer_of(signature, change));
    }
  }
  shown.set("needs", owners ? std::max<std::int64_t>(owners->quorum() - std::ssize(names), 0) : 0);
  shown.set("signed_by", std::move(names));
  return shown;
}

json::Value list_changes(Ledger& ledger) {
  return ledger.inspect([&](const View& view) -> json::Value {
    json::Array changes;
    view.rows.each(kProposals, [&](const store::Row& row) {
      if (const auto proposal = open_proposal(view, row)) {
        changes.emplace_back(describe_change(view, *proposal));
      }
      return true;
    });
    std::ranges::sort(changes, {},
                      [](const json::Value& one) { return one.at("proposed").string(); });
    return json::Object{{"changes", std::move(changes)}};
  });
}

}  // namespace wg::admin
