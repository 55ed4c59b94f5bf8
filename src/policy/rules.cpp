#include "policy/rules.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "cel/tree.hpp"
#include "json/canonical.hpp"
#include "policy/keys.hpp"

namespace wg::policy {
namespace {

constexpr std::size_t kMostRules = 200;
constexpr std::size_t kMostLimits = 32;
constexpr std::size_t kMostScopeParts = 8;
constexpr std::size_t kLongestMessage = 1000;

bool mentions_user(const cel::Node& node) {
  return (node.op == cel::Op::variable && node.name == "user") ||
         std::any_of(node.children.begin(), node.children.end(), mentions_user);
}

std::string default_message(Answer answer, const std::string& id) {
  if (answer == Answer::allow) return "Allowed.";
  return fmt::format(fmt::runtime(answer == Answer::deny ? "The rule {} forbids this request."
                                                         : "The rule {} asks for an approval."),
                     id);
}

std::string default_message(const Limit& limit) {
  const std::string span = limit.window ? " for any " + format_duration(*limit.window) : "";
  return fmt::format("This would pass the limit {}{}{}.", limit.id, span,
                     limit.asks_approval ? ", so it needs an approval" : "");
}

class ConditionReader {
 public:
  ConditionReader(Definitions& definitions, const Capability& capability, const cel::Type& args,
                  const cel::Type& facts)
      : definitions_(definitions),
        source_(definitions.source()),
        capability_(capability),
        environment_(definitions.constants()) {
    static const cel::Type kUser = cel::Type::object(
        {{"id", cel::Type::string()}, {"roles", cel::Type::list(cel::Type::string())}});
    environment_.declare("args", args);
    environment_.declare("facts", facts);
    environment_.declare("agent", cel::Type::string());
    environment_.declare("resource", cel::Type::string());
    environment_.declare("now", cel::Type::timestamp());
    if (!capability.unattended) environment_.declare("user", kUser);
  }

  Conditions read(const Mapping& fields) {
    for (const Node* node : fields.list("rules", kMostRules)) read_rule(*node);
    for (const Node* node : fields.list("limits", kMostLimits)) read_limit(*node);
    if (const Node* node = fields.find("subject", json::Kind::string)) read_subject(*node);
    if (reason_bytes_ > kMaxReasonBytes) {
      fields.error("rules", fmt::format("the ids and messages of these rules and limits need {} "
                                        "bytes of a log record, which has room for {}",
                                        reason_bytes_, kMaxReasonBytes));
    }
    return std::move(read_);
  }

 private:
  std::optional<cel::Program> compile(const Node& node, std::string_view text, cel::Expect type) {
    cel::Compiled compiled = cel::compile(text, environment_, type);
    for (cel::Diagnostic& fault : compiled.diagnostics) {
      if (capability_.unattended && text.substr(fault.offset, fault.length) == "user") {
        fault.message = "an unattended capability has no user";
      }
      source_.error(offset_within(source_, node, fault.offset), std::move(fault.message));
    }
    // Whatever the compiler says, a condition is never dropped from a policy that loads.
    if (!compiled.program && source_.error_count() == 0) {
      source_.error(node.offset, "this expression cannot be compiled");
    }
    return std::move(compiled.program);
  }

  std::optional<cel::Program> expression(const Node& node, cel::Expect type) {
    auto program = compile(node, node.text, type);
    if (program && mentions_user(program->root())) read_.reads_user = true;
    return program;
  }

  std::string unique_id(const Mapping& fields) {
    std::string id = fields.name("id");
    if (!id.empty() && !ids_.insert(id).second) {
      fields.error("id", fmt::format("another rule or limit is called {}", quote(id)));
    }
    return id;
  }

  Reason reason(const Mapping& fields, Reason made) {
    std::string message = definitions_.prose(fields, "message", kLongestMessage);
    if (!message.empty()) made.message = std::move(message);
    constexpr std::string_view kFrame = R"({"code":"rule_error","message":"","rule":""},)";
    reason_bytes_ += kFrame.size() + made.rule.size() +
                     std::max(json::canonical(made.message).size(), kMaxErrorBytes);
    return made;
  }

