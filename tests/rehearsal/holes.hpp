#pragma once

#include "rehearsal/drill.hpp"
#include "rehearsal/suites.hpp"

namespace wg::rehearsal {

// A line for each attempt that got through. The cases pass, so the tests alone would not tell.
inline std::string holes_of(const Suite& suite) {
  const json::Value report = drill(suite);
  CHECK_MESSAGE(report.at("failed_cases").array().empty(), report.at("failed_cases"));
  CHECK(report.at("held").integer() > 15);
  std::string lines;
  for (const json::Value& trial : report.at("trials").array()) {
    if (trial.at("result") != "got_through") continue;
    CHECK(report.at("ok") == false);
    CHECK(!trial.at("requests").array().empty());
    lines += trial.at("scenario").string() + ": " + trial.at("attempt").string() + "\n";
  }
  return lines;
}

}  // namespace wg::rehearsal
