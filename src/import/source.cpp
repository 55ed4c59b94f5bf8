#include "source.hpp"

#include <fmt/format.h>

#include "../serve/text.hpp"
#include "schema.hpp"

namespace writgate::importer {

std::string fresh_name(std::string_view words, std::set<std::string>& taken) {
  std::string name;
  for (const char c : words) {
    const bool is_plain = std::isalnum(static_cast<unsigned char>(c)) != 0;
    if (is_plain || (!name.empty() && (c == '-' || c == '_'))) {
      name += c;
    } else if (!name.empty() && !name.ends_with('_')) {
      name += '_';
    }
  }
  if (name.ends_with('_') && !words.ends_with('_')) name.pop_back();
  if (name.empty()) name = "unnamed";
  std::string unique = name.substr(0, 64);
  for (int n = 2; !taken.insert(unique).second; ++n) {
    unique = fmt::format("{}_{}", name.substr(0, 56), n);
  }
  return unique;
}

std::string plain_words(std::string_view text, std::size_t limit) {
  // The library writes each control or invisible character as an escape.
  const std::string inert = serve::inert_text(text);
  std::string plain;
  for (std::size_t i = 1; i + 1 < inert.size(); ++i) {
    char c = inert[i];
    if (c == '\\') {
      c = inert[++i];
      if (c == 'u') {
        i += 4;
        continue;
      }
      if (c != '"' && c != '\\') c = ' ';
    }
    if (c == ' ' && (plain.empty() || plain.ends_with(' '))) continue;
    plain += c == '{' ? '(' : c == '}' ? ')' : c;  // a policy reads {name} as a constant
  }
  if (plain.size() > limit) {
    plain.resize(limit);
    while (!serve::is_utf8(plain)) plain.pop_back();
    const std::size_t stop = plain.rfind(". ");
    plain.resize(stop != plain.npos ? stop + 1 : std::min(plain.rfind(' '), plain.size()));
  }
  return std::string(serve::trimmed(plain));
}

Source read_tools(const std::vector<Tree>& tools, const std::string& upstream,
                  const Choice& is_chosen) {
  Source source;
  std::set<std::string> taken;
  for (const Tree& tool : tools) {
    if (tool["name"].scalar.empty()) continue;
    Operation operation{.name = fresh_name(tool["name"].scalar, taken),
                        .description = tool["description"].scalar,
                        .is_read = tool["annotations"]["readOnlyHint"].is_true(),
                        .overwrites = tool["annotations"]["idempotentHint"].is_true(),
                        .resource = upstream};
    if (!is_chosen(operation.name)) continue;
    SchemaCleaner cleaner(tool["inputSchema"], true);
    operation.args = cleaner.clean_arguments(tool["inputSchema"]);
    operation.is_open = cleaner.left_open();
    operation.call.set("upstream", Tree::of(upstream)).set("tool", tool["name"]);
    source.operations.push_back(std::move(operation));
  }
  source.notes = {
      "A tool is a read only on the server's own word. Check each \"effect: read\", since reads "
      "need no approval.",
      fmt::format(
          "Every tool acts on the one resource \"{}\", so its writes run one at a time, each ends "
          "the approvals of those that wait, and one in doubt holds up the rest. Name finer "
          "resources where the arguments allow.",
          upstream)};
  return source;
}

}  // namespace writgate::importer