  void read_rule(const Node& node) {
    const Mapping fields(source_, node, "a rule", keys::kRule);
    fields.require({"id"});
    const std::string id = unique_id(fields);
    int answers = 0;
    for (const Answer answer : {Answer::allow, Answer::approval, Answer::deny}) {
      const std::string_view key = keys::word(answer);
      answers += int{fields.meant(key)};
      const Node* condition = fields.find(key);
      if (condition == nullptr) continue;
      read_.asks_approval = read_.asks_approval || answer == Answer::approval;
      std::optional<cel::Program> program;
      if (condition->is(json::Kind::boolean)) {
        program =
            compile(*condition, condition->is_true() ? "true" : "false", cel::Expect::boolean);
      } else if (condition->is(json::Kind::string)) {
        program = expression(*condition, cel::Expect::boolean);
      } else {
        source_.error(condition->offset,
                      fmt::format("\"{}\" must be a condition, such as args.amount < 50", key));
      }
      Reason why = reason(fields, {"rule", id, default_message(answer, id)});
      if (program) read_.rules.push_back({answer, std::move(*program), std::move(why)});
    }
    if (answers != 1 && node.is(json::Kind::object)) {
      source_.error(node.offset, R"(a rule needs exactly one of "allow", "approval" and "deny")");
    }
  }

  Quantity quantity(const Mapping& fields, std::string_view key) {
    Quantity made{Decimal(1)};
    const Node* node = fields.find(key);
    if (node == nullptr) return made;
    if (node->is(json::Kind::number)) {
      made.fixed = node->number;
    } else if (node->is(json::Kind::string)) {
      made.expression = expression(*node, cel::Expect::decimal);
    } else {
      source_.error(node->offset, fmt::format("\"{}\" must be a number or an expression", key));
    }
    if (made.expression && made.expression->root().op == cel::Op::constant) {
      if (const auto value = made.expression->decimal({}).value) made = {*value};
    }
    if (made.fixed.sign() < 0) {
      source_.error(node->offset, fmt::format("\"{}\" cannot be negative", key));
    }
    return made;
  }

  // By each part's normalized text, so that neither order nor spelling renames a counter.
  std::map<std::string, ScopePart> scope(const Mapping& fields) {
    static const Words kPlain{"agent", "user.id", "resource"};  // in the order of ScopePart::Of
    std::map<std::string, ScopePart> parts;
    for (const Node* node : fields.texts("per", kMostScopeParts)) {
      // A user is counted by id: a change of roles must not start a new count.
      const bool user = trim_saved_text(node->text) == "user";
      const auto program = compile(*node, user ? "user.id" : node->text, cel::Expect::json);
      if (!program) continue;
      std::string text = program->normalized();
      const auto of = static_cast<ScopePart::Of>(std::find(kPlain.begin(), kPlain.end(), text) -
                                                 kPlain.begin());
      if (of == ScopePart::Of::expression && mentions_user(program->root()))
        read_.reads_user = true;
      parts.emplace(std::move(text), ScopePart{of, *program});
    }
    return parts;
  }

  void read_limit(const Node& node) {
    const Mapping fields(source_, node, "a limit", keys::kLimit);
    fields.require({"id", "max", "window"});
    Limit limit{unique_id(fields)};
    if (const Node* window = fields.find("window");
        window != nullptr && window->text != "forever") {
      if (parse_duration(window->text)) {
        limit.window = fields.duration("window", std::chrono::seconds(1));
      } else {
        source_.error(window->offset,
                      "\"window\" must be forever or a length of time such as 1h or 30d" +
                          suggestion(window->text, {"forever"}));
      }
    }
    limit.asks_approval = fields.choice("over", keys::kOver) == 1U;
    read_.asks_approval = read_.asks_approval || limit.asks_approval;

    Meter meter{{},
                quantity(fields, "sum"),
                quantity(fields, "max"),
                reason(fields, {"limit", limit.id, default_message(limit)})};
    json::Array per;
    for (auto& [text, part] : scope(fields)) {
      per.emplace_back(text);
      meter.per.push_back(std::move(part));
    }
    limit.counter = json::canonical(json::Array{
        capability_.name, std::move(per),
        meter.sum.expression ? meter.sum.expression->normalized() : meter.sum.fixed.to_string()});
    read_.limits.push_back(std::move(limit));
    read_.meters.push_back(std::move(meter));
  }

  void read_subject(const Node& node) {
    read_.subject = expression(node, cel::Expect::json);
    if (!read_.subject) return;
    const cel::Type& type = read_.subject->type();
    if (type.kind() != cel::Kind::string && type.kind() != cel::Kind::integer &&
        type.kind() != cel::Kind::error) {
      source_.error(node.offset, "\"subject\" must give a string or an int, not " + type.name());
    }
  }

  Definitions& definitions_;
  Source& source_;
  const Capability& capability_;
  cel::Environment environment_;
  Conditions read_;
  std::set<std::string> ids_;
  std::size_t reason_bytes_ = 500;  // for those of no rule, such as read_only
};

}  // namespace

Conditions read_conditions(Definitions& definitions, const Mapping& fields,
                           const Capability& capability, const cel::Type& args,
                           const cel::Type& facts) {
  return ConditionReader(definitions, capability, args, facts).read(fields);
}

}  // namespace wg::policy
