#include "draft.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "../serve/settings_values.hpp"
#include "../serve/text.hpp"
#include "schema.hpp"

namespace writgate::importer {
namespace {

constexpr std::size_t kMaxDescription = 1000;

// How much of an operation's schema is kept. Each is tried until the policy loads.
enum class Detail { whole, types, names };

Tree list_of(const std::vector<std::string>& words) {
  Tree list;
  for (const std::string& word : words) list.add(Tree::of(word));
  return list;
}

// Names and things must match one to one, so such an argument is an integer or has a closed form.
Tree as_part_of_a_name(Tree schema) {
  std::erase_if(schema.items, [](const Tree& keyword) {
    return keyword.name == "nullable" || keyword.name == "default";
  });
  const std::string& pattern = schema["pattern"].scalar;
  const bool is_text = schema["type"].scalar == "string";
  if (schema["type"].scalar == "integer" ||
      (is_text && (schema.has("enum") || (pattern.starts_with('^') && pattern.ends_with('$'))))) {
    return schema;
  }
  Tree closed = is_text ? schema : Tree().set("type", Tree::of("string"));
  if (schema.has("description")) closed.set("description", schema["description"]);
  return closed.set("pattern", Tree::of("^[^/]{1,200}$"));
}

Tree arguments_of(const Operation& operation, Detail detail) {
  Tree args = detail == Detail::whole ? operation.args : loosened(operation.args);
  Tree properties = args["properties"];
  if (detail == Detail::names) {
    for (Tree& property : properties.items) property = {.kind = Tree::map, .name = property.name};
  }
  for (const std::string& name : operation.resource_args) {
    properties.set(name, as_part_of_a_name(properties[name]));
  }
  return properties.kind == Tree::map ? args.set("properties", properties) : args;
}

Tree capability_of(const Operation& operation, Detail detail, const Options& options) {
  Tree capability;
  const std::string description = plain_words(operation.description, kMaxDescription);
  capability.set("description", Tree::of(description.empty() ? operation.name : description));
  capability.set("effect", Tree::of(operation.is_read ? "read" : "write"));
  if (!operation.is_read) capability.set("mode", Tree::of("propose"));
  capability.set("agents", list_of({options.agent})).set("roles", list_of(options.roles));
  capability.set("resource", Tree::of(operation.resource));
  if (!operation.is_read && operation.overwrites) {
    capability.set("overwrites", Tree::from_yaml("true"));
  }
  if (Tree args = arguments_of(operation, detail); !args.items.empty()) {
    capability.set("args", std::move(args));
  }
  capability.set("rules", Tree::from_yaml("[{id: any, allow: true}]"));
  capability.set("limits", Tree::from_yaml(fmt::format(
                               "[{{id: agent-rate, per: [agent], max: {}, window: 1h}}]",
                               operation.is_read ? 10'000 : 600)));
  if (!operation.is_read) {
    capability.set("approval", Tree().set("roles", list_of({std::string(kApproverRole)})));
  }
  return capability;
}

Tree policy_of(const std::string& name, Tree capabilities) {
  Tree policy;
  policy.set("policy", Tree::of(name)).set("version", {.kind = Tree::number, .scalar = "1"});
  return policy.set("capabilities", std::move(capabilities));
}

// Why a policy of this one capability does not load, or "".
std::string load_error(const Operation& operation, const Tree& capability) {
  const std::string text = policy_of("trial", Tree().set(operation.name, capability)).yaml();
  try {
    const Doc report = Doc::from(writgate_policy_check, text.data(), text.size(), "", 0);
    std::string_view first = report["errors"].text();
    first = first.substr(0, first.find('\n'));
    // Its place is in this trial, which nobody sees.
    if (const auto at = first.find("error: "); at != first.npos) first.remove_prefix(at + 7);
    return plain_words(first, 300);
  } catch (const Error& error) {
    return plain_words(error.what(), 300);
  }
}

std::string route_error(const Operation& operation) {
  serve::UpstreamSettings upstream;
  if (operation.call.has("tool")) upstream.kind = serve::UpstreamSettings::mcp_command;
  try {
    serve::setting::target(operation.call, {{operation.call["upstream"].scalar, upstream}}, true);
  } catch (const serve::Mistake& mistake) {
    return mistake.what();
  }
  return "";
}

}  // namespace

Draft draft_policy(const Source& source, const std::string& name, const Options& options) {
  Draft draft;
  Tree capabilities;
  std::vector<std::string> loose;
  std::vector<std::string> open;
  for (const Operation& operation : source.operations) {
    std::string problem = operation.problem.empty() ? route_error(operation) : operation.problem;
    Tree capability;
    for (const Detail detail : {Detail::whole, Detail::types, Detail::names}) {
      if (capability.kind == Tree::null && !problem.empty()) break;
      capability = capability_of(operation, detail, options);
      problem = load_error(operation, capability);
      if (!problem.empty()) continue;
      if (detail != Detail::whole) loose.push_back(operation.name);
      break;
    }
    if (!problem.empty()) {
      draft.summary.skipped.emplace_back(operation.name, problem);
      continue;
    }
    if (operation.is_open) open.push_back(operation.name);
    (operation.is_read ? draft.summary.reads : draft.summary.writes).push_back(operation.name);
    capabilities.set(operation.name, std::move(capability));
    draft.routes.set(operation.name, Tree().set("call", operation.call));
  }
  draft.policy = policy_of(name, std::move(capabilities));

  std::vector<std::string>& next = draft.summary.to_decide;
  next = {"The descriptions are the upstream's own words, and a model will follow them. Read each.",
          "Remove the capabilities and the arguments that the agent does not need."};
  next.insert(next.end(), source.notes.begin(), source.notes.end());
  if (!draft.summary.writes.empty()) {
    next.emplace_back(
        "Every write waits for approval. Give it rules, facts and limits before you move it to "
        "\"mode: auto\".");
    next.emplace_back(
        "A write with the same arguments within 10 minutes counts as a retry. Set \"same_when\", "
        "\"overwrites\" and \"repeat_window\" where that is wrong.");
  }
  if (!loose.empty()) {
    next.push_back(fmt::format("These schemas did not load as written, so lost some checks: {}.",
                               fmt::join(loose, ", ")));
  }
  if (!open.empty()) {
    next.push_back(fmt::format("These take any value or any member somewhere. Close that: {}.",
                               fmt::join(open, ", ")));
  }
  return draft;
}

}  // namespace writgate::importer
