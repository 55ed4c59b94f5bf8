#include "rehearsal/cases.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "envelope/grant.hpp"
#include "policy/mapping.hpp"
#include "policy/program.hpp"
#include "rehearsal/scenarios.hpp"

namespace wg::rehearsal {
namespace {

using policy::Entry;
using policy::Mapping;
using policy::Node;
using policy::Words;

constexpr std::size_t kMostItems = 100'000;
constexpr std::int64_t kMostRequests = 1'000'000;
constexpr std::size_t kLongestText = 2048;
// A Monday, at noon in UTC.
constexpr Time kDefaultStart =
    std::chrono::sys_days(std::chrono::year(2027) / 1 / 4) + std::chrono::hours(12);

const Words kSettingKeys{"agent", "user",     "tenant", "capability", "args",
                         "facts", "resource", "writ",   "at"};
const Words kStepKeys{"expect",  "reasons", "after",   "times",  "from",   "every",     "retry",
                      "approve", "decline", "confirm", "cancel", "finish", "otherwise", "changed"};
const Words kExpectations{"execute",  "replayed", "needs_approval", "queued",  "busy",
                          "in_doubt", "denied",   "rejected",       "refused", "error"};

Words with_settings(Words keys) {
  keys.insert(keys.end(), kSettingKeys.begin(), kSettingKeys.end());
  return keys;
}

void merge_into(json::Object& base, const json::Object& patch) {
  for (const json::Member& member : patch) {
    json::Value* old = base.find(member.name);
    if (old != nullptr && member.value.is_null()) {
      base.erase(member.name);
    } else if (old != nullptr && old->is_object() && member.value.is_object()) {
      merge_into(old->object(), member.value.object());
    } else {
      base.set(member.name, member.value);
    }
  }
}

class CaseReader {
 public:
  CaseReader(policy::Source& source, const policy::Policy& policy)
      : source_(source), policy_(policy) {
    for (const auto& [name, capability] : policy.capabilities) capabilities_.emplace_back(name);
  }

  Cases read(const Node& root) {
    const Mapping fields(source_, root, "a file of cases",
                         {"policy", "defaults", "cases", "drill"});
    fields.require({"cases"});
    Case top{.start = kDefaultStart};
    if (const Node* defaults = fields.find("defaults")) {
      inherit(Mapping(source_, *defaults, "\"defaults\"", kSettingKeys), top);
    }
    read_group(fields, top);
    if (const Node* drill = fields.find("drill", json::Kind::object)) {
      for (const Entry& entry : drill->entries) read_notes(entry);
    }
    if (requests_ > kMostRequests) {
      fields.error("cases", fmt::format("these cases send more than {} requests", kMostRequests));
    }
    source_.finish();
    return std::move(read_);
  }

 private:
  policy::User person(const Node& node) {
    const Mapping fields(source_, node, "a person", {"id", "roles", "tenant"});
    policy::User user{fields.text("id", kLongestText)};
    for (const Node* role : fields.texts("roles", kMostItems)) user.roles.push_back(role->text);
    user.tenant = fields.text("tenant", kLongestText);
    return user;
  }

  void check_writ(const Node& node) {
    const Mapping fields(source_, node, "a writ", {"words", "grant", "expires", "id"});
    static_cast<void>(fields.find("words", json::Kind::string));
    static_cast<void>(fields.find("id", json::Kind::string));
    static_cast<void>(fields.duration("expires", std::chrono::seconds(1)));
    const Node* grant = fields.find("grant", json::Kind::object);
    if (grant == nullptr) return;
    for (const Entry& entry : grant->entries) expect_capability(entry.key->offset, entry.key->text);
    try {
      envelope::parse_grant(grant->to_json());
    } catch (const Error& error) {
      source_.error(grant->offset, error.what());
    }
  }

  json::Object settings(const Mapping& fields) {
    json::Object given;
    for (const char* key : {"agent", "capability", "resource"}) {
      if (fields.has(key)) given.set(key, fields.text(key, kLongestText));
    }
    for (const char* key : {"args", "facts"}) {
      if (const Node* node = fields.find(key, json::Kind::object)) given.set(key, node->to_json());
    }
    if (const Node* writ = fields.find("writ")) {
      if (!writ->is(json::Kind::null)) check_writ(*writ);
      given.set("writ", writ->to_json());
    }
    if (const Node* tenant = fields.find("tenant")) {
      given.set("tenant",
                tenant->is(json::Kind::null) ? json::Value() : fields.text("tenant", kLongestText));
    }
    if (const Node* user = fields.find("user")) {
      json::Value& named = given.set("user", user->to_json());
      const std::string tenant = named.is_null() ? "" : person(*user).tenant;
      if (tenant.empty()) return given;
      if (fields.has("tenant")) fields.error("tenant", "the user names a tenant already");
      named.object().erase("tenant");
      given.set("tenant", tenant);
    }
    return given;
  }

