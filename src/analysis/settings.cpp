// The settings that are compared one by one, with no solver.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/finding.hpp"
#include "analysis/shapes.hpp"
#include "base/text.hpp"
#include "json/canonical.hpp"
#include "policy/keys.hpp"
#include "policy/reads.hpp"
#include "schema/validate.hpp"

namespace wg::analysis {
namespace {

class SettingsComparer {
 public:
  SettingsComparer(const policy::Capability& before, const policy::Capability& after)
      : before_(before), after_(after) {}

  std::vector<Finding> run() {
    flag("writ", !before_.needs_writ, !after_.needs_writ, "required", "optional",
         "A request with no writ is no longer denied.");
    if (before_.effect != after_.effect) {
      add(Verdict::looser, "effect", policy::keys::word(before_.effect),
          policy::keys::word(after_.effect),
          after_.effect == policy::Effect::read ? "A read takes no hold, and is never a duplicate."
                                                : "What only read may now write.");
    } else if (after_.effect == policy::Effect::write) {
      compare_execution();
      compare_duplicates();
    }
    if (!policy::all_requirements(before_).empty() && !policy::all_requirements(after_).empty()) {
      compare_waiting();
      compare_volatile();
    }
    return std::move(found_);
  }

 private:
  void add(Verdict verdict, std::string_view key, std::string_view was, std::string_view is,
           std::string_view detail) {
    found_.push_back({verdict,
                      verdict == Verdict::tighter ? "" : std::string(detail),
                      {fmt::format("{}: {} becomes {}", key, inert(was), inert(is))}});
  }

  void flag(std::string_view key, bool was_lax, bool is_lax, std::string_view strict,
            std::string_view lax, std::string_view detail) {
    if (was_lax == is_lax) return;
    add(is_lax ? Verdict::looser : Verdict::tighter, key, was_lax ? lax : strict,
        is_lax ? lax : strict, detail);
  }

  // For a setting that is looser as it grows.
  template <typename T>
  void amount(std::string_view key, T was, T is, std::string_view detail) {
    if (was != is)
      add(is > was ? Verdict::looser : Verdict::tighter, key, text(was), text(is), detail);
  }
  static std::string text(std::int64_t count) { return std::to_string(count); }
  static std::string text(std::optional<Duration> length) {
    return length ? format_duration(*length) : "none";
  }

  void compare_execution() {
    flag("mode", before_.mode == policy::Mode::observe, after_.mode == policy::Mode::observe,
         policy::keys::word((after_.mode == policy::Mode::observe ? before_ : after_).mode),
         "observe", "Rules and limits are no longer enforced.");
    if (before_.executor != after_.executor) {
      const auto named = [](const std::string& name) { return name.empty() ? "the host" : name; };
      add(before_.executor.empty() ? Verdict::tighter : Verdict::looser, "executor",
          named(before_.executor), named(after_.executor), "Another party may perform the write.");
    }
    amount("lease", before_.lease, after_.lease, "A write that was allowed may run for longer.");
    amount("idempotent_for", before_.idempotent_for, after_.idempotent_for,
           "A write in doubt is handed out again where it was left for a person.");
  }

  static bool compares(const policy::Capability& capability, const std::string& argument) {
    const auto& names = capability.same_when;
    const auto& naming = capability.program->resource.arguments;
    return !names || std::count(names->begin(), names->end(), argument) > 0 ||
           std::count(naming.begin(), naming.end(), argument) > 0;
  }

  static std::string same_when(const policy::Capability& capability) {
    return capability.same_when ? fmt::format("[{}]", fmt::join(*capability.same_when, ", "))
                                : "all arguments";
  }

