#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.hpp"

namespace wg::policy {

// A file that a person wrote, and the errors found in it so far.
class Source {
 public:
  static constexpr std::size_t kMaxBytes = 8 << 20;

  // Throws `fault` if `bytes` is too long or is not text.
  Source(std::string_view bytes, std::string_view file_name, Fault fault);

  // In UTF-8, without a byte order mark, and with "\n" at each line's end. Offsets count its bytes.
  [[nodiscard]] const std::string& text() const { return text_; }
  // "FILE:LINE:COLUMN"
  [[nodiscard]] std::string place(std::size_t offset) const;

  void error(std::size_t offset, std::string message);
  [[nodiscard]] std::size_t error_count() const { return reported_; }
  // Throws all the errors, in the file's order, if there are any.
  void finish() const;
  // For an error after which nothing more can be read.
  [[noreturn]] void stop(std::size_t offset, std::string message);

 private:
  [[nodiscard]] std::string excerpt(std::size_t offset) const;
  [[nodiscard]] std::size_t line_start(std::size_t offset) const;
  [[nodiscard]] std::string report() const;

  std::string text_;
  std::string file_name_;
  Fault fault_;
  // A set, since each alias of a faulty part reports it again.
  std::set<std::pair<std::size_t, std::string>> errors_;
  std::size_t reported_ = 0;
};

}  // namespace wg::policy
