#pragma once

#include "base/file.hpp"
#include "policy/samples.hpp"
#include "rehearsal/play.hpp"
#include "rehearsal/suite.hpp"

namespace wg::rehearsal {

using policy::edited;
using policy::pay_text;
using policy::pay_with;

inline Suite suite_of(const std::string& policy, const std::string& cases) {
  const TemporaryFolder folder;
  create_file(folder / "p.yaml", policy);
  create_file(folder / "p.test.yaml", cases);
  return open_suite(folder / "p.yaml");
}

inline Suite example_suite(const std::string& example) {
  return open_suite(fmt::format("{}/{}.yaml", WRITGATE_SOURCE_DIR, example));
}

// Cases for policy::pay_text, which start on the file's seventh line.
inline std::string pay_cases(const std::string& cases) {
  return R"(defaults:
  agent: bot
  user: {id: u-1, roles: [clerk]}
  capability: pay
  args: {account: 7, amount: 40}
cases:
)" + cases;
}

// The first failure with its place, or "".
inline std::string failure_of(const std::string& cases, const std::string& policy = pay_text()) {
  const json::Value report = play(suite_of(policy, pay_cases(cases))).report;
  for (const json::Value& result : report.at("cases").array()) {
    if (result.at("passed") == true) continue;
    CHECK(report.at("failed") != 0);
    return result.at("place").string() + ": " + result.at("failure").string();
  }
  CHECK(report.at("passed") != 0);
  return "";
}

}  // namespace wg::rehearsal
