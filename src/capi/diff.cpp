#include "capi/diff.hpp"

#include "admin/policies.hpp"
#include "analysis/diff.hpp"
#include "capi/boundary.hpp"

using namespace wg;
using namespace wg::capi;

void wg::capi::add_verdict(json::Object& report,
                           const std::function<json::Value(std::chrono::seconds)>& compare) {
  constexpr std::chrono::seconds kTimeLimit{2};
  json::Value found;
  try {
    found = compare(kTimeLimit);
  } catch (const std::exception& fault) {
    // The policy may be active by now, and the caller must not be told otherwise.
    found = json::Object{
        {"verdict", "unknown"},
        {"findings", json::Array{json::Object{{"verdict", "unknown"}, {"detail", fault.what()}}}}};
  }
  for (const char* member : {"verdict", "findings"}) report.set(member, found.at(member));
}

json::Value wg::capi::with_verdict(json::Value report, ledger::Ledger& ledger,
                                   const policy::Policy* activated) {
  if (report.find("previous") == nullptr) return report;
  const auto stored = [&](const char* member) {
    const std::string& label = report.at(member).string();
    return policy::load(admin::policy_version(ledger, label)->text, label, Origin::stored);
  };
  add_verdict(report.object(), [&](std::chrono::seconds time_limit) {
    const auto loaded = activated == nullptr ? stored("policy") : nullptr;
    return analysis::diff(*stored("previous"), loaded ? *loaded : *activated, time_limit);
  });
  return report;
}

writgate_status writgate_policy_diff(const char* before, size_t before_size, const char* after,
                                     size_t after_size, const char* options, size_t options_size,
                                     writgate_doc** report, writgate_error** error) {
  return guarded(error, [&] {
    auto& slot = output(report);
    const json::Value parsed = json_in(options, options_size, "the options");
    const json::Fields fields(parsed, "the options", {"old", "new", "time_limit"});
    const auto time_limit = parse_duration(fields.string_or("time_limit", "30s"));
    if (!time_limit || *time_limit > std::chrono::hours(1)) {
      fields.refuse("time_limit", "must be a length of time such as 30s, of at most 1h");
    }
    // The old one may be in use, from before a check that would now keep it from loading.
    const auto old_policy = policy::load(bytes_in(before, before_size, "the old policy"),
                                         fields.string_or("old", "old policy"), Origin::stored);
    const auto new_policy = policy::load(bytes_in(after, after_size, "the new policy"),
                                         fields.string_or("new", "new policy"));
    return give(slot, analysis::diff(*old_policy, *new_policy, *time_limit));
  });
}
