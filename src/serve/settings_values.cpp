#include "settings_values.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "text.hpp"

namespace writgate::serve::setting {
namespace {

std::string label(const Tree& tree) { return tree.name.empty() ? "this" : inert_text(tree.name); }

std::string hint(std::string_view given, const std::vector<std::string_view>& known) {
  std::string close = suggestion(given, known);
  if (!close.empty() || known.empty()) return close;
  return fmt::format("; the choices are {}", fmt::join(known, ", "));
}

Template pattern(std::string_view text, Place place) {
  auto parsed = Template::parse(text);
  if (!parsed) refuse(place, "the braces do not pair up; write an argument as {{name}}");
  return std::move(*parsed);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != text.npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

void read_request_line(const Tree& tree, Target& call) {
  const std::string line = word(tree);
  const std::size_t space = line.find(" /");
  const std::string_view rest = space == line.npos ? "" : std::string_view(line).substr(space + 2);
  if (space == line.npos || !http::is_header_value(rest) || rest.find_first_of(" #") != rest.npos) {
    refuse(tree.place, R"("http" takes a method and a path, such as "POST /orders/{{order_id}}")");
  }
  call.method = one_of({.kind = Tree::text, .scalar = line.substr(0, space), .place = tree.place},
                       {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"});
  const std::size_t question = rest.find('?');
  for (const std::string_view segment : split(rest.substr(0, question), '/')) {
    call.segments.push_back(pattern(segment, tree.place));
  }
  if (question == rest.npos) return;
  for (const std::string_view pair : split(rest.substr(question + 1), '&')) {
    const std::size_t equals = pair.find_first_of("={");
    if (equals == 0 || equals == pair.npos || pair[equals] != '=') {
      refuse(tree.place, "write each part of the query as name=value");
    }
    call.fixed_query.emplace_back(http::percent_decoded(pair.substr(0, equals)),
                                  pattern(pair.substr(equals + 1), tree.place));
  }
}

void read_rest_call(const Tree& tree, const UpstreamSettings& upstream, Target& call) {
  read_request_line(tree["http"], call);
  call.query = words(tree["query"]);
  call.form = tree.has("body") && one_of(tree["body"], {"json", "form"}) == "form";
  if (tree.has("body_from")) call.body_arg = word(tree["body_from"]);
  call.encoded_slashes = flag(tree["encoded_slashes"]);
  for (const Tree& header : members(tree["headers"])) {
    const std::string name = header_name(header);
    if (upstream.headers.contains(name) || call.headers.contains(name)) {
      refuse(header.name_place, "the header {} is set already", name);
    }
    call.headers[name] = pattern(word(header), header.place);
  }
}

}  // namespace

void check_keys(const Tree& tree, const std::vector<std::string_view>& known,
                const std::vector<std::string_view>& required) {
  if (tree.kind != Tree::map) refuse(tree.place, "{} must be a mapping", label(tree));
  for (const Tree& member : tree.items) {
    if (std::find(known.begin(), known.end(), member.name) == known.end()) {
      refuse(member.name_place, "unknown key {}{}", label(member), hint(member.name, known));
    }
    if (member.kind == Tree::null) refuse(member.name_place, "{} has no value", label(member));
  }
  for (const std::string_view name : required) {
    if (!tree.has(name)) refuse(tree.place, "{} needs the key \"{}\"", label(tree), name);
  }
}

const std::vector<Tree>& members(const Tree& tree) {
  if (tree.kind != Tree::map && tree.kind != Tree::null) {
    refuse(tree.place, "{} must be a mapping", label(tree));
  }
  return tree.items;
}

const std::vector<Tree>& items(const Tree& tree) {
  if (tree.kind != Tree::list && tree.kind != Tree::null) {
    refuse(tree.place, "{} must be a list, such as [a, b]", label(tree));
  }
  return tree.items;
}

std::vector<std::string> words(const Tree& tree) {
  std::vector<std::string> found;
  for (const Tree& item : items(tree)) found.push_back(word(item));
  return found;
}

bool flag(const Tree& tree) {
  if (tree.kind != Tree::boolean && tree.kind != Tree::null) {
    refuse(tree.place, "{} must be true or false", label(tree));
  }
  return tree.is_true();
}

std::string word(const Tree& tree) {
  if (tree.scalar.empty() || tree.scalar.find('\0') != std::string::npos) {
    refuse(tree.place, "{} must be text{}", label(tree),
           tree.kind == Tree::map ? "; put a value that starts with { in quotes" : "");
  }
  return tree.scalar;
}

std::string one_of(const Tree& tree, const std::vector<std::string_view>& choices) {
  std::string given = word(tree);
  if (std::find(choices.begin(), choices.end(), given) == choices.end()) {
    refuse(tree.place, "{} is not known{}", inert_text(given), hint(given, choices));
  }
  return given;
}

std::string pointer(const Tree& tree) {
  std::string given = word(tree);
  if (!given.starts_with('/')) {
    refuse(tree.place, "{} takes a JSON Pointer; did you mean {}?", label(tree),
           inert_text('/' + given));
  }
  return given;
}

int count(const Tree& tree, int most) {
  const std::string_view text = tree.scalar;
  int number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ptr != text.end() || number < 1 ||
      number > most) {
    refuse(tree.place, "{} must be a whole number from 1 to {}", label(tree), most);
  }
  return number;
}

std::chrono::milliseconds duration(const Tree& tree) {
  static const std::map<std::string_view, std::int64_t> kUnits{
      {"ms", 1}, {"s", 1000}, {"m", 60000}};
  const std::string_view text = tree.scalar;
  std::uint16_t number = 0;
  const auto unit =
      kUnits.find({std::from_chars(text.begin(), text.end(), number).ptr, text.end()});
  if (unit == kUnits.end() || number == 0) {
    refuse(tree.place, "{} takes a length of time, such as 500ms, 30s or 2m", label(tree));
  }
  return std::chrono::milliseconds(number * unit->second);
}

std::string header_name(const Tree& member) {
  static const std::set<std::string> kOwn{
      "accept-encoding", "connection",  "content-length",    "expect", "host",
      "idempotency-key", "traceparent", "transfer-encoding", "upgrade"};
  if (!http::is_header_name(member.name)) {
    refuse(member.name_place, "{} is not a header's name", label(member));
  }
  std::string name = http::lower_case(member.name);
  if (kOwn.contains(name)) refuse(member.name_place, "serve itself sets {}", label(member));
  // One spelling, so that no header is sent twice.
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (i == 0 || name[i - 1] == '-') name[i] = static_cast<char>(std::toupper(name[i]));
  }
  return name;
}

Target target(const Tree& tree, const std::map<std::string, UpstreamSettings>& upstreams,
              bool is_call, std::string_view other_key) {
  std::vector<std::string_view> known{"upstream", "http", "tool", "args"};
  if (!other_key.empty()) known.push_back(other_key);
  if (!tree.has("tool")) {
    known.insert(known.end(), {"query", "headers", "body", "body_from", "encoded_slashes"});
  } else if (is_call) {
    known.emplace_back("errors_change_nothing");
  }
  check_keys(tree, known, {"upstream"});

  std::vector<std::string_view> names;
  names.reserve(upstreams.size());
  for (const auto& [name, upstream] : upstreams) names.push_back(name);
  Target call{.upstream = word(tree["upstream"]), .place = tree.place, .passes_args = is_call};
  if (!upstreams.contains(call.upstream)) {
    refuse(tree["upstream"].place, "there is no upstream {}{}", inert_text(call.upstream),
           suggestion(call.upstream, names));
  }
  const UpstreamSettings& upstream = upstreams.at(call.upstream);
  const bool is_rest = upstream.kind == UpstreamSettings::rest;
  if (!tree.has(is_rest ? "http" : "tool") || tree.has(is_rest ? "tool" : "http")) {
    refuse(tree.place, "{} is {}, so a call to it has {}", inert_text(call.upstream),
           is_rest ? "a REST API" : "an MCP server",
           is_rest ? R"("http" and no "tool")" : R"("tool" and no "http")");
  }
  call.args = members(tree["args"]);
  for (const Tree& arg : call.args) {
    if (arg.kind == Tree::text) pattern(arg.scalar, arg.place);
    if (arg.kind == Tree::map && arg.items.size() == 1 && arg.items[0].kind == Tree::null)
      word(arg);
  }
  if (is_rest) {
    read_rest_call(tree, upstream, call);
  } else {
    call.tool = word(tree["tool"]);
    call.errors_change_nothing = flag(tree["errors_change_nothing"]);
  }
  return call;
}

}  // namespace writgate::serve::setting
