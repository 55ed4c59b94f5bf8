#pragma once

#include <set>

#include "text.hpp"

namespace writgate::serve {

// A writ that came with a call. Only its form is checked here; the gate judges it.
class Writ {
 public:
  // Throws WRITGATE_INVALID, with a message that names `source`.
  Writ(std::string_view text, std::string_view source);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool grants(std::string_view capability) const {
    return capabilities_.contains(capability);
  }

 private:
  std::string text_;
  std::set<std::string, std::less<>> capabilities_;
};

}  // namespace writgate::serve
