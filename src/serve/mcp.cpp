#include "mcp.hpp"

#include <algorithm>

#include "../http/message.hpp"
#include "bytes.hpp"
#include "text.hpp"

namespace writgate::serve::mcp {
namespace {

constexpr std::string_view kEncodedStart = "=?base64?";
constexpr std::string_view kEncodedEnd = "?=";

bool looks_encoded(std::string_view text) {
  return text.starts_with(kEncodedStart) &&
         text.substr(kEncodedStart.size()).ends_with(kEncodedEnd);
}

}  // namespace

bool is_older_version(std::string_view version) {
  return std::find(kOlderVersions.begin(), kOlderVersions.end(), version) != kOlderVersions.end();
}

std::string result_message(std::string_view id, std::string_view result) {
  return Members().text("jsonrpc", "2.0").json("id", id).json("result", result).str();
}

std::string error_message(std::string_view id, int code, std::string_view message,
                          std::string_view data) {
  Members error;
  error.json("code", std::to_string(code)).text("message", message);
  if (!data.empty()) error.json("data", data);
  Members whole;
  whole.text("jsonrpc", "2.0");
  if (!id.empty()) whole.json("id", id);
  return whole.json("error", error.str()).str();
}

std::string text_block(std::string_view text) {
  return Members().text("type", "text").text("text", text).str();
}

std::string implementation() {
  return Members().text("name", "writgate").text("version", writgate_version()).str();
}

std::string to_header(std::string_view value) {
  if (http::is_header_value(value) && !looks_encoded(value)) return std::string(value);
  return std::string(kEncodedStart).append(to_base64(value)).append(kEncodedEnd);
}

std::optional<std::string> from_header(std::string_view header) {
  if (!http::is_header_value(header)) return std::nullopt;
  if (!looks_encoded(header)) return std::string(header);
  header.remove_prefix(kEncodedStart.size());
  header.remove_suffix(kEncodedEnd.size());
  return from_base64(header);
}

std::optional<std::string> EventReader::next(std::string_view body) {
  while (true) {
    const std::size_t end = body.find_first_of("\r\n", searched_);
    searched_ = end == body.npos ? body.size() : end + 1;
    if (end == body.npos) return std::nullopt;
    const std::size_t start = std::exchange(line_, searched_);
    if (start == end && end > 0 && body.substr(end - 1, 2) == "\r\n") continue;
    std::string_view line = body.substr(start, end - start);
    if (start == 0 && line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
    if (line.empty() && !data_.empty()) {
      data_.pop_back();
      return std::exchange(data_, "");
    }
    if (line != "data" && !line.starts_with("data:")) continue;
    line.remove_prefix(std::min<std::size_t>(line.size(), line.starts_with("data: ") ? 6 : 5));
    data_.append(line).append("\n");
  }
}

}  // namespace writgate::serve::mcp
