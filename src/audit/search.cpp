#include "audit/search.hpp"

#include <algorithm>
#include <set>

#include "audit/erase.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "envelope/request.hpp"
#include "records/logged_request.hpp"
#include "records/trace.hpp"
#include "requests/card.hpp"
#include "requests/listing.hpp"
#include "store/members.hpp"

namespace wg::audit {
namespace {

constexpr std::size_t kMaxPageBytes = std::size_t{8} << 20;
// Every filter has an index, which passes over the other records unread.
constexpr std::uint64_t kIndexedPage = std::uint64_t{1} << 20;

// A typo must not look like an agent that did nothing.
void check_word(const Query& query, const std::string& member, std::string_view what,
                const std::vector<std::string_view>& known) {
  const auto word = query.members.find(member);
  if (word == query.members.end() || std::ranges::count(known, word->second) > 0) return;
  fail(Fault::invalid, "{} is not {}{}", quote(word->second), what,
       suggestion(word->second, known));
}

// The same for names, of which the gate is asked only when nothing matched.
void check_names(const ledger::View& view, const Query& query) {
  if (query.key && !view.rows.get(ledger::row_key::key(*query.key))) {
    fail(Fault::not_found, "this gate never had the key {}; see `writgate key list`",
         quote(*query.key));
  }
  const auto agent = query.members.find("agent");
  if (agent == query.members.end()) return;
  std::set<std::string> agents;
  ledger::each_key(view.rows, [&](std::string_view /*kid*/, const ledger::KeyRow& key) {
    if (key.role == records::Role::agent) agents.insert(key.owner);
  });
  if (!agents.contains(agent->second)) {
    fail(Fault::not_found, "this gate never had a key of the agent {}{}", quote(agent->second),
         suggestion(agent->second, {agents.begin(), agents.end()}));
  }
}

bool has_reason(const records::Record& record, const std::string& wanted) {
  if (const auto* summary = record.as<records::Summary>()) {
    return summary->refusals.find(wanted) != nullptr ||
           (!wanted.empty() && summary->rule == wanted);
  }
  return std::ranges::any_of(records::reasons_of(record), [&](const records::Reason& reason) {
    return reason.code == wanted || (!wanted.empty() && reason.rule == wanted);
  });
}

// Finds the records of one page. A key may be in any of several members, so there may be several
// ways to match. Each is looked up in the store's index, and their finds are merged.
class Searcher {
 public:
  Searcher(ledger::Ledger& ledger, const Query& query)
      : ledger_(ledger), query_(query), scan_(query.period.records(ledger)) {
    ledger.inspect([&](const ledger::View& view) { plan(view); });
  }

  json::Value run() {
    if (query_.request) {
      ledger_.inspect([&](const ledger::View& view) { follow_request(view); });
    } else {
      for (const store::Members& way : ways_) look_up(way);
    }
    json::Array page = ledger_.inspect([&](const ledger::View& view) { return show(view); });
    json::Object answer{
        {"more", next_.has_value()},
        {"next", next_.value_or(query_.newest_first ? 0 : std::max(scan_.first, size_))}};
    answer.set("records", std::move(page));
    return answer;
  }

 private:
  void plan(const ledger::View& view) {
    // A reader that follows the log goes on from here, even if the period has no record yet.
    size_ = query_.period.since || query_.period.until ? view.head.size : scan_.end;
    if (query_.period.since || query_.period.until) {
      scan_ = view.records_between(query_.period.since, query_.period.until);
    }
    scan_.newest_first = query_.newest_first;
    if (query_.from && query_.newest_first) scan_.end = std::min(scan_.end, *query_.from + 1);
    if (query_.from && !query_.newest_first) {
      check_place_in_log(view, *query_.from);
      scan_.first = std::max(scan_.first, *query_.from);
    }
    plan_labels(view);

    store::Members members(query_.members.begin(), query_.members.end());
    if (query_.reason) members.emplace_back(store::kReasonMember, *query_.reason);
    ways_.clear();
    const auto add_way = [&](const store::Members& more) {
      ways_.push_back(members);
      ways_.back().insert(ways_.back().end(), more.begin(), more.end());
    };
    if (!query_.key) return add_way({});
    for (const char* name : {"key", "executor_key", "claimed_key"}) add_way({{name, *query_.key}});
    const auto key = ledger::find_row<ledger::KeyRow>(view.rows, ledger::row_key::key(*query_.key));
    // A key that a writ is handed to is not registered.
    if (!key || key->role == records::Role::issuer || key->role == records::Role::helper) {
      add_way({{std::string(store::kWritKeyMember), *query_.key}});
    }
    if (key && key->role == records::Role::agent) {
      add_way({{"type", std::string(records::Summary::kType)}, {"agent", key->owner}});
    }
  }

