#pragma once

#include <memory>
#include <stdexcept>

#include "message.hpp"

namespace writgate::http {

constexpr std::size_t kMaxHeadSize = std::size_t{32} << 10;

// A message that is malformed, ambiguous or too large. Its connection is of no further use.
class BadMessage : public std::runtime_error {
 public:
  BadMessage(int status, const std::string& cause) : std::runtime_error(cause), status_(status) {}
  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

// Reads one message from bytes as they arrive. It takes only framing that has one reading: lines
// that end in CRLF and are not folded, and at most one of a Content-Length and "chunked".
class Parser {
 public:
  Parser(Request& request, std::size_t max_body);
  Parser(Response& response, std::size_t max_body, bool answers_head);
  ~Parser();

  // Each takes what it can from the front of `input`, and says whether that part is whole.
  bool read_head(std::string& input);
  bool read_body(std::string& input);
  // The peer has closed. Throws unless that is how this message ends.
  void end_of_input();

  [[nodiscard]] bool keeps_alive() const;

 private:
  class Reader;
  template <bool kIsRequest>
  class BeastReader;
  std::unique_ptr<Reader> reader_;
  std::size_t checked_ = 0;  // how much of the head has been searched for its end
};

std::string_view reason_phrase(int status);

}  // namespace writgate::http
