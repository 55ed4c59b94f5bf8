#pragma once

#include "gate/outcome.hpp"

// Keeps refusals from filling the disk. Each agent has an allowance of records, and all strangers
// share one. Past it a refusal is only counted, and a "summary" record later gives the counts.
namespace wg::gate {

// Whether this refusal gets a record of its own. If not, it has been counted. `agent` is empty for
// a stranger, and `size` is about how many bytes the record and its evidence would take.
bool admit_refusal(Ledger& ledger, std::string_view agent, const Reason& reason, std::size_t size);
// Logs the counts that no summary holds yet.
void record_summaries(Gate& gate);

// A denial without a record must still stand, for as long as its envelope could be sent again.
struct Memo {
  std::int64_t issued = 0;
  Time until;
  std::string code;
  std::string rule;
  static void fields(auto& s, auto&& f) { f(s.issued, s.until, s.code, s.rule); }
};
std::string memo_key(const Tag& name);
void leave_memo(Ledger& ledger, const Tag& name, std::int64_t issued, const Reason& reason);

}  // namespace wg::gate
