#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "../http/socket.hpp"

// Messages of one line each, on a pipe.
namespace writgate::serve {

class LineReader {
 public:
  // `whole` is false for a line over the limit, of which nothing is kept.
  using Visitor = std::function<void(std::string_view line, bool whole)>;

  LineReader(int descriptor, std::size_t limit) : descriptor_(descriptor), limit_(limit) {}
  // Reads once, and visits each line that this ends, unless it is blank. False at the end.
  bool read(const Visitor& visit);

 private:
  void end_line(const Visitor& visit);

  int descriptor_;
  std::size_t limit_;
  std::string line_;
  bool whole_ = true;
};

// Gives how many bytes were written, which is all of them unless the pipe broke or time ran out.
std::size_t write_all(const http::Descriptor& pipe, std::string_view bytes,
                      http::Deadline deadline);

}  // namespace writgate::serve
