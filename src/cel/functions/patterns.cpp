#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "cel/functions/table.hpp"

namespace wg::cel {
namespace {

std::shared_ptr<const void> compile_pattern(std::string_view text, std::string& problem) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_never_capture(true);
  options.set_max_mem(1 << 20);
  auto pattern = std::make_shared<RE2>(re2::StringPiece(text.data(), text.size()), options);
  if (pattern->ok()) return pattern;
  problem = fmt::format("this is not an RE2 pattern: {}", quote(pattern->error()));
  return nullptr;
}

Value matches(const Call& call) {
  const auto* pattern = static_cast<const RE2*>(call.node.prepared.get());
  std::shared_ptr<const void> compiled;
  if (pattern == nullptr) {
    // A few bytes of pattern can name a large class or repeat, so compiling is dear.
    if (!call.context.spend(1000 + 200 * call[1].text.size())) return out_of_steps();
    std::string problem;
    compiled = compile_pattern(call[1].text, problem);
    pattern = static_cast<const RE2*>(compiled.get());
    if (!call.context.spend(compiled ? 8 * pattern->ProgramSize() : 500'000)) return out_of_steps();
    if (!compiled) return failure("a string is not an RE2 pattern");
  }
  // At worst, RE2 runs each instruction on each byte.
  const std::string_view text = call[0].text;
  if (!call.context.spend_bytes((text.size() + 16) * pattern->ProgramSize())) return out_of_steps();
  return Value(RE2::PartialMatch(re2::StringPiece(text.data(), text.size()), *pattern));
}

}  // namespace

void add_pattern_functions(std::vector<Function>& table) {
  table.push_back({"matches",
                   Style::either,
                   {Type::string(), Type::string()},
                   Type::boolean(),
                   matches,
                   compile_pattern});
}

}  // namespace wg::cel
