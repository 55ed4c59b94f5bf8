#include "audit/erase.hpp"

#include <algorithm>

#include "audit/archive.hpp"
#include "audit/leftovers.hpp"
#include "audit/search.hpp"
#include "base/error.hpp"
#include "requests/closures.hpp"
#include "requests/decision.hpp"

namespace wg::audit {
namespace {

using Of = Erasure::Of;

// One transaction and one record each, which writers must wait for.
constexpr std::size_t kMaxErasedAtOnce = 250;
constexpr std::size_t kMaxOpenListed = 1000;

struct FoundErasure {
  std::uint64_t index;
  std::vector<std::uint64_t> records;
};

std::optional<FoundErasure> find_erasure(const ledger::View& view, std::uint64_t index) {
  std::optional<FoundErasure> found;
  const auto misses = [&](const records::Event& event, std::uint64_t place) {
    const auto* erasure = event.as<records::Erasure>();
    if (erasure == nullptr || std::ranges::count(erasure->records, index) == 0) return true;
    found = {place, erasure->records};
    return false;
  };
  // The queue is read first, so that a record which leaves it meanwhile is found in the log.
  ledger::each_queued(view.chained, view.secret(), [&](const ledger::Unchained& queued) {
    return misses(queued.event, view.head.size);
  });
  if (found) return found;
  view.chained.scan({.first = index,
                     .containing = {std::to_string(index)},
                     .members = {{"type", std::string(records::Erasure::kType)}}},
                    [&](const store::EntryView& entry) {
                      return misses(records::parse_record(entry.index, entry.line, ""),
                                    entry.index);
                    });
  return found;
}

class Eraser {
 public:
  Eraser(ledger::Ledger& ledger, const Erasure& erasure)
      : ledger_(ledger), erasure_(erasure), files_(erasure.archives), lookups_(erasure.archives) {}

  json::Value run() {
    ledger_.inspect([&](const ledger::View& view) { plan(view); });
    if (!erasure_.dry_run) {
      requests::record_lapses(ledger_);
      ledger_.catch_up();
    }
    Period period;
    if (erasure_.of == Of::before) {
      period.until = erasure_.before;
      first_newer_ = Period{.since = erasure_.before}.records(ledger_).first;
    }
    end_ = std::min(period.records(ledger_).end, erasure_.end.value_or(UINT64_MAX));

    if (erasure_.of == Of::before) {
      sweep(of_tenant(), [&](auto&, const auto& record) { return period.contains(record.time); });
    } else if (erasure_.of == Of::records) {
      sweep_listed();
    } else if (erasure_.of == Of::no_subject) {
      sweep_subjectless();
    } else {
      // Refusals go first: only the subject's own records say which of them are theirs.
      if (erasure_.of == Of::subject) sweep_traces();
      if (!tenant_.empty()) list_without_tenant();
      sweep({.label = label_in(tenant_)}, [](auto&, const auto&) { return true; });
    }
    if (!erasure_.dry_run) {
      forget_erased(ledger_, files_);
      const ForkGuard guard;
      ledger_.store().scrub();
    }
    return summary();
  }

 private:
  using Choice = std::function<bool(const ledger::View&, const records::Record&)>;
  struct Doomed {
    records::Record record;
    bool starts_request = false;
  };

  void plan(const ledger::View& view) {
    tenant_ = tenant_of_labels(view, erasure_.tenant, erasure_.of < Of::before);
    if (view.head.archived > 0) files_.look(view);
    for (const std::uint64_t index : erasure_.records) {
      if (index >= view.head.size) fail(Fault::not_found, "the log has no record {}", index);
    }
  }

  [[nodiscard]] std::string label_in(std::string_view tenant) const {
    const auto label = erasure_.of == Of::subject ? records::subject_label
                       : erasure_.of == Of::user  ? records::user_label
                                                  : records::resource_label;
    return std::string(label(ledger_.secret(), tenant, erasure_.name).view());
  }
  [[nodiscard]] store::Scan of_tenant() const {
    if (tenant_.empty()) return {};
    return {.label = std::string(records::tenant_label(ledger_.secret(), tenant_).view())};
  }
  // Whether the record is filed under the tenant that its host named.
  [[nodiscard]] bool is_within(const records::Record& record, const std::string& tenant) const {
    return !tenant.empty() &&
           has_label(record.labels, records::tenant_label(ledger_.secret(), tenant));
  }

