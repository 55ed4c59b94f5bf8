#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace wg::schema {

// An ECMA-262 regular expression, run by RE2 in time linear in the text.
class Pattern {
 public:
  // Throws Fault::invalid with the cause.
  explicit Pattern(std::string source);
  ~Pattern();

  [[nodiscard]] const std::string& source() const { return source_; }
  // Anywhere in `text`, unless the pattern is anchored.
  [[nodiscard]] bool matches(std::string_view text) const;

 private:
  struct Part {
    std::unique_ptr<re2::RE2> expression;
    bool must_match;
  };
  void add(std::string_view source, bool must_match);

  std::string source_;
  std::vector<Part> parts_;
};

}  // namespace wg::schema
