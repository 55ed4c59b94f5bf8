#include "audit/explain.hpp"

#include <algorithm>

#include "audit/archive_files.hpp"
#include "audit/erase.hpp"
#include "audit/ruling.hpp"
#include "policy/keys.hpp"
#include "requests/listing.hpp"
#include "requests/writs.hpp"

namespace wg::audit {
namespace {

// An agent can have one id denied without end.
constexpr std::size_t kMaxTimeline = 1000;

void copy_members(const json::Value& from, json::Object& to,
                  std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const json::Value* value = from.find(name)) to.set(name, *value);
  }
}

// Returns whether the answer is the same, or differs only as a fixed evaluator's may.
bool add_second_ruling(const ledger::View& view, const records::Record& record,
                       const records::Decision& decision, json::Object& event) {
  const auto policy = view.policy(decision.policy);
  records::LoggedRequest request = records::LoggedRequest::of(record).value();
  const SecondRuling again = decide_again(*policy, record, request);
  const bool same = again.agreement == Agreement::same;
  json::Object shown{{"answer", policy::keys::word(again.verdict.answer)},
                     {"reasons", requests::reasons_to_json(again.verdict.reasons)},
                     {"same", same}};
  if (is_denied_by_state(decision)) shown.set("by_state", true);
  if (again.agreement == Agreement::older_evaluator) shown.set("evaluator", "older");
  if (again.agreement == Agreement::newer_evaluator) shown.set("evaluator", "newer");
  // The evidence of an `execute` keeps no messages.
  if (same) event.set("reasons", *shown.find("reasons"));
  event.set("again", std::move(shown));
  if (const auto& logged = request.evidence.totals) {
    json::Array totals;
    for (const policy::Demand& demand : again.assessment.demands) {
      const json::Value* total = logged->find(demand.name);
      if (total != nullptr) totals.push_back(requests::total_to_json(demand, *total));
    }
    event.set("totals", std::move(totals));
  }
  return same || again.agreement == Agreement::older_evaluator;
}

json::Object describe_event(const records::Record& record) {
  json::Object event = record.members.object();
  for (const char* name : {"evidence", "prev", "sealed"}) event.erase(name);
  if (record.is<records::Decision>() || record.is<records::Closure>()) {
    event.set("reasons", requests::reasons_to_json(records::reasons_of(record)));
  }
  if (record.evidence) {
    copy_members(*record.evidence, event,
                 {"approver", "changed", "facts", "history", "note", "receipt", "result", "roles"});
  }
  return event;
}

void add_request(const ledger::View& view, const records::Record& decision, json::Object& story) {
  copy_members(decision.members, story, {"agent", "capability", "key", "policy"});
  auto request = records::LoggedRequest::of(decision);
  if (!request) return;
  copy_members(*decision.evidence, story, {"subject", "tenant", "user"});
  story.set("args", request->args);
  story.set("capability", request->capability);
  story.set("resource", request->resource);
  if (request->writ) story.set("writ", requests::describe_writ(view, *request->writ));
  if (request->context) story.set("context", *request->context);
  if (const std::string& trace = request->evidence.traceparent; !trace.empty()) {
    story.set("traceparent", trace);
  }

  const auto* decided = decision.as<records::Decision>();
  if (decided != nullptr && !decided->evaluator) return;
  const auto policy = view.policy(records::policy_of(decision));
  const policy::Capability* capability = policy->find(request->capability);
  if (capability == nullptr || !policy::check_args(*capability, request->args).empty()) return;
  if (auto judged = policy::with_defaults(*capability, request->args)) {
    story.set("with_defaults", std::move(*judged));
  }
}

}  // namespace

json::Value explain(ledger::Ledger& ledger, std::string_view request,
                    const std::vector<std::string>& archives) {
  const Tag name = records::parse_request_name(request);
  ArchiveFiles files(archives);
  return ledger.inspect([&](const ledger::View& view) -> json::Value {
    const ledger::RequestRow row = ledger::require_request(view.rows, name);
    const ledger::RequestRecords known = view.records_of(name, row);
    // Throws Fault::not_found for one that is archived in a file that is not at hand.
    const auto record_at = [&](std::uint64_t index) {
      auto record = view.unarchived_record(index);
      if (record) return std::move(*record);
      WholeLog whole(view, files);
      if (!is_in_tree(whole, index / kArchiveBlock) ||
          !(record = ledger::find_record(view.secret(), whole, index))) {
        fail(Fault::store, "the archive of record {} was altered; run `writgate log verify`",
             index);
      }
      return std::move(*record);
    };
    json::Object story{{"request", records::request_name(name)},
                       {"status", requests::shown_state(row, view.now)}};
    add_request(view, record_at(known.decided), story);
    if (known.finished != 0) {
      copy_members(record_at(known.finished).evidence.value_or(nullptr), story, {"result"});
    }

    json::Array timeline;
    bool sound = true;
    std::optional<std::uint64_t> index = known.last;
    while (index && timeline.size() < kMaxTimeline) {
      std::optional<records::Record> record;
      try {
        record = record_at(*index);
      } catch (const Error& error) {
        if (error.fault() != Fault::not_found) throw;
        story.set("archived", true);
        break;
      }
      json::Object event = describe_event(*record);
      if (record->evidence_hash && !record->evidence) {
        const bool erased = static_cast<bool>(erased_by(view, *index));
        event.set(erased ? "erased" : "tampered", true);
        sound = sound && erased;
      } else if (const auto* decision = record->as<records::Decision>()) {
        sound = add_second_ruling(view, *record, *decision, event) && sound;
      }
      timeline.emplace_back(std::move(event));
      index = record->after;
    }
    std::reverse(timeline.begin(), timeline.end());
    if (index) story.set("truncated", true);
    story.set("ok", sound);
    story.set("timeline", std::move(timeline));
    return story;
  });
}

}  // namespace wg::audit