  void sweep_traces() {
    SubjectTraces traces(ledger_, tenant_, erasure_.name, end_, files_);
    sweep({}, [&](const ledger::View& view, const records::Record& record) {
      const auto logged = request_in(record);
      if (!logged || logged->evidence.subject) return false;
      const std::string& named = logged->evidence.tenant;
      if (tenant_.empty() ? is_within(record, named) : !named.empty() && named != tenant_) {
        return false;
      }
      Tie tie = traces.tie_of(view, record, *logged);
      if (tie == Tie::own) return true;
      if (tie == Tie::none && !tenant_.empty() && !is_within(record, tenant_)) tie = Tie::no_tenant;
      left_.add(tie, record.index);
      return false;
    });
  }

  // The same name, from before the policy had tenants, may be another tenant's person.
  void list_without_tenant() {
    sweep({.label = label_in("")},
          [&](const ledger::View& /*view*/, const records::Record& record) {
            const auto logged = request_in(record);
            const bool may_be_theirs =
                logged ? logged->evidence.tenant.empty() || logged->evidence.tenant == tenant_
                       : erasure_.of == Of::user && !records::approver_of(record).empty();
            if (may_be_theirs) left_.add(Tie::no_tenant, record.index);
            return false;
          });
  }

  void sweep_subjectless() {
    std::set<Tag> requests;  // whose later records go too
    sweep(of_tenant(), [&](const ledger::View& /*view*/, const records::Record& record) {
      const auto logged = request_in(record);
      if (!logged) return record.request && requests.contains(*record.request);
      const bool goes = !logged->evidence.subject;
      if (record.state && goes) requests.insert(record.request.value());
      if (record.state && !goes) requests.erase(record.request.value());
      return goes;
    });
  }

  void sweep_listed() {
    std::set<std::uint64_t> wanted;
    for (const std::uint64_t index : erasure_.records) {
      ledger_.inspect([&](const ledger::View& view) { add_with_request(view, index, wanted); });
    }
    const store::Scan tenant = of_tenant();
    std::vector<Doomed> batch;
    for (const std::uint64_t index : wanted) {
      gather(
          {.first = index, .end = index + 1, .label = tenant.label},
          [](auto&, const auto&) { return true; }, batch);
      if (batch.size() == kMaxErasedAtOnce) finish(batch);
    }
    finish(batch);
  }

  [[nodiscard]] std::optional<records::Record> find_line(const ledger::View& view,
                                                         std::uint64_t index) {
    std::optional<records::Record> found;
    scan_with_archive(view, lookups_, {.first = index, .end = index + 1},
                      [&](const store::EntryView& entry) {
                        found = records::parse_record(index, entry.line, "");
                        return false;
                      });
    return found;
  }

  void add_with_request(const ledger::View& view, std::uint64_t index,
                        std::set<std::uint64_t>& wanted) {
    auto record = find_line(view, index);
    if (!record) return;
    wanted.insert(index);
    if (!record->request || !(record->is<records::Decision>() || record->is<records::Entered>())) {
      return;
    }
    const std::string key = ledger::row_key::request_records(*record->request);
    for (index = ledger::get_row<ledger::RequestRecords>(view.chained, key).last;
         index != 0 && (record = find_line(view, index));
         index = record->after < index ? record->after.value_or(0) : 0) {
      wanted.insert(index);
    }
  }

  // A write must not run inside a snapshot, so the walk starts anew after each batch.
  void sweep(store::Scan scan, const Choice& chosen) {
    for (bool more = true; more;) {
      std::vector<Doomed> batch;
      gather(scan, chosen, batch);
      more = batch.size() == kMaxErasedAtOnce;
      if (more) scan.first = batch.back().record.index + 1;
      finish(batch);
    }
  }

  void gather(store::Scan scan, const Choice& chosen, std::vector<Doomed>& batch) {
    scan.end = std::min(scan.end, end_);
    scan.with_evidence = true;
    walk(
        ledger_, scan, scan.label.empty() ? kEvidencePage : kSkimPage,
        [&](const ledger::View& view, const store::EntryView& entry) {
          if (entry.evidence.empty()) return true;
          records::Record record = records::parse_record(ledger_.secret(), entry);
          if (!record.keeps_evidence() && chosen(view, record)) {
            consider(view, std::move(record), batch);
          }
          return batch.size() < kMaxErasedAtOnce;
        },
        {}, &files_);
  }

