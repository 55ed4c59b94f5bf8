#include "audit/search.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "envelope/request.hpp"
#include "gate/keys.hpp"
#include "gate/requests.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"

namespace wg::audit {
namespace {

constexpr std::size_t kMaxPageBytes = std::size_t{8} << 20;

// A typo must not look like an agent that did nothing.
void check_known(const Query& query) {
  if (const auto request = query.members.find("request"); request != query.members.end()) {
    gate::parse_request_name(request->second);
  }
  const auto outcome = query.members.find("outcome");
  const std::vector<std::string_view> logged{"execute", "needs_approval", "queued", "denied",
                                             "rejected"};
  if (outcome != query.members.end() &&
      std::find(logged.begin(), logged.end(), outcome->second) == logged.end()) {
    fail(Fault::invalid,
         "{} is not an outcome that is logged: one of execute, needs_approval, queued, denied and "
         "rejected{}",
         quote(outcome->second), suggestion(outcome->second, logged));
  }
}

// The same for names, of which the gate is asked only when nothing matched.
void check_names(const gate::View& view, const Query& query) {
  if (query.key && !view.rows.get(gate::row_key::key(*query.key))) {
    fail(Fault::not_found, "this gate never had the key {}; see `writgate key list`",
         quote(*query.key));
  }
  const auto type = query.members.find("type");
  const std::vector<std::string_view> types{
      "init",    "key",   "policy", "decision", "approval", "result",  "receipt", "resolution",
      "closure", "doubt", "pause",  "unpause",  "summary",  "erasure", "restore", "sandbox"};
  if (type != query.members.end() && std::count(types.begin(), types.end(), type->second) == 0) {
    fail(Fault::invalid, "{} is not a type of record{}", quote(type->second),
         suggestion(type->second, types));
  }
  const auto agent = query.members.find("agent");
  if (agent == query.members.end()) return;
  std::set<std::string> agents;
  gate::each_key(view.rows, [&](std::string_view /*kid*/, const gate::KeyRow& key) {
    if (key.role == gate::Role::agent) agents.insert(key.owner);
  });
  if (!agents.contains(agent->second)) {
    fail(Fault::not_found, "this gate never had a key of the agent {}{}", quote(agent->second),
         suggestion(agent->second, {agents.begin(), agents.end()}));
  }
}

// The store narrows by substring or label, and each line that it lets through is then confirmed,
// because public arguments are an agent's own text.
class Matcher {
 public:
  Matcher(const crypto::Secret& secret, const Query& query) : query_(query) {
    for (const auto& [name, value] : query.members) {
      members_.emplace_back(name, json::canonical(value));
    }
    if (query.key) key_ = json::canonical(*query.key);
    if (query.user) labels_.push_back(gate::user_label(secret, *query.user));
    if (query.subject) labels_.push_back(gate::subject_label(secret, *query.subject));
    if (query.resource) labels_.push_back(gate::resource_label(secret, *query.resource));
  }

  void narrow(store::Scan& scan) const {
    if (query_.key) scan.containing.push_back(key_);
    for (const auto& [name, value] : members_) {
      scan.containing.push_back(fmt::format(R"("{}":{})", name, value));
    }
    if (query_.reason) scan.containing.push_back(json::canonical(*query_.reason));
    if (labels_.empty()) return;
    scan.label = labels_.back().view();
    scan.with_evidence = true;
  }

  bool admits(const store::EntryView& entry) {
    skim_entry(skim_, entry);
    for (const auto& [name, value] : members_) {
      if (skim_.raw(name) != value) return false;
    }
    for (const Tag& label : labels_) {
      if (!has_label(entry.labels, label)) return false;
    }
    return (!query_.key || skim_.raw("key") == key_ || skim_.raw("executor_key") == key_ ||
            skim_.raw("claimed_key") == key_) &&
           (!query_.reason || has_reason());
  }

 private:
  [[nodiscard]] bool has_reason() const {
    if (!skim_.has("reasons")) return false;
    const json::Value reasons = json::parse(skim_.raw("reasons"), "a record's reasons");
    for (const json::Value& reason : reasons.array()) {
      for (const json::Member& part : reason.object()) {
        if (part.value.string() == *query_.reason) return true;
      }
    }
    return false;
  }

  const Query& query_;
  std::vector<std::pair<std::string, std::string>> members_;
  std::string key_;
  std::vector<Tag> labels_;
  Skim skim_;
};

// Returns about how many bytes it added.
std::size_t add_details(const gate::View& view, std::uint64_t index, json::Object& item) {
  gate::Record record = view.record(index);
  if (item.find("evidence") != nullptr && !record.evidence) item.set("erased", true);
  if (const json::Value* approver = record.shows("approver")) item.set("approver", *approver);
  if (const json::Value* request = item.find("request")) {
    const auto row = gate::require_request(view.rows, gate::parse_request_name(request->string()));
    item.set("status", gate::shown_state(row, view.now));
    if (record.type() != "decision") record = view.record(row.decided);
  }
  const json::Value* envelope = record.shows("envelope");
  if (envelope == nullptr) return 0;
  const auto claims = envelope::Request::parse(envelope->string());
  item.set("args", claims.args());
  item.set("resource", claims.resource);
  if (claims.user) item.set("user", *claims.user);
  return envelope->string().size();
}

}  // namespace

bool has_label(std::string_view labels, const Tag& label) {
  for (; labels.size() >= label.view().size(); labels.remove_prefix(label.view().size())) {
    if (labels.starts_with(label.view())) return true;
  }
  return false;
}

json::Value search(gate::Gate& gate, const Query& query) {
  check_known(query);
  store::Scan scan = query.period.records(gate);
  scan.newest_first = query.newest_first;
  if (query.from && query.newest_first) scan.end = std::min(scan.end, *query.from + 1);
  if (query.from && !query.newest_first) {
    gate.inspect([&](const gate::View& view) { check_place_in_log(view, *query.from); });
    scan.first = std::max(scan.first, *query.from);
  }
  Matcher matcher(gate.secret(), query);
  matcher.narrow(scan);

  json::Array records;
  std::size_t bytes = 0;
  std::optional<std::uint64_t> next;
  walk(gate, scan, kSkimPage, [&](const gate::View& view, const store::EntryView& entry) {
    if (!matcher.admits(entry)) return true;
    if (records.size() == query.limit || bytes >= kMaxPageBytes) {
      next = entry.index;
      return false;
    }
    records.push_back(gate::parse_record(entry.index, entry.line, "").body);
    bytes += entry.line.size();
    if (query.details) bytes += add_details(view, entry.index, records.back().object());
    return true;
  });
  if (records.empty() && !query.from) {
    gate.inspect([&](const gate::View& view) { check_names(view, query); });
  }
  json::Object page{
      {"more", next.has_value()},
      {"next", next.value_or(query.newest_first ? 0 : std::max(scan.first, scan.end))}};
  page.set("records", std::move(records));
  return page;
}

}  // namespace wg::audit