  void plan_labels(const ledger::View& view) {
    const bool by_name = query_.user || query_.subject || query_.resource;
    const std::string tenant = tenant_of_labels(view, query_.tenant, by_name);
    const crypto::Secret& secret = view.secret();
    labels_.clear();
    if (!tenant.empty()) tenant_ = records::tenant_label(secret, tenant);
    // Each of the others implies its tenant.
    if (tenant_ && !by_name) labels_.push_back(*tenant_);
    if (query_.user) labels_.push_back(records::user_label(secret, tenant, *query_.user));
    if (query_.subject) labels_.push_back(records::subject_label(secret, tenant, *query_.subject));
    if (query_.resource) {
      labels_.push_back(records::resource_label(secret, tenant, *query_.resource));
    }
    if (query_.writ) labels_.push_back(records::writ_label(secret, *query_.writ));
    if (query_.trace) labels_.push_back(records::trace_label(secret, *query_.trace));
    if (!labels_.empty()) scan_.label = labels_.back().view();
    scan_.with_evidence = labels_.size() > 1;  // which brings the labels
  }

  [[nodiscard]] bool has_labels(std::string_view labels) const {
    return std::ranges::all_of(labels_, [&](const Tag& label) { return has_label(labels, label); });
  }
  [[nodiscard]] bool admits(const records::Record& record) const {
    return query_.period.contains(record.time) &&
           (!query_.reason || has_reason(record, *query_.reason));
  }
  // Rises in the order of the page.
  [[nodiscard]] std::uint64_t rank(std::uint64_t index) const {
    return query_.newest_first ? ~index : index;
  }

  void look_up(const store::Members& way) {
    store::Scan scan = scan_;
    scan.members = way;
    scan.expected = query_.limit + 1;
    // No later way need look past where an earlier one stopped.
    if (next_) (scan.newest_first ? scan.first : scan.end) = *next_ + (scan.newest_first ? 1 : 0);
    std::size_t count = 0;
    std::size_t bytes = 0;
    walk(ledger_, scan, kIndexedPage,
         [&](const ledger::View& /*view*/, const store::EntryView& entry) {
           if (scan.with_evidence && !has_labels(entry.labels)) return true;
           records::Record record = records::parse_record(entry.index, entry.line, "");
           if (!admits(record)) return true;
           if (count++ == query_.limit || bytes >= kMaxPageBytes) {
             next_ = entry.index;
             return false;
           }
           bytes += entry.line.size();
           found_.emplace(rank(entry.index), std::move(record));
           return true;
         });
  }

  // Each record of a request names the one before it.
  void follow_request(const ledger::View& view) {
    const Tag name = records::parse_request_name(*query_.request);
    const auto row =
        ledger::find_row<ledger::RequestRow>(view.rows, ledger::row_key::request(name));
    if (!row || (tenant_ && row->tenant != tenant_)) return;
    if (tenant_) std::erase(labels_, *tenant_);  // so also those of its records that have no labels
    std::uint64_t index = ledger::get_row<ledger::RequestRecords>(
                              view.chained, ledger::row_key::request_records(name))
                              .last;
    while (index != 0 && index >= scan_.first) {
      const auto entry = view.chained.entry(index);
      if (!entry && index < view.head.archived) return;
      if (!entry) fail(Fault::store, "record {} is missing from the log", index);
      records::Record record = records::parse_record(index, entry->line, "");
      const std::uint64_t before = record.after < index ? record.after.value_or(0) : 0;
      const auto fits = [&](const auto& way) { return store::has_members(entry->line, way); };
      if (index < scan_.end && admits(record) && has_labels(entry->labels) &&
          std::ranges::any_of(ways_, fits)) {
        found_.emplace(rank(index), std::move(record));
      }
      index = before;
    }
  }

  json::Array show(const ledger::View& view) {
    if (found_.empty() && !query_.from) check_names(view, query_);
    if (query_.details) prefetch_details(view);
    json::Array page;
    std::size_t bytes = 0;
    for (const auto& [place, record] : found_) {
      if (next_ && place >= rank(*next_)) break;
      if (page.size() == query_.limit || bytes >= kMaxPageBytes) {
        next_ = record.index;
        break;
      }
      page.push_back(record.members);
      if (query_.details) bytes += add_details(view, record.index, page.back().object());
    }
    return page;
  }

