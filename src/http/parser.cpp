// The only file that includes Boost.
#include "parser.hpp"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <limits>

namespace writgate::http {

namespace beast = boost::beast;

class Parser::Reader {
 public:
  virtual ~Reader() = default;
  virtual std::size_t take(std::string_view input) = 0;
  virtual void check_framing() = 0;
  virtual void take_end() = 0;
  [[nodiscard]] virtual bool is_whole() const = 0;
  [[nodiscard]] virtual bool keeps_alive() const = 0;
};

template <bool kIsRequest>
class Parser::BeastReader final : public Reader, beast::http::basic_parser<kIsRequest> {
 public:
  using Message = std::conditional_t<kIsRequest, Request, Response>;

  BeastReader(Message& message, std::size_t max_body, bool has_no_body)
      : message_(message), max_body_(max_body) {
    this->header_limit(kMaxHeadSize);
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
    this->skip(has_no_body);
  }

  std::size_t take(std::string_view input) override {
    if (!in_head_ && this->chunked() && chunk_left_ == 0 && is_part_of_last_chunk(input)) return 0;
    Code code;
    const std::size_t count = this->put(boost::asio::buffer(input.data(), input.size()), code);
    if (code && code != beast::http::error::need_more) throw BadMessage(400, code.message());
    return count;
  }

  // Beast accepts some framing that another reader on the way could take differently.
  void check_framing() override {
    in_head_ = false;
    const Fields& headers = message_.headers;
    const bool has_length = headers.contains("content-length");
    if (headers.contains("transfer-encoding") &&
        (has_length || version_ < 11 ||
         lower_case(field(headers, "transfer-encoding")) != "chunked")) {
      throw BadMessage(400, "the Transfer-Encoding is ambiguous");
    }
    const std::string_view length = field(headers, "content-length");
    if (has_length && (length.empty() || length.size() > 18 ||
                       length.find_first_not_of("0123456789") != length.npos)) {
      throw BadMessage(400, "the Content-Length is ambiguous");
    }
    if (!this->is_done()) check_size(this->content_length().value_or(0));
  }

  void take_end() override {
    Code code;
    if (this->got_some()) this->put_eof(code);
    if (code || !this->is_done()) throw BadMessage(400, "the message was cut short");
  }

  [[nodiscard]] bool is_whole() const override { return this->is_done(); }
  [[nodiscard]] bool keeps_alive() const override { return version_ >= 11 && this->keep_alive(); }

 private:
  using Code = beast::error_code;
  using Text = beast::string_view;

  // Beast 1.74 fails an assertion on some of these, so it is given the last chunk whole.
  [[nodiscard]] bool is_part_of_last_chunk(std::string_view input) const {
    // The CRLF that ends one chunk is read with the next.
    input.remove_prefix(std::min<std::size_t>(message_.body.empty() ? 0 : 2, input.size()));
    const std::size_t zeros = input.find_first_not_of('0');
    return zeros == input.npos ||
           (zeros > 0 && std::isxdigit(static_cast<unsigned char>(input[zeros])) == 0 &&
            input.find("\r\n\r\n") == input.npos);
  }

  void check_size(std::uint64_t size) const {
    if (size > max_body_) throw BadMessage(413, "the body is too large");
  }

  void on_request_impl(beast::http::verb /*verb*/, Text method, Text target, int version,
                       Code& /*code*/) override {
    version_ = version;
    if constexpr (kIsRequest) {
      message_.method.assign(method.data(), method.size());
      message_.target.assign(target.data(), target.size());
    }
  }

  void on_response_impl(int status, Text /*reason*/, int version, Code& /*code*/) override {
    version_ = version;
    if constexpr (!kIsRequest) message_.status = status;
  }

  void on_field_impl(beast::http::field /*field*/, Text name, Text value, Code& /*code*/) override {
    if (!in_head_) return;  // a trailer is no header
    const auto [place, fresh] =
        message_.headers.try_emplace(lower_case({name.data(), name.size()}));
    if (!fresh) place->second += place->first == "cookie" ? "; " : ", ";
    place->second.append(value.data(), value.size());
  }

  // Newer versions of Beast give trailers here. Older ones have no such function to override.
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Winconsistent-missing-override"
#endif
  void on_trailer_field_impl(beast::http::field /*field*/, Text /*name*/, Text /*value*/,
                             Code& /*code*/) {}
#ifdef __clang__
#pragma clang diagnostic pop
#endif

  std::size_t on_body_impl(Text part, Code& /*code*/) override {
    check_size(message_.body.size() + part.size());
    message_.body.append(part.data(), part.size());
    return part.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t left, Text part, Code& code) override {
    chunk_left_ = left - part.size();
    return on_body_impl(part, code);
  }

  void on_chunk_header_impl(std::uint64_t size, Text extensions, Code& /*code*/) override {
    check_size(size);
    chunk_left_ = size;
    if (!extensions.empty()) throw BadMessage(400, "a chunk has extensions");
  }

  void on_header_impl(Code& /*code*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*size*/, Code& /*code*/) override {}
  void on_finish_impl(Code& /*code*/) override {}

  Message& message_;
  std::size_t max_body_;
  std::uint64_t chunk_left_ = 0;
  int version_ = 0;
  bool in_head_ = true;
};

Parser::Parser(Request& request, std::size_t max_body)
    : reader_(std::make_unique<BeastReader<true>>(request, max_body, false)) {}

Parser::Parser(Response& response, std::size_t max_body, bool answers_head)
    : reader_(std::make_unique<BeastReader<false>>(response, max_body, answers_head)) {}

Parser::~Parser() = default;

bool Parser::read_head(std::string& input) {
  for (std::size_t at = 0; (at = input.find('\n', checked_)) < kMaxHeadSize; checked_ = at + 1) {
    if (at == 0 || input[at - 1] != '\r') throw BadMessage(400, "a line does not end in CRLF");
    if (input[checked_] == ' ' || input[checked_] == '\t') {
      throw BadMessage(400, "a header is folded");
    }
    if (at != checked_ + 1) continue;
    const std::size_t size = at + 1;
    if (reader_->take({input.data(), size}) != size) throw BadMessage(400, "the head is malformed");
    input.erase(0, size);
    reader_->check_framing();
    return true;
  }
  if (input.size() >= kMaxHeadSize) throw BadMessage(400, "the headers are too large");
  return false;
}

bool Parser::read_body(std::string& input) {
  std::string_view rest = input;
  while (!reader_->is_whole() && !rest.empty()) {
    const std::size_t count = reader_->take(rest);
    if (count == 0) break;
    rest.remove_prefix(count);
  }
  input.erase(0, input.size() - rest.size());
  if (reader_->is_whole()) return true;
  if (input.size() > kMaxHeadSize) throw BadMessage(400, "a chunk's header is too large");
  return false;
}

void Parser::end_of_input() { reader_->take_end(); }

bool Parser::keeps_alive() const { return reader_->keeps_alive(); }

std::string_view reason_phrase(int status) {
  const auto phrase = beast::http::obsolete_reason(beast::http::int_to_status(status));
  return {phrase.data(), phrase.size()};
}

}  // namespace writgate::http
