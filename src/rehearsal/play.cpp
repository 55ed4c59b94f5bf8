#include "rehearsal/play.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "policy/keys.hpp"
#include "policy/program.hpp"
#include "records/logged_request.hpp"
#include "rehearsal/excerpt.hpp"

namespace wg::rehearsal {
namespace {

using policy::Answer;
using Triggered = std::set<std::pair<std::string, std::string>>;  // capability and id

// With `number` for each {n} in its texts. A text that is only {n} becomes the number.
json::Value numbered(json::Value value, std::int64_t number) {
  if (value.is_array()) {
    for (json::Value& item : value.array()) item = numbered(std::move(item), number);
  } else if (value.is_object()) {
    for (const json::Member& member : value.object()) {
      *value.object().find(member.name) = numbered(member.value, number);
    }
  } else if (value.is_string()) {
    std::string text = value.string();
    if (text == "{n}") return number;
    for (std::size_t at = 0; (at = text.find("{n}", at)) != std::string::npos;) {
      text.replace(at, 3, std::to_string(number));
    }
    return text;
  }
  return value;
}

Request request_from(const json::Value& settings) {
  Request request{.agent = settings.at("agent").string(),
                  .capability = settings.at("capability").string()};
  if (const json::Value* args = settings.find("args")) request.args = *args;
  if (const json::Value* facts = settings.find("facts")) request.facts = *facts;
  if (const json::Value* resource = settings.find("resource"))
    request.resource = resource->string();
  if (const json::Value* user = settings.find("user")) request.user = records::parse_user(*user);
  if (const json::Value* tenant = settings.find("tenant");
      tenant != nullptr && tenant->is_string()) {
    request.tenant = tenant->string();
  }
  if (const json::Value* writ = settings.find("writ"); writ != nullptr && writ->is_object()) {
    request.task = Task::from(*writ);
  }
  return request;
}

// What a step came to: an outcome's name, "refused" or "error".
struct Seen {
  std::string what;
  std::vector<policy::Reason> reasons;
  bool queued = false;  // on its way to that, for a dedicated executor
  std::vector<std::string> changed;

  [[nodiscard]] bool would_have(Answer answer) const {
    return !reasons.empty() &&
           (reasons[0] == policy::keys::trial_reason(policy::Mode::observe, answer) ||
            reasons[0] == policy::keys::trial_reason(policy::Mode::read_only, answer));
  }

  [[nodiscard]] bool meets(const Step& step) const {
    // A misspelled argument or a broken rule must not pass for the denial that was meant.
    const bool slip = step.reasons.empty() && !reasons.empty() &&
                      (reasons[0].code == "invalid_args" || reasons[0].code == "rule_error");
    const auto has_changed = [&](const std::string& place) {
      return std::find(changed.begin(), changed.end(), place) != changed.end();
    };
    return (!step.otherwise || would_have(*step.otherwise)) &&
           std::all_of(step.changed.begin(), step.changed.end(), has_changed) &&
           (what == step.expect || (queued && step.expect == "queued")) && !slip &&
           std::all_of(step.reasons.begin(), step.reasons.end(), [&](const std::string& wanted) {
             return std::any_of(reasons.begin(), reasons.end(), [&](const policy::Reason& reason) {
               // A rule that failed to run has not done what its id is expected for.
               return reason.code == wanted ||
                      (reason.rule == wanted && reason.code != "rule_error");
             });
           });
  }
};

std::string label(const policy::Reason& reason) {
  if (reason.rule.empty()) return reason.code;
  return reason.code == "rule_error" ? "rule_error in " + reason.rule : reason.rule;
}

std::string mismatch(const Step& step, const Seen& seen) {
  std::string text = "expected " + step.expect;
  if (!step.reasons.empty()) text += inert(fmt::format(" ({})", fmt::join(step.reasons, ", ")));
  if (step.otherwise) {
    text += fmt::format(" where the rules alone say {}", policy::keys::word(*step.otherwise));
  }
  if (!step.changed.empty())
    text += inert(fmt::format(" for a change of {}", fmt::join(step.changed, ", ")));
  text += ", got " + seen.what;
  if (!seen.changed.empty())
    text += inert(fmt::format(" for a change of {}", fmt::join(seen.changed, ", ")));
  for (const policy::Reason& reason : seen.reasons) {
    text += fmt::format("\n{}: {}", label(reason), inert(reason.message));
  }
  return seen.what == step.expect && step.reasons.empty() && !step.otherwise && step.changed.empty()
             ? text + "\nIf that is the reason meant, name it under \"reasons\"."
             : text;
}

std::shared_ptr<const policy::Policy> policy_for(const policy::Policy& whole, const Case& script) {
  std::set<std::string> used;
  const auto take = [&](const json::Object& settings) {
    if (const json::Value* name = settings.find("capability")) used.insert(name->string());
  };
  take(script.defaults);
  for (const Step& step : script.steps) take(step.given);
  return load_excerpt(excerpt(whole, std::move(used)));
}

// Those of a voter who is given by name alone. A key needs some role.
std::vector<std::string> approval_roles(const policy::Capability* capability) {
  if (capability == nullptr || capability->approvers.roles.empty()) return {"no-role"};
  return capability->approvers.roles;
}

class Player {
 public:
  Player(const Suite& suite, const Case& script, Triggered& triggered, std::vector<Request>& sent)
      : policy_(*suite.policy),
        script_(script),
        triggered_(triggered),
        sent_(sent),
        stage_(policy_for(policy_, script), script.start) {}