  void consider(const ledger::View& view, records::Record record, std::vector<Doomed>& batch) {
    bool starts_request = false;
    if (const auto name = record.request) {
      const std::string key = ledger::row_key::request_records(*name);
      view.rows.prefetch({ledger::row_key::request(*name), key});
      const ledger::RequestRow row = ledger::require_request(view.rows, *name);
      // A dry run records no lapses, and must foresee them.
      const bool lapses = erasure_.dry_run && row.is_pending() && row.is_overdue(view.now);
      if (row.is_open() && !lapses) return leave_open(*name);
      const auto known = ledger::get_row<ledger::RequestRecords>(view.chained, key);
      // By age, a request is as old as its end.
      if (erasure_.of == Of::before && (lapses || known.steps != row.steps ||
                                        is_newer(view, std::max(known.changed, known.finished)))) {
        return;
      }
      starts_request = known.decided == record.index;
    }
    batch.push_back({std::move(record), starts_request});
  }

  [[nodiscard]] bool is_newer(const ledger::View& view, std::uint64_t index) {
    if (index >= end_ || index < first_newer_) return index >= end_;
    const auto record = find_line(view, index);
    return !record || record->time >= erasure_.before;
  }

  void leave_open(const Tag& request) {
    if (open_.size() < kMaxOpenListed) open_.insert(records::request_name(request));
  }

  void finish(std::vector<Doomed>& batch) {
    const std::set<Tag> reopened =
        erasure_.dry_run || batch.empty() ? std::set<Tag>() : commit(batch);
    for (const auto& [record, starts_request] : batch) {
      if (record.request && reopened.contains(*record.request)) {
        leave_open(*record.request);
        continue;
      }
      times_ = records_++ == 0 ? ledger::TimeSpan{record.time, record.time}
                               : ledger::TimeSpan{std::min(times_.earliest, record.time),
                                                  std::max(times_.latest, record.time)};
      if (starts_request) ++requests_;
    }
    batch.clear();
  }

  // Leaves out, and returns, the denied requests that were sent again since the snapshot.
  std::set<Tag> commit(const std::vector<Doomed>& batch) {
    std::vector<std::string> keys;
    for (const Doomed& doomed : batch) {
      if (doomed.record.request) keys.push_back(ledger::row_key::request(*doomed.record.request));
    }
    std::set<Tag> reopened;
    const auto work = [&](ledger::Writer& writer) {
      reopened.clear();
      records::Erasure body{
          .of = std::string(Erasure::kNames.at(static_cast<std::size_t>(erasure_.of))),
          .by = erasure_.by};
      if (erasure_.of == Of::before) body.before = erasure_.before;
      for (const Doomed& doomed : batch) {
        const records::Record& record = doomed.record;
        if (record.request && ledger::require_request(writer.rows, *record.request).is_open()) {
          reopened.insert(*record.request);
          continue;
        }
        requests::forget_envelope(writer, record);
        body.records.push_back(record.index);
      }
      if (!body.records.empty()) writer.append({std::move(body)});
    };
    ledger_.write(work, keys);
    return reopened;
  }

  [[nodiscard]] json::Value summary() const {
    json::Array missing;
    for (const Segment& segment : files_.segments()) {
      if (segment.folder.empty()) missing.emplace_back(files_.describe_missing(segment));
    }
    json::Object answer{{"not_reached", std::move(missing)},
                        {"end", end_},
                        {"erased", !erasure_.dry_run},
                        {"left", left_.to_json(tenant_)},
                        {"open", json::array_of({open_.begin(), open_.end()})},
                        {"records", records_},
                        {"requests", requests_},
                        {"unclaimed", left_.count()}};
    if (records_ > 0) answer.set("first", format_time(times_.earliest));
    if (records_ > 0) answer.set("last", format_time(times_.latest));
    return answer;
  }

  ledger::Ledger& ledger_;
  const Erasure& erasure_;
  ArchiveFiles files_;
  ArchiveFiles lookups_;  // for one record, in the middle of a scan of the other
  std::string tenant_;
  std::uint64_t end_ = 0;
  std::uint64_t first_newer_ = 0;  // every record before this one is older than `before`
  std::uint64_t records_ = 0;
  std::uint64_t requests_ = 0;
  ledger::TimeSpan times_;
  std::set<std::string> open_;
  Leftovers left_;
};

}  // namespace

json::Value erase(ledger::Ledger& ledger, const Erasure& erasure) {
  return Eraser(ledger, erasure).run();
}

std::optional<std::uint64_t> erased_by(const ledger::View& view, std::uint64_t index) {
  const auto found = find_erasure(view, index);
  return found ? std::optional(found->index) : std::nullopt;
}

bool ErasedRecords::lists(const ledger::View& view, std::uint64_t index) {
  if (!known_.contains(index)) {
    if (const auto found = find_erasure(view, index)) {
      known_.insert(found->records.begin(), found->records.end());
    }
  }
  return known_.contains(index);
}

}  // namespace wg::audit
