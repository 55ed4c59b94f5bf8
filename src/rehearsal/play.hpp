#pragma once

#include <string>
#include <vector>

#include "rehearsal/stage.hpp"
#include "rehearsal/suite.hpp"

namespace wg::rehearsal {

struct Played {
  // {"policy", "file", "passed", "failed", "cases": [{"name", "passed", "place", "failure"}],
  //  "coverage": {"triggered", "total", "untriggered": [{"capability", "kind", "id"}]}}
  json::Value report;
  std::vector<Request> requests;  // the first of each step that ran
};

// Runs each case on a scratch gate of its own, up to its first wrong step.
Played play(const Suite& suite);

// A report as JUnit XML.
std::string junit(const json::Value& report);

// Such as "denied (above-ceiling, order-paid)".
std::string summary(const Outcome& outcome);

}  // namespace wg::rehearsal
