#pragma once

#include "ledger/ledger.hpp"
#include "records/change.hpp"

// Changes that wait for the owners' signatures. They are unlogged until they take effect.
namespace wg::admin {

using ledger::Ledger;
using ledger::View;
using ledger::Writer;

struct Proposal {
  records::Proof proof;
  std::string by;                  // as typed
  std::optional<json::Value> jwk;  // of a key
  std::string text;                // of a policy

  static void members(auto& s, auto&& f) {
    f("proof", s.proof);
    f.always("by", s.by);
    f("jwk", s.jwk);
    f("text", s.text);
  }
};

// Gives the change this gate's name and present state, and a time.
void date_change(const View& view, records::Change& change);

// Keeps a proposal, unless just that one waits already. Returns it as `describe_change` does, with
// "ok": false, since nothing has changed yet.
json::Object propose(Writer& writer, Proposal proposal);

// The names that signed. Throws Fault::refused unless the gate has no owners and there is no proof,
// or a quorum of its owners signed this change, from the state that the gate is in.
std::vector<std::string> require_quorum(const View& view, const records::Proof* proof);

// Throws Fault::not_found.
Proposal find_proposal(const View& view, std::string_view id);
void keep_proposal(Writer& writer, const Proposal& proposal);
void drop_proposal(Writer& writer, std::string_view id);

// Throws Fault::refused if the change can no longer take effect.
void require_current(const View& view, const records::Change& change);

// {"change", "kind", "terms", "by", "proposed", "expires", "signed_by", "needs", "stale"?}
json::Object describe_change(const View& view, const Proposal& proposal);
// {"changes"}, oldest first.
json::Value list_changes(Ledger& ledger);

}  // namespace wg::admin