  std::optional<Time> moment(const Mapping& fields) {
    const Node* node = fields.find("at");
    if (node == nullptr) return std::nullopt;
    std::string text = node->text;
    if (text.size() > 10 && text[10] == ' ') text[10] = 'T';
    const auto time = parse_time(text);
    if (time && *time > Time()) return time;
    source_.error(node->offset,
                  "\"at\" must be a time after 1970 with its offset, such as "
                  "2027-01-04T09:30:00+01:00 or 2027-01-04T08:30:00Z");
    return std::nullopt;
  }

  void inherit(const Mapping& fields, Case& into) {
    into.defaults = overlay(std::move(into.defaults), settings(fields));
    into.start = moment(fields).value_or(into.start);
  }

  void read_group(const Mapping& fields, const Case& group) {
    for (const Node* node : items(fields, "cases")) read_case(*node, group);
  }

  std::vector<const Node*> items(const Mapping& fields, std::string_view key) {
    const Node* list = fields.find(key);
    if (list != nullptr && list->is(json::Kind::array) && list->items.empty()) {
      fields.error(key, fmt::format("\"{}\" cannot be empty", key));
    }
    return fields.list(key, kMostItems);
  }

  void read_case(const Node& node, Case made) {
    const bool group = node.find("cases") != nullptr;
    const bool sequence = !group && node.find("steps") != nullptr;
    Words keys = group ? Words{"cases"} : sequence ? Words{"steps"} : kStepKeys;
    keys.emplace_back("name");
    const Mapping fields(source_, node,
                         group      ? "a group"
                         : sequence ? "a sequence"
                                    : "a case",
                         with_settings(keys));
    fields.require({"name"});
    made.name += (made.name.empty() ? "" : " / ") + fields.text("name", kLongestText);
    if (group || sequence) inherit(fields, made);
    if (group) return read_group(fields, made);
    if (sequence) {
      for (const Node* step : items(fields, "steps")) {
        read_step(Mapping(source_, *step, "a step", with_settings(kStepKeys)), *step, made);
      }
    } else {
      read_step(fields, node, made);
    }
    if (!made.steps.empty()) made.start = made.steps[0].at.value_or(made.start);
    read_.cases.push_back(std::move(made));
  }

  void read_voters(const Mapping& fields, Step& step) {
    step.approves = !fields.has("decline");
    if (!step.approves && fields.has("approve"))
      fields.error("decline", "a step approves or declines, not both");
    const std::string_view key = step.approves ? "approve" : "decline";
    const Node* node = fields.find(key);
    if (node == nullptr) return;
    for (const Node* voter : node->is(json::Kind::array) ? items(fields, key) : std::vector{node}) {
      step.voters.push_back(voter->is(json::Kind::string) ? policy::User{voter->text}
                                                          : person(*voter));
      if (step.voters.back().id.empty()) source_.error(voter->offset, "an approver needs an id");
    }
  }

  void read_step(const Mapping& fields, const Node& node, Case& into) {
    fields.require({"expect"});
    Step step{node.offset, settings(fields), moment(fields)};
    step.after = fields.duration("after", Duration()).value_or(Duration());
    step.every = fields.duration("every", Duration()).value_or(Duration());
    step.times = fields.integer("times", 1, kMostRequests).value_or(1);
    step.from = fields.integer("from", 0, 1'000'000'000'000).value_or(1);
    step.finish =
        static_cast<Finish>(fields.choice("finish", {"done", "failed", "never"}).value_or(0));
    step.expect = kExpectations[fields.choice("expect", kExpectations).value_or(0)];
    for (const Node* reason : fields.texts("reasons", kMostItems))
      step.reasons.push_back(reason->text);
    for (const Node* place : fields.texts("changed", kMostItems))
      step.changed.push_back(place->text);
    // In the order of policy::Answer.
    if (const auto answer = fields.choice("otherwise", {"execute", "needs_approval", "denied"})) {
      step.otherwise = static_cast<policy::Answer>(*answer);
    }
    read_voters(fields, step);
    step.confirms = fields.flag("confirm");
    if (const auto who = fields.choice("cancel", {"agent", "operator"})) {
      step.canceller = static_cast<Canceller>(*who);
    }
    step.repeats = fields.flag("retry") || !step.voters.empty() || step.confirms || step.canceller;
    if (step.repeats && into.steps.empty()) {
      source_.error(node.offset, "there is no earlier step whose request this could be about");
    }
    if (!step.repeats && node.is(json::Kind::object)) check_complete(fields, step, into);
    requests_ += step.times;
    into.steps.push_back(std::move(step));
  }

