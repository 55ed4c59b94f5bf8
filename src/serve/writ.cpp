#include "writ.hpp"

#include <fmt/format.h>

namespace writgate::serve {

Writ::Writ(std::string_view text, std::string_view source) {
  const std::string options = Members().text("writ", text).str();
  try {
    const Doc read = Answer::from(writgate_writ_read, options.data(), options.size());
    text_ = read["writ"].text();
    for (const Node& capability : read["capabilities"]) capabilities_.emplace(capability.text());
  } catch (const Error& error) {
    if (error.status() != WRITGATE_INVALID) throw;
    throw Error(WRITGATE_INVALID, fmt::format("{} holds no writ: {}", source, error.what()));
  }
}

}  // namespace writgate::serve
