#include "policy/outline.hpp"

#include <re2/re2.h>

namespace wg::policy {

Outline outline(const schema::Pattern& pattern) {
  static const RE2 token(R"((?s)(\(\?<?[=!]|\(\?<[^>]*>|\(\?:|\{\d+,?\d*\}|\[(?:\\.|[^\]\\])*\])"
                         R"(|\\[pPu]\{[^}]*\}|\\u....|\\x..|\\c.|\\.|.))");
  Outline found;
  re2::StringPiece rest(pattern.source());
  std::string part;
  std::string previous = "|";
  for (int depth = 0; RE2::Consume(&rest, token, &part);) {
    if (depth == 0 && ((previous == "|" && part != "^") || (part == "|" && previous != "$"))) {
      found.anchored = false;
    }
    depth += int{part[0] == '('} - int{part[0] == ')'};
    if (part.find_first_of("()|^$*+?") != 0 && (part[0] != '{' || part.size() == 1)) {
      found.atoms.push_back(part);
    }
    found.endless =
        found.endless || part == "*" || part == "+" || (part[0] == '{' && part.ends_with(",}"));
    if (depth == 0) previous = part;
  }
  found.anchored = found.anchored && previous == "$";
  return found;
}

}  // namespace wg::policy