  // A misspelled name would make a case that expects a denial pass for the wrong reason.
  void check_complete(const Mapping& fields, const Step& step, const Case& into) {
    const json::Object all = overlay(into.defaults, step.given);
    for (const char* key : {"agent", "capability"}) {
      if (all.find(key) == nullptr) fields.require({key});
    }
    const json::Value* capability = all.find("capability");
    if (capability != nullptr && std::find(step.reasons.begin(), step.reasons.end(),
                                           "unknown_capability") == step.reasons.end()) {
      expect_capability(step.offset, capability->string());
    }
    if (const json::Value* user = all.find("user");
        user != nullptr && user->is_object() && user->find("id") == nullptr) {
      fields.error("user", "the user needs an id");
    }
  }

  const policy::Capability* expect_capability(std::size_t offset, const std::string& name) {
    const policy::Capability* capability = policy_.find(name);
    if (capability == nullptr) {
      source_.error(
          offset, "the policy has no capability " + quote(name) + suggestion(name, capabilities_));
    }
    return capability;
  }

  void read_notes(const Entry& entry) {
    const policy::Capability* capability = expect_capability(entry.key->offset, entry.key->text);
    const Mapping fields(source_, *entry.value, "a capability's drill",
                         {"levels", "wording", "accept"});
    DrillNotes& notes = read_.drill[entry.key->text];
    if (const Node* accept = fields.find("accept")) {
      const Mapping reasons(source_, *accept, "\"accept\"", kScenarioNames);
      for (const std::string_view name : kScenarioNames) {
        if (reasons.has(name)) notes.accepted.emplace(name, reasons.text(name, kLongestText));
      }
    }
    if (capability == nullptr) return;
    const schema::Shape& args = capability->program->args.root();
    for (const Node* text : fields.texts("wording", kMostItems)) {
      expect_field(*text, "args", args, schema::kString);
      notes.wording.insert(text->text);
    }
    const Node* levels = fields.find("levels", json::Kind::object);
    if (levels == nullptr) return;
    for (const Entry& level : levels->entries) {
      expect_field(*level.key, "args", args, schema::kNumber);
      const bool follows = !level.value->is(json::Kind::null);
      if (follows)
        expect_field(*level.value, "facts", capability->program->facts.root(), schema::kNumber);
      notes.levels[level.key->text] = follows ? level.value->text : "";
    }
  }

  // A list stands for its items, and a map of facts for its values.
  void expect_field(const Node& node, const std::string& root, const schema::Shape& top,
                    unsigned type) {
    const schema::Shape* shape = node.text.starts_with(root + ".") ? &top : nullptr;
    for (std::size_t dot = root.size(); shape != nullptr && dot != std::string::npos;) {
      const std::size_t start = dot + 1;
      dot = node.text.find('.', start);
      const schema::Property* property = shape->property(node.text.substr(start, dot - start));
      shape = property != nullptr ? property->shape : nullptr;
      if (shape != nullptr && shape->items != nullptr) shape = shape->items;
    }
    if (shape != nullptr && shape->others != nullptr && root == "facts") shape = shape->others;
    if (shape != nullptr && shape->is(type)) return;
    source_.error(node.offset,
                  type == schema::kString
                      ? "this must name a text, such as args.reason"
                      : fmt::format("this must name a number, such as {}.price", root));
  }

  policy::Source& source_;
  const policy::Policy& policy_;
  Words capabilities_;
  Cases read_;
  std::int64_t requests_ = 0;
};

}  // namespace

json::Object overlay(json::Object defaults, const json::Object& given) {
  const json::Value* before = defaults.find("capability");
  const json::Value* after = given.find("capability");
  if (before != nullptr && after != nullptr && *before != *after) {
    for (const char* key : {"args", "facts", "resource"}) defaults.erase(key);
  }
  if (given.find("writ") != nullptr) defaults.erase("writ");
  merge_into(defaults, given);
  return defaults;
}

Cases read_cases(policy::Source& source, const policy::Node& root, const policy::Policy& policy) {
  return CaseReader(source, policy).read(root);
}

}  // namespace wg::rehearsal
