#include "audit/explain.hpp"

#include <algorithm>

#include "audit/ruling.hpp"
#include "base/error.hpp"
#include "gate/outcome.hpp"
#include "gate/requests.hpp"
#include "policy/keys.hpp"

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

// Returns whether the answer is the same.
bool add_second_ruling(const gate::View& view, const gate::Record& decision, json::Object& event) {
  const auto policy = view.policy(decision.body.at("policy").string());
  const SecondRuling again = decide_again(*policy, decision, Petition(decision));
  json::Object shown{{"answer", policy::keys::word(again.verdict.answer)},
                     {"reasons", gate::reasons_to_json(again.verdict.reasons, true)},
                     {"same", again.same}};
  if (is_denied_by_state(decision.body)) shown.set("by_state", true);
  // The evidence of an `execute` keeps no messages.
  if (again.same) event.set("reasons", *shown.find("reasons"));
  event.set("again", std::move(shown));
  if (const json::Value* totals = decision.shows("totals")) {
    event.set("totals", gate::totals_to_json(again.demands, *totals));
  }
  return again.same;
}

json::Object describe_event(const gate::Record& record) {
  json::Object event = record.body.object();
  for (const char* name : {"evidence", "prev", "sealed"}) event.erase(name);
  if (event.find("reasons") != nullptr) {
    event.set("reasons", gate::reasons_to_json(gate::reasons_of(record), true));
  }
  if (record.evidence) {
    copy_members(*record.evidence, event,
                 {"approver", "facts", "note", "receipt", "result", "roles"});
  } else if (record.body.find("evidence") != nullptr) {
    event.set("erased", true);
  }
  return event;
}

void add_request(const gate::Record& decision, json::Object& story) {
  copy_members(decision.body, story, {"agent", "capability", "key", "policy"});
  if (!decision.evidence) return;
  const Petition petition(decision);
  copy_members(petition.claims.jws.payload(), story, {"args", "capability", "context", "resource"});
  copy_members(*decision.evidence, story, {"subject", "user"});
}

}  // namespace

json::Value explain(gate::Gate& gate, std::string_view request) {
  const Tag name = gate::parse_request_name(request);
  return gate.inspect([&](const gate::View& view) -> json::Value {
    const gate::RequestRow row = gate::require_request(view.rows, name);
    json::Object story{{"request", gate::request_name(name)},
                       {"status", gate::shown_state(row, view.now)}};
    add_request(view.record(row.decided), story);
    if (row.finished != 0) {
      copy_members(view.record(row.finished).evidence.value_or(nullptr), story, {"result"});
    }

    json::Array timeline;
    bool same = true;
    std::optional<std::uint64_t> index = row.last;
    while (index && timeline.size() < kMaxTimeline) {
      const gate::Record record = view.record(*index);
      json::Object event = describe_event(record);
      if (record.type() == "decision" && record.evidence) {
        same = add_second_ruling(view, record, event) && same;
      }
      timeline.emplace_back(std::move(event));
      const json::Value* after = record.body.find("after");
      index = after != nullptr ? std::optional<std::uint64_t>(after->integer()) : std::nullopt;
    }
    std::reverse(timeline.begin(), timeline.end());
    if (index) story.set("truncated", true);
    story.set("ok", same);
    story.set("timeline", std::move(timeline));
    return story;
  });
}

}  // namespace wg::audit
