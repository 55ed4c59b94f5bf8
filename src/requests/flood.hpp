#pragma once

#include "requests/outcome.hpp"

// Keeps refusals from filling the disk. Each agent has an allowance of records for each kind of
// refusal, and all strangers share one for each. Past it a refusal is only counted, and a Summary
// later gives the count.
namespace wg::requests {

// Whether this refusal gets a record of its own. If not, it has been counted. `agent` is empty for
// a stranger, and `size` is about how many bytes the record and its evidence would take.
bool admit_refusal(Writer& writer, std::string_view agent, const Reason& reason, std::size_t size);
// Counts a refusal that must not have a record.
void count_refusal(Writer& writer, std::string_view agent, const Reason& reason);
// Logs the counts that no summary holds yet.
void record_summaries(Ledger& ledger);

// Whether a pending request of this agent and user may be logged again, as it is when what its
// approvers were shown has changed.
bool admit_asking_again(Writer& writer, std::string_view agent, std::string_view user,
                        std::size_t size);

// A denial without a record must still stand, for as long as its envelope could be sent again.
struct Memo {
  std::int64_t issued = 0;
  Time until;
  std::string code;
  std::string rule;
  static void fields(auto& s, auto&& f) { f(s.issued, s.until, s.code, s.rule); }
};
std::string memo_key(const crypto::Secret& secret, const Tag& name, std::string_view tenant);
void leave_memo(Writer& writer, const std::string& key, std::int64_t issued, const Reason& reason);

}  // namespace wg::requests
