#include "target.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "../http/url.hpp"
#include "text.hpp"

namespace writgate::serve {
namespace {

template <typename... Args>
[[noreturn]] void cannot_send(fmt::format_string<Args...> format, Args&&... args) {
  throw Unsendable(fmt::format(format, std::forward<Args>(args)...));
}

bool is_of_user(std::string_view name) { return name == "user.id" || name == "user.tenant"; }
bool is_missing(const Node& value) { return value.json().empty() || value.json() == "null"; }

// A query or a form. A name is given once, so that no argument overrides another or the route.
class Pairs {
 public:
  explicit Pairs(std::set<std::string>& names) : names_(names) {}

  void add_encoded(const std::string& name, const std::string& value) {
    claim(name);
    append(name, value);
  }

  // A map becomes name[key]=value. A list becomes name[0]=value, or in a query the name repeated.
  void add(const std::string& name, const Node& value, bool repeats) {
    if (is_missing(value)) return;
    // A name such as "filter[status]" may not reach into another argument, or into the route's.
    if (names_.contains(name.substr(0, name.find('[')))) claim(name.substr(0, name.find('[')));
    const auto inner = names_.lower_bound(name + '[');
    if (inner != names_.end() && inner->starts_with(name + '[')) claim(*inner);
    claim(name);
    flatten(name, value, repeats);
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void claim(const std::string& name) {
    if (!names_.insert(name).second) cannot_send("{} would be sent twice.", inert_text(name));
  }

  void append(const std::string& name, const std::string& encoded) {
    text_ += (text_.empty() ? "" : "&") + http::percent_encoded(name) + "=" + encoded;
  }

  void flatten(const std::string& name, const Node& value, bool repeats) {
    if (is_array(value)) {
      for (std::size_t i = 0; i < value.size(); ++i) {
        const bool is_bare = repeats && value[i].size() == 0;
        flatten(is_bare ? name : fmt::format("{}[{}]", name, i), value[i], repeats);
      }
    } else if (is_object(value)) {
      for (std::size_t i = 0; i < value.size(); ++i) {
        const std::string_view key = value.name(i);
        if (key.empty() || key.find_first_of(std::string_view("[]\0", 3)) != key.npos) {
          cannot_send("A key in {} is empty, or holds a square bracket.", inert_text(name));
        }
        flatten(fmt::format("{}[{}]", name, key), value[key], repeats);
      }
    } else if (!is_missing(value)) {
      append(name, http::percent_encoded(value.text()));
    }
  }

  std::set<std::string>& names_;
  std::string text_;
};

class CallBuilder {
 public:
  CallBuilder(const Target& target, const Node& request)
      : target_(target), request_(request), args_(request["args"]) {}

  Outgoing build() {
    Outgoing call{.tool = target_.tool, .errors_change_nothing = target_.errors_change_nothing};
    if (target_.is_tool()) {
      call.arguments = other_args();
      return call;
    }
    call.http.method = target_.method;
    for (const Template& segment : target_.segments)
      call.http.target += '/' + path_segment(segment);
    add_headers(call.http.headers);
    Pairs query(sent_names_);
    for (const auto& [name, value] : target_.fixed_query)
      query.add_encoded(name, fill(value, true));
    for (const std::string& name : target_.query) query.add(name, args_[name], true);

    const Doc others = Doc::parse(other_args());
    const bool has_body = target_.method.starts_with('P') && target_.body_arg.empty();
    if (!has_body) add_all(query, others, true);
    if (has_body) add_body(call.http, others);
    if (!target_.body_arg.empty() && args_[target_.body_arg].exists()) {
      add_body(call.http, args_[target_.body_arg]);
    }
    if (!query.text().empty()) call.http.target += '?' + query.text();
    return call;
  }

 private:
  [[nodiscard]] Node value_of(const std::string& name) const {
    return is_of_user(name) ? request_["user"][name.substr(5)] : args_[name];
  }

  // The value of a template that is one name and nothing else.
  [[nodiscard]] std::optional<Node> whole_value(const Template& pattern) const {
    if (pattern.parts.size() != 1 || !pattern.parts[0].is_name) return std::nullopt;
    // Nothing that limits a call to its user is ever left out.
    if (is_of_user(pattern.parts[0].text)) (void)scalar(pattern.parts[0].text);
    return value_of(pattern.parts[0].text);
  }

  [[nodiscard]] std::string_view scalar(const std::string& name) const {
    const Node value = value_of(name);
    if (is_missing(value) || is_array(value) || is_object(value)) {
      cannot_send("{} must be given, as text or a number.", inert_text(name));
    }
    return value.text();
  }

  [[nodiscard]] std::string fill(const Template& pattern, bool encodes) const {
    std::string text;
    for (const auto& [is_name, part] : pattern.parts) {
      text += !is_name ? part : encodes ? http::percent_encoded(scalar(part)) : scalar(part);
    }
    return text;
  }

