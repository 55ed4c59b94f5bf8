#pragma once

#include <map>

#include "audit/skim.hpp"
#include "records/record.hpp"

namespace wg::audit {

// Reads as much of each record as a report counts. Decisions and results are nearly all of a log,
// and building their JSON would take longer than the rest of the report.
class GistReader {
 public:
  // A decision or a result has no `members`, and of the rest only its index, time, request, state,
  // capability, sealed part, outcome, reasons, evaluator, `asked`, `otherwise` and `conflict`.
  // Throws Fault::store for a record that is damaged in one of those.
  records::Record read(const store::EntryView& entry);

 private:
  bool read_quickly(records::Record& record);
  records::Decision read_decision();

  Skim skim_;
  std::map<std::string, std::vector<records::Cause>, std::less<>> reasons_;  // by their JSON
};

}  // namespace wg::audit
