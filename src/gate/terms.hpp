#pragma once

#include "gate/outcome.hpp"

// What an approval covers. When any of it changes, the approvals given so far no longer count.
namespace wg::gate {

struct Terms {
  std::string request;
  Digest intent;
  Digest policy;
  std::uint64_t revision = 0;
  std::vector<Reason> reasons;

  // Those that a waiting request's decision put to its approvers.
  static Terms of(const View& view, const Record& decision);
  [[nodiscard]] json::Object to_json(std::string_view gate_id) const;
  [[nodiscard]] Tag tag(const Gate& gate) const;
};

// The records of the approvals that count: one a person, and none from a key since revoked.
std::vector<Record> standing_approvals(const View& view, const RequestRow& row);

}  // namespace wg::gate
