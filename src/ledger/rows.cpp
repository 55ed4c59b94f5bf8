#include "ledger/rows.hpp"

#include <algorithm>

#include "crypto/hash.hpp"

namespace wg::ledger {
namespace {

std::string joined(std::initializer_list<std::string_view> parts) {
  std::string key;
  key.reserve(48);
  for (const std::string_view part : parts) key += part;
  return key;
}

constexpr std::string_view kNul("\0", 1);

std::string_view letter_of(State state) {
  return state == State::running ? "a" : state == State::queued ? "q" : "w";
}

}  // namespace

bool Control::is_paused(std::string_view capability) const {
  const auto& some = paused_capabilities;
  return paused || restored || std::find(some.begin(), some.end(), capability) != some.end();
}

PasskeyRow PasskeyRow::from(const records::Passkey& logged) {
  return {logged.origin, from_base64url(logged.credential).value_or("")};
}

std::vector<Tag> OpenRequest::resources() const {
  std::vector<Tag> all;
  for (const Target& target : targets) {
    all.insert(all.end(), target.resources.begin(), target.resources.end());
  }
  std::sort(all.begin(), all.end());
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

namespace row_key {

std::string key(std::string_view kid) { return joined({kKeys, kid}); }
std::string revoked_links(std::string_view writ) {
  return joined({kRevokedLinks, writ.substr(0, writ.find('/'))});
}
std::string key_proof(std::string_view kid) { return joined({kProofs, "k", kid}); }
std::string owners_proof(const Digest& owners) { return joined({kProofs, "o", owners.view()}); }
std::string passkey(std::string_view kid) { return joined({kPasskeys, kid}); }
std::string credential(std::string_view id) { return joined({"M", crypto::sha256(id).view()}); }
std::string open_requests(State state) { return joined({"J", letter_of(state)}); }
std::string deadline(Time time, const Tag& request) {
  return joined({kDeadlines, big_endian(time.time_since_epoch().count()), request.view()});
}
std::string policies(std::string_view name) { return joined({"P", name, kNul}); }
std::string activation(std::uint64_t number) { return joined({kActivations, big_endian(number)}); }
std::string request(const Tag& name) { return joined({kRequests, name.view()}); }
std::string request_records(const Tag& name) { return joined({kRequests, name.view(), "r"}); }
std::string resource(const Tag& resource) { return joined({"S", resource.view()}); }
std::string same_writes(const Target& target) {
  const Tag& near = target.resources.empty() ? target.sameness : target.resources[0];
  return joined({"S", near.view(), "d", target.sameness.view()});
}
std::string counter(const CounterName& counter) {
  return joined({"S", counter.scope.view(), "c", counter.kind.view()});
}
std::string subtree(int level, std::uint64_t index) {
  return joined({"T", std::string(1, static_cast<char>(level)), big_endian(index)});
}
std::string span(std::uint64_t number) { return joined({kSpans, big_endian(number)}); }
std::string pending_count(State state, std::string_view agent, std::string_view capability) {
  return joined({"W", agent, kNul, capability, kNul, letter_of(state)});
}
std::string cap(const Tag& cap) { return joined({"X", cap.view()}); }

std::string describe(std::string_view key) {
  const std::string_view rest = key.substr(std::min<std::size_t>(key.size(), 1));
  switch (key.empty() ? '\0' : key[0]) {
    case 'B':
      return "the revocation of the writ " + inert(rest);
    case 'C':
      return "the active policy and pauses";
    case 'D':
      return "the list of deadlines";
    case 'H':
      return "the head of the log";
    case 'I':
      return "the gate's identity";
    case 'J':
      return "the list of open requests";
    case 'K':
      return "the key " + inert(rest);
    case 'L':
      return "the owners' signatures of a change";
    case 'M':
      return "a passkey's credential id";
    case 'N':
      return "the passkey " + inert(rest);
    case 'P':
      return "a version of the policy " + inert(rest.substr(0, rest.find('\0')));
    case 'R':
      return "the request " + records::request_name(Tag::from(rest.substr(0, 16)).value_or(Tag()));
    case 'S':
      return rest.size() <= 16 ? "a resource's hold and revision"
             : rest[16] == 'c' ? "a limit's counter"
                               : "a write's mark against duplicates";
    case 'T':
      return "a node of the Merkle tree";
    case 'U':
      return "the times of a run of records";
    case 'V':
      return "the policy's history";
    case 'W':
      return "the count of waiting requests of " + inert(rest.substr(0, rest.find('\0')));
    case 'X':
      return "the count of waiting requests of a user or a resource";
    default:
      return "an unknown row";
  }
}

}  // namespace row_key

RequestRow require_request(store::Reader& rows, const Tag& name) {
  auto row = find_row<RequestRow>(rows, row_key::request(name));
  if (!row) fail(Fault::not_found, "this gate has no request {}", records::request_name(name));
  if (row->is_open() && !row->open) {
    fail(Fault::store, "a row of the store is damaged; `writgate log verify` shows which");
  }
  return std::move(*row);
}

std::uint64_t revision_of(store::Reader& rows, const std::vector<Tag>& resources) {
  std::vector<std::string> keys;
  keys.reserve(resources.size());
  for (const Tag& resource : resources) keys.push_back(row_key::resource(resource));
  rows.prefetch(keys);
  std::uint64_t sum = 0;
  for (const std::string& key : keys) sum += get_row<ResourceRow>(rows, key).revision;
  return sum;
}

bool is_key_revoked(store::Reader& rows, std::string_view kid) {
  return get_row<KeyRow>(rows, row_key::key(kid)).state == KeyState::revoked;
}

bool is_writ_revoked(store::Reader& rows, std::string_view id,
                     const std::vector<std::string>& kids) {
  const auto is_above = [&](const std::string& link) {
    return id.starts_with(link) && (id.size() == link.size() || id[link.size()] == '/');
  };
  return std::ranges::any_of(get_row<RevokedLinks>(rows, row_key::revoked_links(id)), is_above) ||
         std::ranges::any_of(kids, [&](const auto& kid) { return is_key_revoked(rows, kid); });
}

bool is_revoked(store::Reader& rows, const OpenRequest& request) {
  return is_key_revoked(rows, request.key) ||
         (!request.writ.empty() && is_writ_revoked(rows, request.writ, request.writ_keys));
}

void each_key(store::Reader& rows,
              const std::function<void(std::string_view kid, const KeyRow& key)>& visit) {
  rows.each(row_key::kKeys, [&](const store::Row& row) {
    visit(std::string_view(row.key).substr(row_key::kKeys.size()), unpack<KeyRow>(row.value));
    return true;
  });
}

}  // namespace wg::ledger
