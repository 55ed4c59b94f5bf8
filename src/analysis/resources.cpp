#include "analysis/resources.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "policy/recipes.hpp"

namespace wg::analysis {
namespace {

using policy::ResourceTemplate;

// One template, in the old version and in the new.
struct Renaming {
  const ResourceTemplate& was;
  const ResourceTemplate& is;

  // The loader has shown of each that different values give different names.
  [[nodiscard]] bool is_one_to_one() const { return parts_text(was) == parts_text(is); }
};

// What has become of the resources that two capabilities share.
Verdict compare_sharing(const Renaming& own, const Renaming& other) {
  if (!policy::may_meet(own.was, other.was)) {
    return policy::may_meet(own.is, other.is) ? Verdict::tighter : Verdict::same;
  }
  if (own.was.literals != other.was.literals) return Verdict::unknown;
  if (!policy::may_meet(own.is, other.is)) return Verdict::looser;
  return own.is.literals == other.is.literals && other.is_one_to_one() ? Verdict::same
                                                                       : Verdict::unknown;
}

}  // namespace

std::optional<Finding> compare_resources(Version before, Version after) {
  const Renaming own{before.capability->program->resource, after.capability->program->resource};
  if (policy::recipe_of(own.was) == policy::recipe_of(own.is)) return std::nullopt;
  Finding found{own.is_one_to_one() ? Verdict::same : Verdict::unknown,
                "",
                {fmt::format("resource: {} becomes {}", inert(before.capability->resource),
                             inert(after.capability->resource))}};
  for (const auto& [name, was] : before.policy->capabilities) {
    const policy::Capability* is = counterpart(*before.policy, was, *after.policy);
    if (&was == before.capability || is == nullptr || was.effect != policy::Effect::write) continue;
    const Verdict verdict = compare_sharing(own, {was.program->resource, is->program->resource});
    if (verdict == Verdict::looser) {
      found.detail = fmt::format("Its writes and those of {} no longer exclude each other.", name);
    }
    found.verdict = std::max(found.verdict, verdict);
  }
  if (found.verdict == Verdict::unknown) {
    found.detail = "Resources have other names, so writes that excluded each other may no longer.";
  }
  return found;
}

}  // namespace wg::analysis