  void compare_duplicates() {
    if (before_.repeat_window != after_.repeat_window) {
      add(after_.repeat_window < before_.repeat_window ? Verdict::looser : Verdict::tighter,
          "repeat_window", text(before_.repeat_window), text(after_.repeat_window),
          "The same write may be repeated sooner.");
    }
    flag("overwrites", before_.overwrites, after_.overwrites, "false", "true",
         "A write may be repeated once another has come between.");
    const schema::Shape& was = before_.program->args.root();
    const schema::Shape& is = after_.program->args.root();
    // Where any member may be an argument, "" stands for those that have no name in the schema.
    std::vector<std::string> names;
    for (const schema::Property& argument : is.properties) names.push_back(argument.name);
    const bool listed =
        is.closed && was.closed && is.alternatives.empty() && was.alternatives.empty();
    if (!listed) names.emplace_back();
    for (const auto& named : {before_.same_when, after_.same_when}) {
      if (named && !listed) names.insert(names.end(), named->begin(), named->end());
    }
    bool finer = false;
    bool coarser = false;
    for (const std::string& name : names) {
      finer = finer || (compares(after_, name) && !compares(before_, name));
      coarser = coarser || (compares(before_, name) && !compares(after_, name));
      if (listed && was.property(name) != nullptr && compares(before_, name) &&
          compares(after_, name)) {
        compare_argument(*was.property(name), *is.property(name));
      }
    }
    if (!listed) compare_spelling("args", was, is);
    if (finer || coarser) {
      add(finer ? Verdict::looser : Verdict::tighter, "same_when", same_when(before_),
          same_when(after_), "A write that was a duplicate may now count as another.");
    }
  }

  void compare_argument(const schema::Property& was, const schema::Property& is) {
    const std::string place = "args." + is.name;
    const std::optional<json::Value>& old_default = was.shape->default_value;
    const std::optional<json::Value>& new_default = is.shape->default_value;
    // Only for a scalar with one spelling is it plain that the two now differ.
    std::size_t steps = 0;
    const bool parted = !was.required && !is.required && old_default &&
                        old_default != new_default && !old_default->is_null() &&
                        !is.shape->nullable() &&
                        is.shape->is(schema::kBoolean | schema::kNumber | schema::kString) &&
                        is.shape->format == nullptr && is.shape->alternatives.empty() &&
                        is.shape->number_text == schema::NumberText::none &&
                        schema::passes(*is.shape, *old_default, schema::Mode::closed, steps);
    if (!parted) return compare_spelling(place, *was.shape, *is.shape);
    add(Verdict::looser, inert(place) + ".default", json::canonical(*old_default),
        new_default ? json::canonical(*new_default) : "none",
        "A write that leaves it out, and one that gives the old default, are no longer "
        "duplicates.");
  }

  void compare_spelling(const std::string& place, const schema::Shape& was,
                        const schema::Shape& is) {
    if ((!has_spellings(was) && !has_spellings(is)) ||
        digest_of(was, Aspect::spelling) == digest_of(is, Aspect::spelling)) {
      return;
    }
    // A default also sets an empty list or object apart from an absent one, but only joins scalars.
    const bool joins = !has_spellings(was) && (was.types & (schema::kArray | schema::kObject)) == 0;
    found_.push_back({joins ? Verdict::tighter : Verdict::unknown,
                      joins ? "" : "Two spellings of one value may no longer make the same write.",
                      {inert(place) + ": its formats, defaults or sets have changed"}});
  }

  void compare_waiting() {
    const policy::Approvers& was = before_.approvers;
    const policy::Approvers& is = after_.approvers;
    constexpr std::string_view kMore = "More requests may wait for approvers at once.";
    amount("approval.expires", was.expires, is.expires, "A request may be approved later.");
    amount("approval.max_waiting", was.max_waiting, is.max_waiting, kMore);
    amount("approval.max_waiting_per_user", was.max_waiting_per_user, is.max_waiting_per_user,
           kMore);
    amount("approval.max_waiting_per_resource", was.max_waiting_per_resource,
           is.max_waiting_per_resource, kMore);
  }

  void compare_volatile() {
    const auto each_lacking = [&](const policy::Capability& in, const policy::Capability& from) {
      const std::vector<cel::Path>& known = from.program->volatile_facts;
      for (const cel::Path& path : in.program->volatile_facts) {
        if (std::none_of(known.begin(), known.end(),
                         [&](const cel::Path& outer) { return policy::is_within(path, outer); })) {
          flag(inert(fmt::format("{}", fmt::join(path, "."))), &in == &before_, &in == &after_,
               "binding", "volatile", "An approval stands though this fact has changed since.");
        }
      }
    };
    each_lacking(after_, before_);
    each_lacking(before_, after_);
  }

  const policy::Capability& before_;
  const policy::Capability& after_;
  std::vector<Finding> found_;
};

}  // namespace

std::vector<Finding> compare_settings(const policy::Capability& before,
                                      const policy::Capability& after) {
  return SettingsComparer(before, after).run();
}

}  // namespace wg::analysis
