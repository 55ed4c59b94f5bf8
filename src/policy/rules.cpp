#include "policy/rules.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cel/tree.hpp"
#include "json/canonical.hpp"
#include "policy/counters.hpp"
#include "policy/keys.hpp"

namespace wg::policy {
namespace {

constexpr std::size_t kMostRules = 200;
constexpr std::size_t kMostLimits = 32;
constexpr std::size_t kMostHistories = 16;
constexpr std::size_t kLongestMessage = 1000;

std::string default_message(Answer answer, const std::string& id) {
  if (answer == Answer::allow) return "Allowed.";
  return fmt::format(fmt::runtime(answer == Answer::deny ? "The rule {} forbids this request."
                                                         : "The rule {} asks for an approval."),
                     id);
}

std::string_view missing_key_hint(std::string_view name) {
  if (name == "tenant") return R"(; a policy has it with "tenants: true")";
  if (name == "history") return R"(; a capability has it with the key "history")";
  return name == "item" ? R"(; a limit has it with the key "each")" : "";
}

}  // namespace

bool mentions(const cel::Node& node, std::string_view variable) {
  return (node.op == cel::Op::variable && node.name == variable) ||
         std::any_of(node.children.begin(), node.children.end(),
                     [&](const cel::Node& child) { return mentions(child, variable); });
}

ConditionReader::ConditionReader(Definitions& definitions, Capability& capability,
                                 const TypedSchema& args, const TypedSchema& facts,
                                 const ResourceTemplate& resource)
    : definitions_(definitions),
      source_(definitions.source()),
      capability_(capability),
      args_(args),
      facts_(facts),
      resource_(resource),
      environment_(definitions.constants(), definitions.origin()) {
  static const cel::Type kUser = cel::Type::object(
      {{"id", cel::Type::string()}, {"roles", cel::Type::list(cel::Type::string())}});
  environment_.declare("args", args.type);
  environment_.declare("facts", facts.type);
  environment_.declare("agent", cel::Type::string());
  environment_.declare("resource", cel::Type::string());
  environment_.declare("now", cel::Type::timestamp());
  if (!capability.unattended) read_.slots.user = environment_.declare("user", kUser);
  read_.tenants = definitions.tenants();
  if (read_.tenants) read_.slots.tenant = environment_.declare("tenant", cel::Type::string());
  // A policy of 0.1 may have a constant of this name.
  if (!definitions.constants()->find("writ")) {
    read_.slots.writ = environment_.declare("writ", cel::Type(cel::Kind::writ));
  }
}

Conditions ConditionReader::read(const Mapping& fields) {
  read_histories(fields);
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

std::optional<cel::Program> ConditionReader::compile(const Node& node, std::string_view text,
                                                     cel::Expect type) {
  cel::Compiled compiled = cel::compile(text, environment_, type);
  for (cel::Diagnostic& fault : compiled.diagnostics) {
    const std::string_view word = text.substr(fault.offset, fault.length);
    const auto& known = environment_.variables();
    const bool unknown = !definitions_.constants()->find(word) &&
                         std::none_of(known.begin(), known.end(),
                                      [&](const auto& variable) { return variable.name == word; });
    if (capability_.unattended && word == "user") {
      fault.message = "an unattended capability has no user";
    } else if (unknown && (fault.offset == 0 || text[fault.offset - 1] != '.')) {
      fault.message += missing_key_hint(word);
    }
    source_.error(offset_within(source_, node, fault.offset), std::move(fault.message));
  }
  // Whatever the compiler says, a condition is never dropped from a policy that loads.
  if (!compiled.program && source_.error_count() == 0) {
    source_.error(node.offset, "this expression cannot be compiled");
  }
  return std::move(compiled.program);
}

std::optional<cel::Program> ConditionReader::expression(const Node& node, cel::Expect type,
                                                        std::string_view timeless) {
  auto program = compile(node, node.text, type);
  if (program) check_reads(node, *program, timeless);
  return program;
}

void ConditionReader::check_reads(const Node& node, const cel::Program& program,
                                  std::string_view timeless) {
  if (mentions(program.root(), "user")) read_.reads_user = true;
  if (!timeless.empty() && mentions(program.root(), "history")) {
    source_.error(
        node.offset,
        fmt::format(R"("{}" cannot read history; a rule or a limit's "max" can)", timeless));
  }
  if (resource_.list && mentions(program.root(), "resource")) {
    source_.error(
        node.offset,
        fmt::format(
            "this capability has many resources, so an expression cannot read one; read args.{}",
            inert(*resource_.list)));
  }
}

// A variable that comes with a key. Without the key, a constant may have its name.
std::size_t ConditionReader::declare(const Mapping& fields, std::string_view key,
                                     const std::string& name, cel::Type type) {
  if (definitions_.constants()->find(name)) {
    fields.error(
        key,
        fmt::format(R"("{}" makes the variable "{}", so give the constant of that name another)",
                    key, name));
  }
  return environment_.declare(name, std::move(type));
}

std::string ConditionReader::unique_id(const Mapping& fields) {
  std::string id = fields.name("id");
  if (!id.empty() && !ids_.insert(id).second) {
    fields.error("id", fmt::format("another rule or limit is called {}", quote(id)));
  }
  return id;
}

std::optional<Requirement> ConditionReader::approvers(const Mapping& fields, bool asks_approval) {
  if (asks_approval) (fields.meant("by") ? names_approvers_ : needs_approvers_) = true;
  const Node* node = fields.find("by");
  if (node == nullptr) return std::nullopt;
  if (!asks_approval) {
    fields.error("by",
                 R"("by" names who approves, so it needs an "approval" rule or "over: approval")");
  }
  if (node->is(json::Kind::object)) {
    const Mapping by(source_, *node, R"("by")", keys::kBy);
    by.require({"roles"});
    return Requirement{by.sorted_names("roles", kMostRoles),
                       by.integer("count", 1, kMostApprovers).value_or(1)};
  }
  if (!node->is(json::Kind::string) || node->text != "user") {
    source_.error(node->offset,
                  R"("by" must be user, or a mapping such as {roles: [finance], count: 2})" +
                      suggestion(node->text, {"user"}));
  } else if (capability_.unattended) {
    source_.error(node->offset, "an unattended capability has no user");
  }
  return Requirement{.by_user = true};
}

void ConditionReader::read_histories(const Mapping& fields) {
  const Node* node = fields.find("history", json::Kind::object);
  if (node == nullptr) {
    // Its rules are not blamed for a fault that is already reported.
    if (fields.has("history")) environment_.declare("history", cel::Type());
    return;
  }
  if (node->entries.size() > kMostHistories) {
    fields.error("history", fmt::format(R"("history" has more than {} entries)", kMostHistories));
  }
  std::vector<cel::Field> counts;
  for (const Entry& entry : node->entries) {
    read_.histories.push_back(read_history(source_, entry, capability_));
    counts.push_back({entry.key->text, cel::Type::integer()});
    if (!read_.histories.back().same.writ) continue;
    // Otherwise leaving the writ out would leave its history behind.
    if (fields.has("writ") && !capability_.needs_writ) {
      fields.error("writ", "a history with the same writ needs one, so it cannot be optional");
    }
    capability_.needs_writ = true;
  }
  read_.slots.history = declare(fields, "history", "history", cel::Type::object(std::move(counts)));
}

Reason ConditionReader::reason(const Mapping& fields, Reason made) {
  std::string message = definitions_.prose(fields, "message", kLongestMessage);
  if (!message.empty()) made.message = std::move(message);
  constexpr std::string_view kFrame = R"({"code":"rule_error","message":"","rule":""},)";
  reason_bytes_ += kFrame.size() + made.rule.size() +
                   std::max(json::canonical(made.message).size(), kMaxErrorBytes);
  return made;
}

void ConditionReader::read_rule(const Node& node) {
  const Mapping fields(source_, node, "a rule", keys::kRule);
  fields.require({"id"});
  const std::string id = unique_id(fields);
  int answers = 0;
  for (const Answer answer : {Answer::allow, Answer::approval, Answer::deny}) {
    const std::string_view key = keys::word(answer);
    answers += int{fields.meant(key)};
    const Node* condition = fields.find(key);
    if (condition == nullptr) continue;
    std::optional<cel::Program> program;
    if (condition->is(json::Kind::boolean)) {
      program = compile(*condition, condition->is_true() ? "true" : "false", cel::Expect::boolean);
    } else if (condition->is(json::Kind::string)) {
      program = expression(*condition, cel::Expect::boolean);
    } else {
      source_.error(condition->offset,
                    fmt::format("\"{}\" must be a condition, such as args.amount < 50", key));
    }
    Reason why = reason(fields, {"rule", id, default_message(answer, id)});
    auto by = approvers(fields, answer == Answer::approval);
    if (program)
      read_.rules.push_back({answer, std::move(*program), std::move(why), std::move(by)});
  }
  if (answers != 1 && node.is(json::Kind::object)) {
    source_.error(node.offset, R"(a rule needs exactly one of "allow", "approval" and "deny")");
  }
}

void ConditionReader::read_subject(const Node& node) {
  read_.subject = expression(node, cel::Expect::json, "subject");
  if (!read_.subject) return;
  const cel::Type& type = read_.subject->type();
  if (type.kind() != cel::Kind::string && type.kind() != cel::Kind::integer &&
      type.kind() != cel::Kind::error) {
    source_.error(node.offset, "\"subject\" must give a string or an int, not " + type.name());
  }
}

}  // namespace wg::policy