  // Why the step fails, if it does.
  std::optional<std::string> run(const Step& step) {
    ManualClock& clock = stage_.clock();
    if (step.at && *step.at < clock.now()) {
      return "the clock cannot go back from " + format_time(clock.now());
    }
    clock.set(step.at.value_or(clock.now()) + step.after);
    for (std::int64_t i = 0; i < step.times; ++i) {
      if (i > 0) clock.advance(step.every);
      if (clock.now() > script_.start + kLongestCase) return "a case cannot last over 100 years";
      const Seen seen = attempt(step, step.from + i);
      if (seen.meets(step)) continue;
      return (step.times > 1 ? fmt::format("at n = {}: ", step.from + i) : "") +
             mismatch(step, seen);
    }
    return std::nullopt;
  }

 private:
  static constexpr Duration kLongestCase = std::chrono::hours(24 * 36525);
  static constexpr std::size_t kMostEarlier = 20;

  void keep(Request request) {
    const policy::Capability* capability = policy_.find(request.capability);
    if (capability != nullptr && !capability->program->histories.empty()) {
      request.earlier = std::make_shared<const std::vector<Request>>(ran_);
    }
    sent_.push_back(std::move(request));
  }

  // What people do before the request is sent again. Returns why the gate refused, if it did.
  std::optional<std::string> intervene(const Step& step, const Request& request) {
    std::vector<policy::User> confirming;
    if (step.confirms && !request.user) return "the request has no user to confirm it";
    if (step.confirms) confirming.push_back(*request.user);
    for (const auto& [voters, approves] :
         {std::pair(confirming, true), std::pair(step.voters, step.approves)}) {
      for (policy::User voter : voters) {
        if (voter.roles.empty()) voter.roles = approval_roles(policy_.find(request.capability));
        if (voter.tenant.empty() && policy_.tenants) voter.tenant = request.tenant;
        if (auto refusal = stage_.vote(name_, voter, approves)) return refusal;
      }
    }
    if (!step.canceller) return std::nullopt;
    return stage_.cancel(
        name_, step.canceller == Canceller::agent ? std::optional(request.agent) : std::nullopt);
  }

  Seen attempt(const Step& step, std::int64_t number) {
    try {
      settings_ = numbered(
          overlay(step.repeats ? settings_.object() : script_.defaults, step.given), number);
      Request request = request_from(settings_);
      if (step.repeats) request.id = id_;
      if (auto refusal = intervene(step, request)) {
        return {"refused", {{"refused", "", std::move(*refusal)}}};
      }
      const std::string envelope = stage_.sign(request);
      id_ = request.id;
      if (number == step.from) keep(request);
      const Outcome outcome = stage_.decide(stage_.verify(envelope, request), request);
      name_ = outcome.request;
      if (outcome.kind == Kind::execute && step.finish != Finish::failed) {
        if (ran_.size() == kMostEarlier) ran_.erase(ran_.begin());
        ran_.emplace_back(request).id.clear();
      }
      if (step.finish != Finish::never)
        stage_.finish(outcome, request, step.finish == Finish::failed);
      for (const policy::Reason& reason : outcome.reasons) {
        if (reason.code != "rule_error") triggered_.emplace(request.capability, reason.rule);
      }
      return {std::string(name_of(outcome.kind)), outcome.reasons,
              outcome.kind == Kind::execute && !policy_.find(request.capability)->executor.empty(),
              outcome.changed};
    } catch (const Error& error) {
      if (error.fault() != Fault::invalid) throw;
      return {"error", {{"error", "", error.what()}}};
    }
  }

