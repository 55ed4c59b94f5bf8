#include "message.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "parser.hpp"

namespace writgate::http {
namespace {

void append_headers(std::string& text, const Fields& headers) {
  for (const auto& [name, value] : headers) {
    if (!is_header_name(name) || !is_header_value(value)) {
      throw std::invalid_argument("a header holds a character that HTTP cannot carry");
    }
    text.append(name).append(": ").append(value).append("\r\n");
  }
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c;
  return lower;
}

std::string media_type(const Fields& headers) {
  const std::string_view type = field(headers, "content-type");
  return lower_case(type.substr(0, type.find_first_of("; \t")));
}

bool is_header_name(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [](char c) {
    return c > ' ' && c < 0x7f &&
           std::string_view("\"(),/:;<=>?@[\\]{}").find(c) == std::string_view::npos;
  });
}

bool is_header_value(std::string_view text) {
  return !text.starts_with(' ') && !text.ends_with(' ') &&
         std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c < 0x7f; });
}

std::string serialize(const Request& request) {
  if (!is_header_name(request.method) || !request.target.starts_with('/') ||
      !is_header_value(request.target) || request.target.find(' ') != std::string::npos) {
    throw std::invalid_argument("a request's path holds a character that HTTP cannot carry");
  }
  std::string text = fmt::format("{} {} HTTP/1.1\r\n", request.method, request.target);
  append_headers(text, request.headers);
  if (!request.body.empty() || request.method.starts_with('P')) {
    text += fmt::format("Content-Length: {}\r\n", request.body.size());
  }
  return std::move(text.append("\r\n").append(request.body));
}

std::string serialize(const Response& response, bool with_body) {
  std::string text =
      fmt::format("HTTP/1.1 {} {}\r\n", response.status, reason_phrase(response.status));
  append_headers(text, response.headers);
  text += fmt::format("Content-Length: {}\r\n\r\n", response.body.size());
  if (with_body) text += response.body;
  return text;
}

}  // namespace writgate::http
