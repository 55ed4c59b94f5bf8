#include <algorithm>

#include "base/text.hpp"
#include "crypto/hash.hpp"
#include "json/canonical.hpp"
#include "policy/keys.hpp"
#include "policy/rules.hpp"

namespace wg::policy {
namespace {

constexpr std::size_t kMostAgents = 100'000;
constexpr std::size_t kMostRoles = 1000;
constexpr std::size_t kMostListedArguments = 100;
constexpr std::size_t kLongestProse = 8000;
constexpr std::size_t kLongestTemplate = 256;
constexpr std::int64_t kHighestVersion = 999'999'999'999'999;  // within JSON's exact integers

std::vector<std::string> sorted_names(const Mapping& fields, std::string_view key,
                                      std::size_t most) {
  if (const Node* list = fields.find(key);
      list != nullptr && list->is(json::Kind::array) && list->items.empty()) {
    fields.error(key, fmt::format("\"{}\" cannot be empty", key));
  }
  std::vector<std::string> names = fields.names(key, most);
  std::sort(names.begin(), names.end());
  return names;
}

void read_parties(const Mapping& fields, Capability& capability) {
  capability.agents = sorted_names(fields, "agents", kMostAgents);
  capability.roles = sorted_names(fields, "roles", kMostRoles);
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
  if (capability.mode != Mode::automatic) return;
  const Node* limits = fields.find("limits");
  if (limits != nullptr ? limits->items.empty() : !fields.meant("limits")) {
    fields.error("mode", "\"mode: auto\" needs at least one limit");
  }
  if (!capability.reversible && !fields.meant("accept_risk")) {
    fields.error("mode", R"("mode: auto" needs "reversible: true" or a written "accept_risk")");
  }
}

void read_approvers(Source& source, const Mapping& fields, bool asked_for, Capability& capability) {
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
  approval.require({"roles"});
  Approvers& approvers = capability.approvers;
  approvers.roles = sorted_names(approval, "roles", kMostRoles);
  approvers.count = approval.integer("count", 1, 16).value_or(approvers.count);
  approvers.expires =
      approval.duration("expires", std::chrono::seconds(1)).value_or(approvers.expires);
  approvers.max_waiting =
      approval.integer("max_waiting", 1, 1'000'000).value_or(approvers.max_waiting);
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

Capability read_capability(Definitions& definitions, const Entry& entry) {
  Source& source = definitions.source();
  Capability capability{entry.key->text};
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
    resource = read_resource(source, *fields.find("resource"), args.root());
  }

  Conditions conditions = read_conditions(definitions, fields, capability, args.type, facts.type);
  capability.limits = std::move(conditions.limits);
  read_approvers(source, fields, conditions.asks_approval, capability);
  if (args.schema && facts.schema) {
    capability.program = std::make_shared<const Program>(Program{
        *args.schema, *facts.schema, std::move(resource), std::move(conditions.rules),
        std::move(conditions.meters), std::move(conditions.subject), conditions.reads_user});
  }
  return capability;
}

}  // namespace

std::shared_ptr<const Policy> load(std::string_view text, std::string_view file_name) {
  Source source(text, file_name, Fault::policy);
  const Document document(source);
  const Mapping fields(source, document.root(), "a policy", keys::kPolicy);
  fields.require({"policy", "version", "capabilities"});

  auto policy = std::make_shared<Policy>();
  policy->name = fields.name("policy");
  policy->version = fields.integer("version", 1, kHighestVersion).value_or(0);
  Definitions definitions(source, fields.find("constants", json::Kind::object));
  policy->description = definitions.prose(fields, "description", kLongestProse);
  if (const Node* capabilities = fields.find("capabilities", json::Kind::object)) {
    for (const Entry& entry : capabilities->entries) {
      policy->capabilities.emplace(entry.key->text, read_capability(definitions, entry));
    }
  }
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
