#include "fuzz/targets.hpp"
#include "http/parser.hpp"
#include "http/url.hpp"

namespace wg::fuzz {
namespace {

namespace http = writgate::http;

// The message and the bytes after it, or nothing if it is refused or not whole.
template <typename Message, typename... Options>
std::optional<std::pair<Message, std::string>> read_in_pieces(std::string_view bytes,
                                                              std::size_t size,
                                                              Options... options) {
  Message message;
  http::Parser parser(message, 4096, options...);
  std::string input;
  try {
    for (bool has_head = false; !bytes.empty();) {
      input += bytes.substr(0, size);
      bytes.remove_prefix(std::min(size, bytes.size()));
      has_head = has_head || parser.read_head(input);
      if (has_head && parser.read_body(input)) return std::pair(message, input.append(bytes));
    }
  } catch (const http::BadMessage& refusal) {
    promise(is_inert(refusal.what()), "a message is inert text");
  }
  return std::nullopt;
}

template <typename Message, typename... Options>
void check_message(std::string_view bytes, Options... options) {
  const auto whole = read_in_pieces<Message>(bytes, bytes.size(), options...);
  for (const std::size_t size : {1, 7}) {
    const auto split = read_in_pieces<Message>(bytes, size, options...);
    promise(whole.has_value() == split.has_value(), "how bytes arrive does not decide");
    promise(!whole || !split ||
                (whole->first.headers == split->first.headers &&
                 whole->first.body == split->first.body && whole->second == split->second),
            "a message has one reading");
  }
  if (!whole) return;
  const http::Fields& headers = whole->first.headers;
  promise(!headers.contains("content-length") || !headers.contains("transfer-encoding"),
          "a message has one length");
  for (const auto& [name, value] : headers) {
    promise(http::is_header_name(name) && value.find_first_of("\r\n") == value.npos,
            "a header is one line");
  }
}

}  // namespace

void http_target(std::string_view input) {
  check_message<http::Request>(input);
  check_message<http::Response>(input, false);

  promise(http::percent_decoded(http::percent_encoded(input)) == input, "encoded text reads back");
  http::query_of(input);
  if (const auto url = http::Url::parse(input)) {
    const auto again = http::Url::parse(url->origin() + url->target);
    promise(again && again->origin() == url->origin() && again->target == url->target,
            "a URL reads back");
    http::serialize({"GET", url->target, {{"Host", url->authority()}}});
  }
}

}  // namespace wg::fuzz