  void prefetch_details(const ledger::View& view) const {
    if (!ledger_.store().is_shared()) return;
    for (const auto& [place, record] : found_) {
      if (record.request) view.prefetch_request(*record.request);
    }
    std::vector<std::uint64_t> indexes;
    for (const auto& [place, record] : found_) {
      indexes.push_back(record.index);
      if (record.request) indexes.push_back(last_decision(view, *record.request));
    }
    view.chained.prefetch_entries(indexes);
  }

  static std::uint64_t last_decision(const ledger::View& view, const Tag& request) {
    const std::string key = ledger::row_key::request_records(request);
    return ledger::get_row<ledger::RequestRecords>(view.chained, key).decided;
  }

  // Returns about how many bytes it added.
  std::size_t add_details(const ledger::View& view, std::uint64_t index, json::Object& item) {
    auto record = view.unarchived_record(index);
    if (!record) return 0;
    if (record->evidence_hash && !record->evidence) {
      item.set(erased_.lists(view, index) ? "erased" : "tampered", true);
    }
    if (const std::string approver = records::approver_of(*record); !approver.empty()) {
      item.set("approver", approver);
    }
    const auto asks = [&] {
      return record->is<records::Decision>() || record->is<records::Entered>();
    };
    if (const auto name = record->request) {
      item.set("status",
               requests::shown_state(ledger::require_request(view.rows, *name), view.now));
      if (!asks()) record = view.unarchived_record(last_decision(view, *name));
    }
    if (!record || !asks()) return 0;
    auto logged = records::LoggedRequest::of(*record);
    const std::size_t bytes = logged ? add_request(*logged, item) : 0;
    const std::string label = records::policy_of(*record);
    const auto policy = label.empty() ? nullptr : view.policy(label);
    if (const auto* capability = policy ? policy->find(record->capability) : nullptr) {
      if (logged && !logged->facts.is_null()) logged->fill_defaults(*capability);
      json::Object card = requests::headline(*capability, *record, logged);
      if (!card.empty()) item.set("card", std::move(card));
    }
    return bytes;
  }

  static std::size_t add_request(const records::LoggedRequest& logged, json::Object& item) {
    item.set("args", logged.args);
    item.set("resource", logged.resource);
    if (const auto user = user_named_in(logged)) item.set("user", *user);
    if (!logged.evidence.tenant.empty()) item.set("tenant", logged.evidence.tenant);
    if (const std::string& trace = logged.evidence.traceparent; !trace.empty()) {
      item.set("traceparent", trace);
    }
    return logged.evidence.envelope.size();
  }

  ledger::Ledger& ledger_;
  const Query& query_;
  store::Scan scan_;
  std::uint64_t size_ = 0;
  std::optional<Tag> tenant_;
  std::vector<Tag> labels_;
  std::vector<store::Members> ways_;
  std::map<std::uint64_t, records::Record> found_;  // by rank
  std::optional<std::uint64_t> next_;               // the first match that is not on the page
  ErasedRecords erased_;
};

}  // namespace

bool has_label(std::string_view labels, const Tag& label) {
  return store::has_label(labels, label.view());
}

std::optional<std::string> user_named_in(const records::LoggedRequest& logged) {
  if (!logged.evidence.envelope.empty()) {
    return envelope::Request::parse(logged.evidence.envelope).user;
  }
  return logged.user ? std::optional(logged.user->id) : std::nullopt;
}

std::string tenant_of_labels(const ledger::View& view, const std::optional<std::string>& named,
                             bool by_name) {
  if (named == "*") fail(Fault::invalid, "name one tenant, not *");
  if (named == "" && !by_name) {
    fail(Fault::invalid, "an empty tenant goes only with a user, a subject or a resource");
  }
  if (!named && by_name && view.control().had_tenants) {
    fail(Fault::invalid,
         "this gate has tenants, and knows a user, a subject or a resource only within one: add "
         "--tenant NAME, or --tenant '' for what was logged with no tenant");
  }
  if (named && !named->empty() && !view.control().had_tenants) {
    fail(Fault::invalid, "no policy of this gate has had tenants, so leave the tenant out");
  }
  return named.value_or("");
}

json::Value search(ledger::Ledger& ledger, const Query& query) {
  check_word(query, "outcome",
             "an outcome that is logged: one of execute, needs_approval, queued, denied and "
             "rejected",
             {"execute", "needs_approval", "queued", "denied", "rejected"});
  check_word(query, "type", "a type of record", records::record_types());
  return Searcher(ledger, query).run();
}

}  // namespace wg::audit
