// Kubernetes' functions on URLs. They take a URL apart as Go's net/url does, which is not quite
// what RFC 3986 or a browser does.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "base/text.hpp"
#include "cel/address.hpp"
#include "cel/functions/table.hpp"

namespace wg::cel {
namespace {

// Views of a URL's text, with their escapes.
struct UrlParts {
  std::string_view scheme;
  std::string_view host;  // with its port
  std::string_view path;
  std::string_view query;
};

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_one_of(char c, std::string_view marks) { return marks.find(c) != std::string_view::npos; }

// Whether `text` has only letters, digits and `marks`.
bool is_made_of(std::string_view text, std::string_view marks) {
  return std::all_of(text.begin(), text.end(), [marks](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || is_one_of(c, marks);
  });
}

// Takes from `text` what comes before `mark`, and the mark.
std::string_view take_until(std::string_view& text, char mark) {
  const std::string_view front = text.substr(0, text.find(mark));
  text.remove_prefix(std::min(front.size() + 1, text.size()));
  return front;
}

// Empty if an escape is malformed. In a host, only % and what is not ASCII may be escaped.
std::optional<std::string> percent_decoded(std::string_view text, bool host = false) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<unsigned char>(text[i]);
    if (byte == '%') {
      const std::string_view digits = text.substr(i + 1, 2);
      if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2 ||
          (host && byte < 0x80 && byte != '%')) {
        return std::nullopt;
      }
      i += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

// Empty, or a colon and any digits.
bool is_port(std::string_view text) {
  return text.empty() ||
         (text[0] == ':' && text.find_first_not_of("0123456789", 1) == std::string_view::npos);
}

std::string lowered(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = is_letter(c) ? static_cast<char>(c | 0x20) : c;
  return lower;
}

bool is_host(std::string_view host, std::string_view scheme) {
  const auto fits = [](char c) {
    return (c & 0x80) != 0 || is_made_of({&c, 1}, "-_.~!$&'()*+,;=:[]<>\"%");
  };
  if (!std::all_of(host.begin(), host.end(), fits) || !percent_decoded(host, true) ||
      host.find('[', 1) != std::string_view::npos) {
    return false;
  }
  if (host.starts_with('[')) {
    const std::size_t close = host.rfind(']');
    if (close == std::string_view::npos) return false;
    const std::string_view inside = host.substr(1, close - 1);
    const std::size_t zone = inside.find("%25");
    const auto address = read_address(inside.substr(0, zone));
    const bool empty_zone = zone != std::string_view::npos && zone + 3 == inside.size();
    return address && address->width == 128 && !empty_zone && is_port(host.substr(close + 1));
  }
  // Other schemes may list several hosts, each with a port.
  const bool web = lowered(scheme) == "http" || lowered(scheme) == "https";
  const std::size_t colon = web ? host.find(':') : host.rfind(':');
  return colon == std::string_view::npos || is_port(host.substr(colon));
}

// An absolute URL or path. As the target of a request, it has no fragment, and // without a
// scheme starts a path.
std::optional<UrlParts> split_url(std::string_view text, bool as_target) {
  const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7f; };
  if (std::any_of(text.begin(), text.end(), is_control)) return std::nullopt;
  if (text == "*") return UrlParts{.path = text};
  if (!as_target) {
    std::string_view fragment = text;
    text = take_until(fragment, '#');
    if (!percent_decoded(fragment)) return std::nullopt;
  }
  UrlParts parts;
  if (!text.starts_with('/')) {
    if (text.find(':') == std::string_view::npos || !is_letter(text[0])) return std::nullopt;
    parts.scheme = take_until(text, ':');
    if (!is_made_of(parts.scheme, "+-.")) return std::nullopt;
  }
  parts.query = text;
  text = take_until(parts.query, '?');
  if (!text.starts_with('/')) return parts;  // such as mailto:a@example.com
  if (text.starts_with("//") &&
      (!parts.scheme.empty() || (!as_target && !text.starts_with("///")))) {
    const std::string_view authority = text.substr(2, text.find('/', 2) - 2);
    text.remove_prefix(2 + authority.size());
    const std::string_view user = authority.substr(0, authority.rfind('@') + 1);
    parts.host = authority.substr(user.size());
    if (!is_made_of(user, "-._:~!$&'()*+,;=%@") || !percent_decoded(user) ||
        !is_host(parts.host, parts.scheme)) {
      return std::nullopt;
    }
  }
  parts.path = text;
  return percent_decoded(text) ? std::optional(parts) : std::nullopt;
}

// A path that is well escaped stays as it was written.
std::string escaped_path(std::string_view path) {
  if (is_made_of(path, "-_.~$&+,/:;=@!'()*[]%")) return std::string(path);
  std::string escaped;
  for (const char c : percent_decoded(path).value_or("")) {
    escaped += is_made_of({&c, 1}, "-_.~$&+,/:;=@")
                   ? std::string(1, c)
                   : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return escaped;
}

// Reading a URL takes a few passes over it.
bool pay_for_url(const Call& call) { return call.context.spend(16 + call[0].text.size()); }

Value is_url(const Call& call) {
  return pay_for_url(call) ? Value(split_url(call[0].text, true).has_value()) : out_of_steps();
}

// Its value is its text, with the scheme in lower case and the path escaped.
Value string_to_url(const Call& call) {
  if (!pay_for_url(call)) return out_of_steps();
  const std::string_view text = call[0].text;
  const auto parts = split_url(text, false);
  if (!parts || !split_url(text, true)) return failure("a string is not an absolute URL or path");
  std::string spelled(text);
  if (!parts->path.empty()) {
    spelled.replace(parts->path.data() - text.data(), parts->path.size(),
                    escaped_path(parts->path));
  }
  spelled.replace(0, parts->scheme.size(), lowered(parts->scheme));
  return call.context.keep(Kind::url, spelled);
}

Value url_text(std::string_view text, Context& context) {
  return is_utf8(text) ? context.keep(Kind::string, text)
                       : failure("an escape in a URL is not valid UTF-8");
}

template <Value (*kGet)(const UrlParts& parts, Context& context)>
Value url_part(const Call& call) {
  if (!pay_for_url(call)) return out_of_steps();
  const auto parts = split_url(call[0].text, false);
  return parts ? kGet(*parts, call.context) : failure("a string is not an absolute URL or path");
}

// With its colon.
std::string_view port_of(std::string_view host) {
  const std::string_view tail = host.substr(std::min(host.rfind(':'), host.size()));
  return is_port(tail) ? tail : "";
}

Value get_scheme(const UrlParts& parts, Context& context) {
  return url_text(parts.scheme, context);
}
Value get_path(const UrlParts& parts, Context& context) { return url_text(parts.path, context); }

Value get_host(const UrlParts& parts, Context& context) {
  return url_text(percent_decoded(parts.host).value_or(""), context);
}

Value get_port(const UrlParts& parts, Context& context) {
  const std::string_view port = port_of(parts.host);
  return url_text(port.substr(port.empty() ? 0 : 1), context);
}

Value get_hostname(const UrlParts& parts, Context& context) {
  std::string_view name = parts.host.substr(0, parts.host.size() - port_of(parts.host).size());
  if (name.starts_with('[')) name = name.substr(1, name.size() - 2);
  return get_host({.host = name}, context);
}

// A pair with a semicolon or a malformed escape is left out.
Value get_query(const UrlParts& parts, Context& context) {
  std::string spaced(parts.query);
  std::replace(spaced.begin(), spaced.end(), '+', ' ');
  std::map<std::string, std::vector<Value>> found;
  for (std::string_view rest = spaced; !rest.empty();) {
    std::string_view pair = take_until(rest, '&');
    if (pair.empty() || is_one_of(';', pair)) continue;
    const auto name = percent_decoded(take_until(pair, '='));
    const auto value = percent_decoded(pair);
    if (!name || !value) continue;
    const Value& kept = found[*name].emplace_back(url_text(*value, context));
    if (kept.failed()) return kept;
  }
  std::vector<Value> entries;
  for (const auto& [name, values] : found) {
    if (entries.emplace_back(url_text(name, context)).failed() ||
        entries.emplace_back(make_list(values, context)).failed()) {
      return entries.back();
    }
  }
  return make_map(entries, context);
}

}  // namespace

void add_url_functions(std::vector<Function>& table) {
  const Type text = Type::string();
  const Type url(Kind::url);
  table.insert(
      table.end(),
      {
          {"url", Style::global, {text}, url, string_to_url},
          {"isURL", Style::global, {text}, Type::boolean(), is_url},
          {"getScheme", Style::method, {url}, text, url_part<get_scheme>},
          {"getHost", Style::method, {url}, text, url_part<get_host>},
          {"getHostname", Style::method, {url}, text, url_part<get_hostname>},
          {"getPort", Style::method, {url}, text, url_part<get_port>},
          {"getEscapedPath", Style::method, {url}, text, url_part<get_path>},
          {"getQuery", Style::method, {url}, Type::map(Type::list(text)), url_part<get_query>},
      });
}

}  // namespace wg::cel
