#pragma once

#include "audit/walk.hpp"

namespace wg::audit {

struct Erasure {
  enum class Of { subject, user, resource, before };
  static constexpr std::array<std::string_view, 4> kNames{"subject", "user", "resource", "before"};

  Of of = Of::subject;
  std::string name;  // of the subject, user or resource
  Time before;
  std::optional<std::uint64_t> end;  // nothing from this record on is erased
  bool dry_run = false;
  std::string by;
};

// Erases evidence, and every copy of it in the store's files. Gives what writgate.h describes.
// If it is cut short, running it again finishes the job.
json::Value erase(gate::Gate& gate, const Erasure& erasure);

}  // namespace wg::audit
