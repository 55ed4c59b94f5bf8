#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

// Each target takes any bytes, and throws when the code under test breaks a promise.
namespace wg::fuzz {

void json_target(std::string_view input);
void envelope_target(std::string_view input);
void writ_target(std::string_view input);
void schema_target(std::string_view input);
void checkpoint_target(std::string_view input);
void cel_target(std::string_view input);
void policy_target(std::string_view input);
void export_target(std::string_view input);
void http_target(std::string_view input);
void token_target(std::string_view input);
void settings_target(std::string_view input);
void openapi_target(std::string_view input);
void mcp_target(std::string_view input);

inline void promise(bool holds, std::string_view what) {
  if (!holds) throw std::logic_error("broken promise: " + std::string(what));
}

inline bool is_inert(std::string_view message) {
  return !message.empty() && is_utf8(message) && message.find('\x1b') == std::string::npos;
}

// Whether `parse` returned. It may refuse only with `fault`, and a message that is fit to show.
template <typename Parse>
bool accepts(Parse&& parse, Fault fault = Fault::invalid) {
  try {
    parse();
    return true;
  } catch (const Error& error) {
    const std::string_view message = error.what();
    promise(error.fault() == fault, message);
    promise(is_inert(message), "a message is inert text");
    return false;
  }
}

// The input's first line, and the rest.
inline std::pair<std::string_view, std::string_view> split_line(std::string_view input) {
  const std::size_t end = input.find('\n');
  return {input.substr(0, end), end == std::string_view::npos ? "" : input.substr(end + 1)};
}

}  // namespace wg::fuzz
