#include <algorithm>

#include "base/text.hpp"
#include "crypto/hash.hpp"
#include "json/canonical.hpp"
#include "policy/card.hpp"
#include "policy/counters.hpp"
#include "policy/keys.hpp"
#include "policy/reads.hpp"
#include "policy/recipes.hpp"
#include "policy/rules.hpp"

namespace wg::policy {
namespace {

constexpr std::size_t kMostAgents = 100'000;
constexpr std::size_t kMostListedArguments = 100;
constexpr std::size_t kLongestProse = 8000;
constexpr std::size_t kLongestTemplate = 256;
constexpr std::int64_t kMostWaiting = 1'000'000;
constexpr std::int64_t kHighestVersion = 999'999'999'999'999;  // within JSON's exact integers

void read_parties(const Mapping& fields, Capability& capability) {
  capability.agents = fields.sorted_names("agents", kMostAgents);
  capability.roles = fields.sorted_names("roles", kMostRoles);
  capability.needs_writ = fields.choice("writ", keys::kWrit) == 1U;
  capability.unattended = fields.flag("unattended");
  if (capability.unattended && fields.has("roles")) {
    fields.error("roles", "an unattended capability acts for no user, so it has no roles");
  } else if (!capability.unattended && !fields.meant("roles")) {
    fields.error("roles",
                 R"(a capability needs "roles", or "unattended: true" if it acts for no user)");
  }
}

void read_execution(Definitions& definitions, const Mapping& fields, Capability& capability) {
  if (fields.choice("effect", keys::kEffects) == 0U) {
    capability.effect = Effect::read;
    capability.mode = Mode::automatic;
    for (const std::string_view key : keys::kWriteOnly) {
      if (fields.has(key)) fields.error(key, fmt::format("only a write has \"{}\"", key));
    }
    return;
  }
  const auto mode = fields.choice("mode", keys::kModes);
  if (mode) capability.mode = static_cast<Mode>(*mode);
  // A misspelled mode is reported once, and not again for all that the default would need.
  if (!mode && fields.meant("mode")) capability.mode = Mode::read_only;
  capability.reversible = fields.flag("reversible");
  capability.accept_risk = definitions.prose(fields, "accept_risk", kLongestProse);
  capability.executor = fields.name("executor");
  capability.lease = fields.duration("lease", std::chrono::seconds(1)).value_or(capability.lease);
  capability.repeat_window =
      fields.duration("repeat_window", Duration()).value_or(capability.repeat_window);
  capability.overwrites = fields.flag("overwrites");
  capability.idempotent_for = fields.duration("idempotent_for", std::chrono::seconds(1));
  if (capability.mode == Mode::observe && !fields.meant("accept_risk")) {
    fields.error(
        "mode",
        R"("mode: observe" enforces no rule or limit, so it needs a written "accept_risk")");
  }
  if (capability.mode != Mode::automatic) return;
  const Node* limits = fields.find("limits");
  if (limits != nullptr ? limits->items.empty() : !fields.meant("limits")) {
    fields.error("mode", "\"mode: auto\" needs at least one limit");
  }
  if (!capability.reversible && !fields.meant("accept_risk")) {
    fields.error("mode", R"("mode: auto" needs "reversible: true" or a written "accept_risk")");
  }
}

void read_approvers(Source& source, const Mapping& fields, const ConditionReader& conditions,
                    Capability& capability) {
  const bool asked_for = conditions.needs_approvers();
  if (!fields.meant("approval")) {
    if (capability.mode == Mode::propose) {
      fields.error("mode",
                   "in the mode propose, which is the default, every write needs an "
                   "approval; add \"approval: {roles: [...]}\"");
    } else if (capability.mode == Mode::automatic && asked_for) {
      fields.error("approval",
                   "a rule or limit here asks for an approval; add \"approval: {roles: [...]}\"");
    }
  }
  const Node* node = fields.find("approval");
  if (node == nullptr) return;
  const Mapping approval(source, *node, "\"approval\"", keys::kApproval);
  if (asked_for || capability.mode == Mode::propose || !conditions.names_approvers() ||
      approval.has("count")) {
    approval.require({"roles"});
  }
  Approvers& approvers = capability.approvers;
  approvers.roles = approval.sorted_names("roles", kMostRoles);
  approvers.count = approval.integer("count", 1, kMostApprovers).value_or(approvers.count);
  approvers.expires =
      approval.duration("expires", std::chrono::seconds(1)).value_or(approvers.expires);
  const std::int64_t all =
      approval.integer("max_waiting", 1, kMostWaiting).value_or(approvers.max_waiting);
  const auto share = [&](std::string_view key, std::int64_t parts) {
    return approval.integer(key, 1, kMostWaiting)
        .value_or(std::max(all / parts, std::min<std::int64_t>(all, 10)));
  };
  approvers.max_waiting = all;
  approvers.max_waiting_per_user = share("max_waiting_per_user", 5);
  approvers.max_waiting_per_resource = share("max_waiting_per_resource", 10);
}

// Such as facts.order.age, or facts.lines[].age for a member of each item.
std::optional<cel::Path> read_fact_path(Source& source, const Node& node,
                                        const schema::Shape& facts) {
  constexpr std::string_view kStart = "facts.";
  if (!node.text.starts_with(kStart)) {
    source.error(node.offset, "only a fact can be volatile; name it as in facts.age_hours");
    return std::nullopt;
  }
  cel::Path path{"facts"};
  for (std::size_t at = kStart.size(); at <= node.text.size();) {
    const std::size_t end = std::min(node.text.find('.', at), node.text.size());
    std::string name = node.text.substr(at, end - at);
    if (name.ends_with("[]")) name.resize(name.size() - 2);
    if (!expect_argument(source, offset_within(source, node, at), *shape_at(facts, path), name,
                         "fact")) {
      return std::nullopt;
    }
    path.push_back(std::move(name));
    at = end + 1;
  }
  return path;
}

std::vector<std::string> argument_names(Source& source, const Mapping& fields, std::string_view key,
                                        const schema::Shape* args) {
  std::vector<std::string> names;
  for (const Node* node : fields.texts(key, kMostListedArguments)) {
    if (args != nullptr) expect_argument(source, node->offset, *args, node->text);
    names.push_back(node->text);
  }
  return names;
}

Draft read_capability(Definitions& definitions, const Entry& entry, Capability& capability) {
  Source& source = definitions.source();
  capability.name = entry.key->text;
  expect_name(source, *entry.key, "a capability's name");
  const Mapping fields(source, *entry.value, "a capability", keys::kCapability, entry.key);
  fields.require({"agents", "resource", "rules"});
  capability.description = definitions.prose(fields, "description", kLongestProse);
  read_parties(fields, capability);
  read_execution(definitions, fields, capability);

  const TypedSchema args = definitions.schema(fields, "args", schema::Mode::closed);
  const TypedSchema facts = definitions.schema(fields, "facts", schema::Mode::pruning);
  capability.public_args = argument_names(source, fields, "public", args.root());
  if (fields.has("same_when")) {
    capability.same_when = argument_names(source, fields, "same_when", args.root());
  }
  ResourceTemplate resource;
  capability.resource = fields.text("resource", kLongestTemplate);
  if (!capability.resource.empty() && capability.resource.size() <= kLongestTemplate) {
    resource = read_resource(source, *fields.find("resource"), args.root(), !capability.unattended);
  }

  std::vector<cel::Path> volatile_facts;
  for (const Node* node : fields.texts("volatile", kMostListedArguments)) {
    auto path = facts.schema ? read_fact_path(source, *node, facts.schema->root()) : std::nullopt;
    if (path) volatile_facts.push_back(std::move(*path));
  }

  ConditionReader reader(definitions, capability, args, facts, resource);
  Conditions conditions = reader.read(fields);
  read_approvers(source, fields, reader, capability);
  auto card = read_card(definitions, fields, args, facts, volatile_facts);
  Draft draft{&capability, nullptr, entry.value};
  if (!args.schema || !facts.schema) return draft;
  const auto program = std::make_shared<Program>(
      Program{std::move(conditions), *args.schema, *facts.schema, std::move(resource),
              std::move(volatile_facts), std::move(card)});
  capability.program = program;
  draft.program = program.get();
  if (source.error_count() == 0) sum_up(capability, *entry.value, definitions, args, facts);
  return draft;
}

}  // namespace

std::shared_ptr<const Policy> load(std::string_view text, std::string_view file_name,
                                   Origin origin) {
  Source source(text, file_name, Fault::policy);
  const Document document(source);
  const Mapping fields(source, document.root(), "a policy", keys::kPolicy);
  fields.require({"policy", "version", "capabilities"});

  auto policy = std::make_shared<Policy>();
  policy->name = fields.name("policy");
  policy->version = fields.integer("version", 1, kHighestVersion).value_or(0);
  Definitions definitions(source, fields, origin);
  policy->tenants = definitions.tenants();
  Drafts drafts;
  policy->description = definitions.prose(fields, "description", kLongestProse);
  if (const Node* capabilities = fields.find("capabilities", json::Kind::object)) {
    for (const Entry& entry : capabilities->entries) {
      drafts[entry.key->text] =
          read_capability(definitions, entry, policy->capabilities[entry.key->text]);
    }
  }
  link_counters(source, drafts, *policy);
  source.finish();

  for (const auto& [name, capability] : policy->capabilities)
    policy->index.emplace(name, &capability);
  policy->text = is_utf8(text) ? std::string(text) : source.text();
  policy->content = document.root().to_json();
  policy->content.object().erase("$schema");  // a hint for editors
  policy->digest = crypto::sha256(json::canonical(policy->content));
  return policy;
}

}  // namespace wg::policy
