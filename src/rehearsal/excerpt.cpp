#include "rehearsal/excerpt.hpp"

#include "base/fork.hpp"
#include "json/canonical.hpp"
#include "policy/program.hpp"

namespace wg::rehearsal {

json::Value excerpt(const policy::Policy& whole, std::set<std::string> names) {
  json::Object capabilities;
  std::vector<std::string> left(names.begin(), names.end());
  const auto take = [&](const std::vector<std::string>& more) {
    std::copy_if(more.begin(), more.end(), std::back_inserter(left),
                 [&](const std::string& name) { return names.insert(name).second; });
  };
  while (!left.empty()) {
    const policy::Capability* capability = whole.find(left.back());
    left.pop_back();
    if (capability == nullptr) continue;
    capabilities.set(capability->name, whole.content.at("capabilities").at(capability->name));
    for (const policy::History& history : capability->program->histories) take(history.of);
    for (const policy::Limit& limit : capability->limits) {
      take(whole.counters.find(limit.counter)->second.capabilities);
    }
  }
  json::Object content{{"capabilities", std::move(capabilities)}};
  for (const json::Member& member : whole.content.object()) {
    if (member.name != "capabilities") content.set(member.name, member.value);
  }
  return content;
}

std::shared_ptr<const policy::Policy> load_excerpt(const json::Value& content) {
  const ForkGuard guard;
  return policy::load(json::canonical(content), content.at("policy").string());
}

std::shared_ptr<const policy::Policy> rolled_out(const policy::Policy& whole,
                                                 std::set<std::string> names) {
  json::Value content = excerpt(whole, std::move(names));
  json::Object& capabilities = content.object().find("capabilities")->object();
  for (const json::Member& member : capabilities) {
    const policy::Capability& capability = *whole.find(member.name);
    if (capability.mode != policy::Mode::read_only && capability.mode != policy::Mode::observe)
      continue;
    json::Object& declared = capabilities.find(member.name)->object();
    const bool automatic = capability.mode == policy::Mode::observe;
    declared.set("mode", automatic ? "auto" : "propose");
    if (automatic && capability.limits.empty()) {
      // The mode needs a limit. This one counts nothing.
      declared.set("limits", json::Array{json::Object{
                                 {"id", "drill-none"}, {"sum", 0}, {"max", 1}, {"window", "1s"}}});
    }
    if (capability.approvers.roles.empty()) {
      declared.set("approval", json::Object{{"roles", json::Array{"approver"}}});
    }
  }
  return load_excerpt(content);
}

}  // namespace wg::rehearsal
