#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace wg::audit {

// Finds the top-level members of a record without building a tree, which verifying a plain export
// has no time for.
// Text inside a value, such as an agent's public arguments, is never taken for a member.
class Skim {
 public:
  // Borrows `line`. False unless it is one object with no space between its members.
  [[nodiscard]] bool read(std::string_view line);

  // A member as it is written, or "" when it is absent.
  [[nodiscard]] std::string_view raw(std::string_view name) const;
  // A string member without its quotes. Escapes stay as they are.
  [[nodiscard]] std::string_view text(std::string_view name) const;
  [[nodiscard]] std::optional<std::uint64_t> number(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const { return !raw(name).empty(); }
  [[nodiscard]] std::size_t size() const { return members_.size(); }

 private:
  std::vector<std::pair<std::string_view, std::string_view>> members_;
};

}  // namespace wg::audit
