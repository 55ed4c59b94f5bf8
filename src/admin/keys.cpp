#include "admin/keys.hpp"

#include <algorithm>

#include <set>
#include "base/error.hpp"
#include "base/text.hpp"
#include "envelope/writ.hpp"
#include "json/canonical.hpp"
#include "log/checkpoint.hpp"
#include "requests/closures.hpp"

namespace wg::admin {
namespace {

constexpr std::size_t kMaxOwnerName = 256;
constexpr std::size_t kMaxOwnerRoles = 100;

void check_owner_name(std::string_view name, std::string_view what) {
  if (name.empty() || name.size() > kMaxOwnerName || inert(name) != name ||
      trim_saved_text(name) != name) {
    fail(Fault::invalid, "{} must be 1 to {} bytes of visible text with no space around it, not {}",
         what, kMaxOwnerName, quote(name));
  }
}

json::Value describe_key(std::string_view kid, const KeyRow& row) {
  json::Object described{{"added", format_time(row.added)},
                         {"kid", kid},
                         {"owner", row.owner},
                         {"role", name_of(row.role)},
                         {"roles", json::array_of(row.roles)},
                         {"state", name_of(row.state)}};
  if (row.role != Role::helper) {
    described.set("alg", crypto::algorithm_name(row.algorithm));
    described.set("jwk", crypto::PublicKey::from_raw(row.algorithm, row.raw).jwk());
  }
  if (!row.tenant.empty()) described.set("tenant", row.tenant);
  return described;
}

KeyRow require_key(store::Reader& rows, std::string_view kid) {
  auto row = find_row<KeyRow>(rows, row_key::key(kid));
  if (!row) fail(Fault::not_found, "this gate has no key {}; see `writgate key list`", quote(kid));
  return std::move(*row);
}

// A person's name is evidence; an agent's or a service's is not.
records::Event key_event(records::KeyChange change, const std::string& owner) {
  const bool is_agent = change.role == Role::agent;
  if (!is_agent && change.role != Role::approver) change.owner = owner;
  return {.body = std::move(change), .agent = is_agent ? owner : ""};
}

json::Value end_keys(Writer& writer, const std::vector<std::string>& kids, KeyState state,
                     std::string_view by) {
  json::Array changed;
  for (const std::string& kid : kids) {
    const KeyRow row = require_key(writer.rows, kid);
    if (row.state >= state) continue;
    const auto action =
        state == KeyState::retired ? records::KeyAction::retire : records::KeyAction::revoke;
    writer.append(key_event({action, kid, row.role, std::string(by)}, row.owner));
    changed.push_back(describe_key(kid, require_key(writer.rows, kid)));
  }
  const std::size_t closed =
      state == KeyState::revoked ? requests::close_revoked_requests(writer) : 0;
  return json::Object{{"closed", closed}, {"keys", std::move(changed)}};
}

// False if it is registered for just that. Throws if it cannot be.
bool is_new_key(const View& view, const crypto::PublicKey& key, const Owner& owner) {
  check_owner(owner);
  if (const auto known = find_row<KeyRow>(view.rows, row_key::key(key.kid()))) {
    if (known->state != KeyState::live) {
      fail(Fault::refused, "the key {} is {}, and cannot come back; generate a new one", key.kid(),
           name_of(known->state));
    }
    if (known->role == owner.role && known->owner == owner.name && known->roles == owner.roles &&
        known->tenant == owner.tenant)
      return false;
    fail(Fault::refused,
         "the key {} is already registered, for the {} {}; a key has one owner and one role, and "
         "an approver's roles never change, so generate another",
         key.kid(), name_of(known->role), quote(known->owner));
  }
  const auto identity = get_row<ledger::Identity>(view.rows, row_key::kIdentity);
  if (log::VerifierKey::parse(identity.log_key).key.kid() == key.kid()) {
    fail(Fault::refused, "the key {} signs this gate's checkpoints; a key has one role", key.kid());
  }
  return true;
}

// Whether a logged request had a writ that was handed to this key.
bool has_helped(const View& view, std::string_view kid) {
  bool found = false;
  view.chained.scan({.newest_first = true, .containing = {json::canonical(kid)}},
                    [&](const store::EntryView& entry) {
                      const auto record = records::parse_record(entry.index, entry.line, "");
                      const auto* decision = record.as<records::Decision>();
                      found = decision != nullptr && !decision->writ_keys.empty() &&
                              std::count(decision->writ_keys.begin() + 1, decision->writ_keys.end(),
                                         kid) > 0;
                      return !found;
                    });
  return found;
}

// The keys that the store has as live, and this host does not believe.
std::set<std::string> refused_keys(Ledger& ledger) {
  std::set<std::string> refused;
  const auto each_live = [&](const std::function<bool(const View&, std::string_view)>& believes) {
    ledger.inspect([&](const View& view) {
      refused.clear();
      ledger::each_key(view.rows, [&](std::string_view kid, const KeyRow& key) {
        if (key.state == KeyState::live && !believes(view, kid)) refused.emplace(kid);
      });
    });
  };
  try {
    each_live([&](const View& view, std::string_view kid) {
      const auto believed = ledger.trust().key(view, kid);
      return believed && believed->state == KeyState::live;
    });
  } catch (const Error& error) {
    // A host that distrusts the whole store believes no key, and an operator still needs the list.
    if (error.fault() != Fault::store) throw;
    each_live([](const View& /*view*/, std::string_view /*kid*/) { return false; });
  }
  return refused;
}

// Runs `end`, and has this host remember the keys that it ends.
json::Value end_for_good(Ledger& ledger, const std::function<json::Value(Writer&)>& end) {
  json::Value report;
  ledger.write([&](Writer& writer) { report = end(writer); });
  ledger.trust().take_note();
  return report;
}

json::Value end_key(Ledger& ledger, std::string_view kid, KeyState state, std::string_view by) {
  return end_for_good(
      ledger, [&](Writer& writer) { return end_keys(writer, {std::string(kid)}, state, by); });
}

}  // namespace

void check_owner(const Owner& owner) {
  if (owner.role == Role::helper) {
    fail(Fault::invalid, "a helper's key is not registered; hand it a writ");
  }
  check_owner_name(owner.name, "the name of a key's owner");
  for (const std::string& role : owner.roles) check_owner_name(role, "a role");
  if (owner.roles.size() > kMaxOwnerRoles) {
    fail(Fault::invalid, "a key has at most {} roles", kMaxOwnerRoles);
  }
  if (owner.role == Role::approver && owner.roles.empty()) {
    fail(Fault::invalid, "an approver's key needs the approver's roles");
  }
  if (owner.role != Role::approver && owner.role != Role::approval_service &&
      (!owner.roles.empty() || !owner.tenant.empty())) {
    fail(Fault::invalid,
         "only the key of an approver or an approval service has roles or a tenant");
  }
  if (!owner.tenant.empty()) check_owner_name(owner.tenant, "a tenant");
}

void register_key(Writer& writer, const crypto::PublicKey& key, const Owner& owner,
                  std::string_view by, const std::optional<PasskeyRow>& passkey,
                  const records::Proof* proof) {
  if (!is_new_key(writer, key, owner)) return;
  if (proof != nullptr && !proof->covers(owner.terms(key.kid()))) {
    fail(Fault::refused, "the owners signed for another key");
  }
  records::KeyChange change{.action = records::KeyAction::add,
                            .key = key.kid(),
                            .role = owner.role,
                            .by = std::string(by),
                            .jwk = key.jwk(),
                            .roles = owner.roles,
                            .tenant = owner.tenant};
  if (passkey) change.passkey = passkey->logged();
  // A gate that is being founded has no identity yet, and no owners.
  if (!writer.ledger.identity().id.empty()) change.signed_by = require_quorum(writer, proof);
  records::KeyChange::Evidence evidence{owner.name};
  if (proof != nullptr) evidence.proof = *proof;
  writer.append(key_event(std::move(change), owner.name), {records::to_members(evidence)});
}

json::Value add_key(Ledger& ledger, const crypto::PublicKey& key, const Owner& owner,
                    std::string_view by) {
  json::Value answer;
  ledger.write([&](Writer& writer) {
    if (is_new_key(writer, key, owner) && ledger.trust().owners(writer)) {
      answer = propose(writer, {{{.key = owner.terms(key.kid())}}, std::string(by), key.jwk()});
      return;
    }
    register_key(writer, key, owner, by);
    answer = describe_key(key.kid(), require_key(writer.rows, key.kid()));
  });
  return answer;
}

json::Value list_keys(Ledger& ledger) {
  const std::set<std::string> refused = refused_keys(ledger);
  std::vector<std::pair<std::string, KeyRow>> rows;
  std::map<std::string, PasskeyRow> passkeys;
  ledger.inspect([&](View& view) {
    rows.clear();
    view.rows.each(row_key::kPasskeys, [&](const store::Row& row) {
      passkeys.emplace(row.key, unpack<PasskeyRow>(row.value));
      return true;
    });
    ledger::each_key(view.rows,
                     [&](std::string_view kid, const KeyRow& key) { rows.emplace_back(kid, key); });
  });
  std::stable_sort(rows.begin(), rows.end(),
                   [](const auto& a, const auto& b) { return a.second.added < b.second.added; });
  json::Array keys;
  for (const auto& [kid, row] : rows) {
    json::Value& key = keys.emplace_back(describe_key(kid, row));
    if (refused.contains(kid)) key.object().set("refused", true);
    const auto passkey = passkeys.find(row_key::passkey(kid));
    if (passkey != passkeys.end())
      key.object().set("passkey", records::to_members(passkey->second.logged()));
  }
  return json::Object{{"keys", std::move(keys)}};
}

json::Value retire_key(Ledger& ledger, std::string_view kid, std::string_view by) {
  return end_key(ledger, kid, KeyState::retired, by);
}

json::Value revoke_key(Ledger& ledger, std::string_view kid, std::string_view by) {
  const auto is_known = [&](const View& view) {
    return view.rows.get(row_key::key(kid)).has_value();
  };
  if (!ledger.read(is_known)) {
    ledger.catch_up();
    if (ledger.inspect([&](const View& view) { return has_helped(view, kid); })) {
      return revoke_helper(ledger, kid, by);
    }
  }
  return end_key(ledger, kid, KeyState::revoked, by);
}

json::Value revoke_helper(Ledger& ledger, std::string_view kid, std::string_view by) {
  if (from_base64url(kid).value_or("").size() != sizeof(Digest)) {
    fail(Fault::invalid, "{} is not a key's id, which has 43 characters", quote(kid));
  }
  return end_for_good(ledger, [&](Writer& writer) {
    const std::vector kids{std::string(kid)};
    const bool is_new = !writer.rows.get(row_key::key(kid));
    if (is_new) {
      writer.append(
          {records::KeyChange{records::KeyAction::revoke, kids[0], Role::helper, std::string(by)}});
    }
    json::Value report = end_keys(writer, kids, KeyState::revoked, by);
    if (is_new)
      report.object().set("keys", json::Array{describe_key(kid, require_key(writer.rows, kid))});
    return report;
  });
}

json::Value revoke_writ(Ledger& ledger, std::string_view id, std::string_view by) {
  envelope::check_writ_id(id);
  ledger.catch_up();
  bool used = false;
  ledger.inspect([&](const View& view) {
    view.chained.scan({.label = std::string(records::writ_label(view.secret(), id).view())},
                      [&](const store::EntryView& /*entry*/) { return !(used = true); });
  });
  std::size_t closed = 0;
  ledger.write([&](Writer& writer) {
    if (!ledger::is_writ_revoked(writer.rows, id, {})) {
      writer.append({records::WritRevocation{std::string(id), std::string(by)}});
    }
    closed = requests::close_revoked_requests(writer);
  });
  return json::Object{{"closed", closed}, {"id", id}, {"used", used}};
}

json::Value revoke_agent(Ledger& ledger, std::string_view agent, std::string_view by) {
  return end_for_good(ledger, [&](Writer& writer) {
    std::vector<std::string> kids;
    ledger::each_key(writer.rows, [&](std::string_view kid, const KeyRow& key) {
      if (key.role == Role::agent && key.owner == agent) kids.emplace_back(kid);
    });
    if (kids.empty()) fail(Fault::not_found, "this gate has no key of the agent {}", quote(agent));
    return end_keys(writer, kids, KeyState::revoked, by);
  });
}

}  // namespace wg::admin
