#pragma once

#include "import.hpp"
#include "source.hpp"

namespace writgate::importer {

// A policy that loads, and the routes for it.
struct Draft {
  Tree policy;
  Tree routes;
  Summary summary;
};

Draft draft_policy(const Source& source, const std::string& name, const Options& options);

}  // namespace writgate::importer