  // Many servers decode a path before they split it, so encoding alone would not keep a value
  // whole.
  [[nodiscard]] std::string path_segment(const Template& pattern) const {
    std::string segment = fill(pattern, true);
    for (const auto& [is_name, name] : pattern.parts) {
      if (!is_name) continue;
      if (!target_.encoded_slashes && scalar(name).find_first_of("/\\") != std::string::npos) {
        cannot_send("{} cannot hold a slash.", inert_text(name));
      }
      std::string pieces = '/' + http::percent_decoded(segment) + '/';
      std::replace(pieces.begin(), pieces.end(), '\\', '/');
      // Servlet containers drop what follows a semicolon.
      const auto steps = {"//", "/./", "/../", "/;", "/.;", "/..;"};
      if (scalar(name).empty() || std::any_of(steps.begin(), steps.end(), [&](const char* step) {
            return pieces.find(step) != pieces.npos;
          })) {
        cannot_send(R"({} cannot be empty, "." or "..".)", inert_text(name));
      }
    }
    return segment;
  }

  void add_headers(http::Fields& headers) const {
    for (const auto& [name, pattern] : target_.headers) {
      if (const auto whole = whole_value(pattern); whole && is_missing(*whole)) continue;
      if (!http::is_header_value(headers[name] = fill(pattern, false))) {
        cannot_send("The value for {} must be printable ASCII, with no space at either end.", name);
      }
    }
  }

  [[nodiscard]] std::string other_args() const {
    const std::vector<std::string> named = target_.names();
    if (target_.passes_args && named.empty() && target_.args.empty()) return text_of(args_);
    Members members;
    for (std::size_t i = 0; target_.passes_args && i < args_.size(); ++i) {
      const std::string_view name = args_.name(i);
      if (std::find(named.begin(), named.end(), name) != named.end()) continue;
      if (name.find('\0') != name.npos ||
          std::any_of(target_.args.begin(), target_.args.end(),
                      [&](const Tree& arg) { return arg.name == name; })) {
        cannot_send("{} is not the agent's to give.", inert_text(name));
      }
      members.json(name, args_[name].json());
    }
    for (const Tree& arg : target_.args) {
      const auto pattern = arg.kind == Tree::text ? Template::parse(arg.scalar) : std::nullopt;
      if (!pattern) {
        members.json(arg.name, arg.json());
      } else if (const auto whole = whole_value(*pattern); !whole) {
        members.text(arg.name, fill(*pattern, false));
      } else if (whole->exists()) {
        members.json(arg.name, whole->json());
      }
    }
    return members.str();
  }

  static void add_all(Pairs& pairs, const Node& object, bool repeats) {
    for (std::size_t i = 0; i < object.size(); ++i) {
      const std::string name(object.name(i));
      if (name.find('\0') != name.npos) cannot_send("An argument's name holds a NUL.");
      pairs.add(name, object[name], repeats);
    }
  }

  void add_body(http::Request& request, const Node& body) {
    if (!target_.form) {
      request.headers.emplace("Content-Type", "application/json");
      request.body = body.json();
      return;
    }
    if (!is_object(body)) cannot_send("{} must be an object.", inert_text(target_.body_arg));
    Pairs form(sent_names_);
    add_all(form, body, false);
    request.headers.emplace("Content-Type", "application/x-www-form-urlencoded");
    request.body = form.text();
  }

  const Target& target_;
  const Node& request_;
  const Node args_;
  std::set<std::string> sent_names_;  // many servers read the query and the form as one
};

}  // namespace

std::optional<Template> Template::parse(std::string_view text) {
  Template pattern;
  while (!text.empty()) {
    const bool is_name = text[0] == '{';
    const std::size_t end = std::min(text.find_first_of("{}", is_name ? 1 : 0), text.size());
    if (is_name ? end == 1 || !text.substr(end).starts_with('}') : end == 0) return std::nullopt;
    pattern.parts.push_back(
        {is_name, std::string(is_name ? text.substr(1, end - 1) : text.substr(0, end))});
    text.remove_prefix(is_name ? end + 1 : end);
  }
  return pattern;
}

std::vector<std::string> Target::names() const {
  std::vector<std::string> found = query;
  if (!body_arg.empty()) found.push_back(body_arg);
  const auto add = [&](const Template& pattern) {
    for (const auto& [is_name, name] : pattern.parts) {
      if (is_name && !is_of_user(name)) found.push_back(name);
    }
  };
  for (const Template& segment : segments) add(segment);
  for (const auto& [name, value] : fixed_query) add(value);
  for (const auto& [name, value] : headers) add(value);
  for (const Tree& arg : args) {
    if (arg.kind == Tree::text) add(Template::parse(arg.scalar).value_or(Template()));
  }
  return found;
}

Outgoing build_call(const Target& target, const Node& request) {
  return CallBuilder(target, request).build();
}

}  // namespace writgate::serve
