#include "policy/resource.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "policy/mapping.hpp"
#include "policy/outline.hpp"

namespace wg::policy {
namespace {

bool atom_matches(const std::string& atom, std::string_view character) {
  if (atom.size() == 1 && atom != ".") return atom == character;
  try {
    return schema::Pattern(atom).matches(character);
  } catch (const Error&) {
    return true;  // what cannot be shown to be absent may be there
  }
}

// What an argument lacks to be part of a name, or nothing.
std::string_view unfit(const schema::Shape& shape, bool required) {
  if (!required || shape.nullable()) return "must be required, and never null";
  if (shape.is(schema::kInteger)) return {};
  if (!shape.is(schema::kString)) return "must be a string or an integer";
  if (shape.values) return {};
  if (shape.format != nullptr &&
      (shape.format->respell != nullptr || is_among(shape.format->name, {"date", "ipv4"}))) {
    return {};
  }
  if (shape.patterns.empty())
    return "needs a pattern or an enum, or a format such as uuid, so that one thing has one name";
  const bool anchored = std::any_of(shape.patterns.begin(), shape.patterns.end(),
                                    [](const auto& pattern) { return outline(*pattern).anchored; });
  return anchored ? "" : "needs a pattern that runs from ^ to $, so that one thing has one name";
}

// A name splits in one way if its arguments can be read off from the left up to one of them, and
// from the right down to it.
void refuse_ambiguity(Source& source, const Node& text, const ResourceTemplate& resource) {
  const auto stops_at = [&](std::size_t argument, const std::string& literal, bool front) {
    const schema::Shape* shape = resource.parts[argument].shape;
    return !literal.empty() && shape != nullptr &&
           !may_hold(*shape, front ? literal.front() : literal.back());
  };
  std::size_t left = 0;
  std::size_t right = resource.parts.size() - 1;
  while (left < right && stops_at(left, resource.literals[left + 1], true)) ++left;
  while (left < right && stops_at(right, resource.literals[right], false)) --right;
  if (left == right) return;
  source.error(text.offset,
               fmt::format("different values of {} and {} could give one name; put a character "
                           "between them that they cannot hold",
                           quote(resource.parts[left].text), quote(resource.parts[right].text)));
}

// For "items[]" and "items[].sku". Gives whether the member is required, and sets the part's shape.
bool read_item_part(Source& source, std::size_t offset, const schema::Shape& args,
                    ResourceTemplate& resource, ResourceTemplate::Part& part) {
  const std::size_t brackets = part.text.find("[]");
  const std::string name = part.text.substr(0, brackets);
  const std::string rest = part.text.substr(brackets + 2);
  if (!expect_argument(source, offset, args, name)) return false;
  const schema::Property& list = *args.property(name);
  const schema::Shape* item = list.shape->items;
  part.of = ResourceTemplate::Part::Of::item;
  if (resource.list.value_or(name) != name) {
    source.error(offset, "a resource can go through only one list");
  } else if (!list.shape->is(schema::kArray) || item == nullptr ||
             !list.shape->prefix_items.empty()) {
    source.error(offset, quote(name) + R"( must be an array with one schema for its "items")");
  } else if (list.shape->item_count.max > kMaxListed) {
    source.error(offset, fmt::format("{} names resources, so its maxItems can be at most {}",
                                     quote(name), kMaxListed));
  } else if (rest.empty()) {
    part.shape = item;
  } else if (rest[0] != '.') {
    source.error(offset,
                 fmt::format("write {{{0}[]}} for each item, or {{{0}[].NAME}} for a member of it",
                             inert(name)));
  } else if (part.member = rest.substr(1);
             expect_argument(source, offset, *item, *part.member, "member")) {
    part.shape = item->property(*part.member)->shape;
  }
  resource.list = name;
  return part.shape != nullptr && list.required && !list.shape->nullable() && !item->nullable() &&
         (!part.member || item->property(*part.member)->required);
}

void read_part(Source& source, std::size_t offset, const schema::Shape& args, bool has_user,
               ResourceTemplate& resource) {
  ResourceTemplate::Part& part = resource.parts.back();
  bool required = false;
  if (const schema::Property* argument = args.property(part.text)) {
    part.member = part.text;
    part.shape = argument->shape;
    required = argument->required;
    resource.arguments.push_back(part.text);
  } else if (part.text == "user.id") {
    part.of = ResourceTemplate::Part::Of::user;
    if (!has_user) source.error(offset, "an unattended capability has no user");
  } else if (part.text.find("[]") != std::string::npos) {
    required = read_item_part(source, offset, args, resource, part);
  } else if (part.text == "user" || part.text.starts_with("user.")) {
    source.error(offset, "write {user.id} to name the user");
  } else {
    expect_argument(source, offset, args, part.text);
  }
  if (part.shape == nullptr) return;
  if (const std::string_view lack = unfit(*part.shape, required); !lack.empty()) {
    const bool list =
        part.shape->is(schema::kArray) && part.of == ResourceTemplate::Part::Of::argument;
    source.error(
        offset,
        fmt::format("{} is part of the resource, and {}{}", quote(part.text), lack,
                    list ? "; write {" + inert(part.text) + "[]} for each of its items" : ""));
  }
  part.format = loose_format(part.shape);
  resource.respells = resource.respells || part.format != nullptr;
}

}  // namespace

bool may_hold(const schema::Shape& shape, char character) {
  const std::string_view wanted(&character, 1);
  if (shape.is(schema::kInteger)) {
    const bool negative = !shape.minimum || shape.minimum->value.sign() < 0;
    return (character >= '0' && character <= '9') || (character == '-' && negative);
  }
  if (shape.values) {
    return std::any_of(shape.values->begin(), shape.values->end(), [&](const json::Value& value) {
      return value.is_string() && value.string().find(character) != std::string::npos;
    });
  }
  if ((character & 0x80) != 0) return true;
  if (const std::string_view format = shape.format != nullptr ? shape.format->name : "";
      (format.starts_with("uuid") || format == "date" || format == "ipv4") &&
      std::string_view("0123456789abcdefABCDEF-.").find(character) == std::string_view::npos) {
    return false;
  }
  return std::all_of(shape.patterns.begin(), shape.patterns.end(), [&](const auto& pattern) {
    const Outline parts = outline(*pattern);
    return !parts.anchored ||
           std::any_of(parts.atoms.begin(), parts.atoms.end(),
                       [&](const std::string& atom) { return atom_matches(atom, wanted); });
  });
}

std::vector<std::string> ResourceTemplate::path_of(const Part& part) const {
  std::vector<std::string> path{"args"};
  if (part.of == Part::Of::item && list) path.push_back(*list);
  if (part.member) path.push_back(*part.member);
  return path;
}

bool may_meet(const ResourceTemplate& a, const ResourceTemplate& b) {
  if (a.literals.empty() || b.literals.empty()) return true;
  const auto fit = [](const ResourceTemplate& x, const ResourceTemplate& y) {
    return std::pair(x.literals.front().starts_with(y.literals.front()),
                     x.literals.back().ends_with(y.literals.back()));
  };
  const auto [a_starts, a_ends] = fit(a, b);
  const auto [b_starts, b_ends] = fit(b, a);
  return (a_starts || b_starts) && (a_ends || b_ends);
}

const schema::Format* loose_format(const schema::Shape* shape) {
  const schema::Format* format = shape != nullptr && !shape->values ? shape->format : nullptr;
  return format != nullptr && format->respell != nullptr ? format : nullptr;
}

std::string respelled(const schema::Format* format, std::string_view text) {
  return format != nullptr && format->accepts(text) ? format->respell(text) : std::string(text);
}

bool expect_argument(Source& source, std::size_t offset, const schema::Shape& args,
                     const std::string& name, std::string_view what) {
  if (args.property(name) != nullptr) return true;
  Words known;
  for (const schema::Property& property : args.properties) known.emplace_back(property.name);
  source.error(offset,
               fmt::format("there is no {} {}{}", what, quote(name), suggestion(name, known)));
  return false;
}

ResourceTemplate read_resource(Source& source, const Node& text, const schema::Shape* args,
                               bool has_user) {
  const std::size_t errors = source.error_count();
  const std::string& whole = text.text;
  ResourceTemplate resource;
  std::size_t at = 0;
  for (std::size_t open = 0; (open = whole.find_first_of("{}", at)) != std::string::npos;) {
    const std::size_t close = whole.find_first_of("{}", open + 1);
    const std::size_t offset = offset_within(source, text, open + 1);
    if (whole[open] != '{' || close == std::string::npos || whole[close] != '}') {
      source.error(offset_within(source, text, open), "this brace has no partner");
      break;
    }
    resource.literals.push_back(whole.substr(at, open - at));
    resource.parts.push_back({.text = whole.substr(open + 1, close - open - 1)});
    at = close + 1;
    if (args != nullptr) read_part(source, offset, *args, has_user, resource);
  }
  resource.literals.push_back(whole.substr(at));
  if (inert(whole) != whole || trim_saved_text(whole) != whole) {
    source.error(text.offset, "a resource cannot hold a line end or other unseen characters");
  }
  if (args != nullptr && resource.parts.size() > 1 && source.error_count() == errors) {
    refuse_ambiguity(source, text, resource);
  }
  return resource;
}

}  // namespace wg::policy
