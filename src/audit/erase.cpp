#include "audit/erase.hpp"

#include <algorithm>
#include <set>

#include "audit/search.hpp"
#include "base/error.hpp"
#include "gate/closures.hpp"

namespace wg::audit {
namespace {

using Of = Erasure::Of;

// One transaction and one record each: short enough for writers, and well within a record's size.
constexpr std::size_t kMaxErasedAtOnce = 1000;
constexpr std::size_t kMaxOpenListed = 1000;

std::string_view resource_of(const store::EntryView& entry) {
  return entry.labels.substr(0, Tag().view().size());
}

class Eraser {
 public:
  Eraser(gate::Gate& gate, const Erasure& erasure) : gate_(gate), erasure_(erasure) {}

  json::Value run() {
    if (!erasure_.dry_run) gate::record_lapses(gate_);
    Period period;
    if (erasure_.of == Of::before) period.until = erasure_.before;
    end_ = std::min(period.records(gate_).end, erasure_.end.value_or(UINT64_MAX));

    if (erasure_.of == Of::before) {
      sweep("", [](const gate::View&, const store::EntryView&) { return true; });
    } else {
      const Tag label =
          (erasure_.of == Of::subject ? gate::subject_label
           : erasure_.of == Of::user  ? gate::user_label
                                      : gate::resource_label)(gate_.secret(), erasure_.name);
      // Refusals go first: only the subject's own records say which resources are theirs.
      if (erasure_.of == Of::subject) sweep_refusals(label);
      sweep(label.view(), [&](const gate::View&, const store::EntryView& entry) {
        return has_label(entry.labels, label);
      });
    }
    if (!erasure_.dry_run) {
      const ForkGuard guard;
      gate_.store().scrub();
    }
    return summary();
  }

 private:
  using Choice = std::function<bool(const gate::View&, const store::EntryView&)>;
  struct Doomed {
    std::uint64_t index;
    std::optional<Tag> request;
    std::string time;
  };

  void sweep_refusals(const Tag& subject) {
    std::set<std::string, std::less<>> resources;
    walk(gate_, {.end = end_, .with_evidence = true, .label = std::string(subject.view())},
         kSkimPage, [&](const gate::View&, const store::EntryView& entry) {
           if (has_label(entry.labels, subject)) resources.emplace(resource_of(entry));
           return true;
         });
    if (resources.empty()) return;
    sweep("", [&](const gate::View&, const store::EntryView& entry) {
      if (!resources.contains(resource_of(entry)) || has_label(entry.labels, subject)) return false;
      const gate::Record record = gate::parse_record(gate_.secret(), entry);
      if (record.type() != "decision" || record.shows("subject") != nullptr) return false;
      const std::string& outcome = record.body.at("outcome").string();
      if (outcome == "denied" || outcome == "rejected") return true;
      // It went on under a capability that names no subject, and may be anyone's.
      ++unclaimed_;
      return false;
    });
  }

  // A write must not run inside a snapshot, so the walk starts anew after each batch.
  void sweep(std::string_view label, const Choice& chosen) {
    for (std::uint64_t first = 0; first < end_;) {
      std::vector<Doomed> batch;
      walk(gate_, {.first = first, .end = end_, .with_evidence = true, .label = std::string(label)},
           kSkimPage, [&](const gate::View& view, const store::EntryView& entry) {
             if (!entry.evidence.empty() && chosen(view, entry)) consider(view, entry, batch);
             return batch.size() < kMaxErasedAtOnce;
           });
      first = batch.size() == kMaxErasedAtOnce ? batch.back().index + 1 : end_;
      if (!erasure_.dry_run && !batch.empty()) commit(batch);
      for (const Doomed& doomed : batch) {
        first_ = records_++ == 0 ? doomed.time : std::min(first_, doomed.time);
        last_ = std::max(last_, doomed.time);
      }
    }
  }

  void consider(const gate::View& view, const store::EntryView& entry, std::vector<Doomed>& batch) {
    skim_entry(skim_, entry);
    // Every later record is checked against these.
    if (skim_.text("type") == "key" || skim_.text("type") == "policy") return;
    Doomed doomed{entry.index, std::nullopt, std::string(skim_.text("time"))};
    if (skim_.has("request")) {
      doomed.request = gate::parse_request_name(skim_.text("request"));
      const gate::RequestRow row = gate::require_request(view.rows, *doomed.request);
      // A dry run records no lapses, and must foresee them.
      const bool lapses = erasure_.dry_run && row.is_pending() && row.is_overdue(view.now);
      if (row.is_open() && !lapses) return leave_open(*doomed.request);
      // By age, a request is as old as its end.
      if (erasure_.of == Of::before && (lapses || std::max(row.changed, row.finished) >= end_))
        return;
      if (row.decided == entry.index) ++requests_;
    }
    batch.push_back(std::move(doomed));
  }

  void leave_open(const Tag& request) {
    if (open_.size() < kMaxOpenListed) open_.insert(gate::request_name(request));
  }

  void commit(std::vector<Doomed>& batch) {
    gate_.write([&](gate::Ledger& ledger) {
      // A denied request may have been sent again since the snapshot.
      std::erase_if(batch, [&](const Doomed& doomed) {
        if (!doomed.request || !gate::require_request(ledger.rows, *doomed.request).is_open()) {
          return false;
        }
        leave_open(*doomed.request);
        return true;
      });
      if (batch.empty()) return;
      json::Array records;
      for (const Doomed& doomed : batch) {
        ledger.draft.erase_evidence(doomed.index);
        records.emplace_back(doomed.index);
      }
      json::Object body{{"by", erasure_.by},
                        {"of", Erasure::kNames.at(static_cast<std::size_t>(erasure_.of))},
                        {"records", std::move(records)}};
      if (erasure_.of == Of::before) body.set("before", format_time(erasure_.before));
      ledger.append("erasure", std::move(body));
    });
  }

  [[nodiscard]] json::Value summary() const {
    json::Object answer{{"end", end_},
                        {"erased", !erasure_.dry_run},
                        {"open", json::array_of({open_.begin(), open_.end()})},
                        {"records", records_},
                        {"requests", requests_},
                        {"unclaimed", unclaimed_}};
    if (records_ > 0) answer.set("first", first_);
    if (records_ > 0) answer.set("last", last_);
    return answer;
  }

  gate::Gate& gate_;
  const Erasure& erasure_;
  std::uint64_t end_ = 0;
  Skim skim_;
  std::uint64_t records_ = 0;
  std::uint64_t requests_ = 0;
  std::uint64_t unclaimed_ = 0;
  std::string first_;
  std::string last_;
  std::set<std::string> open_;
};

}  // namespace

json::Value erase(gate::Gate& gate, const Erasure& erasure) { return Eraser(gate, erasure).run(); }

}  // namespace wg::audit