  const policy::Policy& policy_;
  const Case& script_;
  Triggered& triggered_;
  std::vector<Request>& sent_;
  Stage stage_;
  std::vector<Request> ran_;  // the latest
  // Of the latest request.
  json::Value settings_;
  std::string id_;
  std::string name_;
};

json::Value coverage(const policy::Policy& policy, const Triggered& triggered) {
  json::Array missed;
  std::size_t total = 0;
  for (const auto& entry : policy.capabilities) {
    const auto count = [&](const policy::Reason& reason) {
      ++total;
      if (triggered.contains({entry.first, reason.rule})) return;
      missed.emplace_back(
          json::Object{{"capability", entry.first}, {"kind", reason.code}, {"id", reason.rule}});
    };
    for (const policy::Rule& rule : entry.second.program->rules) count(rule.reason);
    for (const policy::Meter& meter : entry.second.program->meters) count(meter.reason);
  }
  return json::Object{
      {"triggered", total - missed.size()}, {"total", total}, {"untriggered", missed}};
}

std::string xml_text(std::string_view text) {
  std::string out;
  for (const char c : text) {
    const bool markup = std::string_view("<>&\"\n").find(c) != std::string_view::npos;
    out += markup ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  // These two are valid in Unicode and not in XML.
  for (const auto& [raw, shown] :
       {std::pair("\ufffe", "\\ufffe"), std::pair("\uffff", "\\uffff")}) {
    for (std::size_t at = 0; (at = out.find(raw, at)) != std::string::npos;)
      out.replace(at, 3, shown);
  }
  return out;
}

}  // namespace

std::string summary(const Outcome& outcome) {
  std::vector<std::string> labels;
  for (const policy::Reason& reason : outcome.reasons) {
    if (labels.empty() || labels.back() != label(reason)) labels.push_back(label(reason));
  }
  if (labels.empty()) return std::string(name_of(outcome.kind));
  return fmt::format("{} ({})", name_of(outcome.kind), fmt::join(labels, ", "));
}

Played play(const Suite& suite) {
  Played played;
  Triggered triggered;
  json::Array results;
  std::size_t failed = 0;
  for (const Case& script : suite.cases.cases) {
    json::Object result{{"name", inert(script.name)}, {"passed", true}};
    Player player(suite, script, triggered, played.requests);
    for (const Step& step : script.steps) {
      auto failure = player.run(step);
      if (!failure) continue;
      result.set("passed", false);
      result.set("place", suite.source.place(step.offset));
      result.set("failure", std::move(*failure));
      ++failed;
      break;
    }
    results.emplace_back(std::move(result));
  }
  played.report = json::Object{{"policy", suite.policy->label()},
                               {"file", inert(suite.cases_path)},
                               {"passed", results.size() - failed},
                               {"failed", failed},
                               {"cases", results},
                               {"coverage", coverage(*suite.policy, triggered)}};
  return played;
}

std::string junit(const json::Value& report) {
  const json::Array& cases = report.at("cases").array();
  const std::string policy = xml_text(report.at("policy").string());
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"0\">\n",
      policy, cases.size(), report.at("failed").integer());
  for (const json::Value& result : cases) {
    xml += fmt::format(R"(    <testcase classname="{}" name="{}" file="{}")", policy,
                       xml_text(result.at("name").string()), xml_text(report.at("file").string()));
    if (const json::Value* failure = result.find("failure")) {
      const std::string& text = failure->string();
      xml += fmt::format(">\n      <failure message=\"{}\">{}: {}</failure>\n    </testcase>\n",
                         xml_text(text.substr(0, text.find('\n'))),
                         xml_text(result.at("place").string()), xml_text(text));
    } else {
      xml += "/>\n";
    }
  }
  return xml + "  </testsuite>\n</testsuites>\n";
}

}  // namespace wg::rehearsal
