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

// Whether a value of the shape may hold the character. Errs towards yes.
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
  return std::all_of(shape.patterns.begin(), shape.patterns.end(), [&](const auto& pattern) {
    const Outline parts = outline(*pattern);
    return !parts.anchored ||
           std::any_of(parts.atoms.begin(), parts.atoms.end(),
                       [&](const std::string& atom) { return atom_matches(atom, wanted); });
  });
}

// What an argument lacks to be part of a name, or nothing.
std::string_view unfit(const schema::Property& argument) {
  const schema::Shape& shape = *argument.shape;
  if (!argument.required || shape.nullable()) return "must be required, and never null";
  if (shape.is(schema::kInteger)) return {};
  if (!shape.is(schema::kString)) return "must be a string or an integer";
  if (shape.values) return {};
  if (shape.patterns.empty()) return "needs a pattern or an enum, so that one thing has one name";
  const bool anchored = std::any_of(shape.patterns.begin(), shape.patterns.end(),
                                    [](const auto& pattern) { return outline(*pattern).anchored; });
  return anchored ? "" : "needs a pattern that runs from ^ to $, so that one thing has one name";
}

// A name splits in one way if its arguments can be read off from the left up to one of them, and
// from the right down to it.
void refuse_ambiguity(Source& source, const Node& text, const ResourceTemplate& resource,
                      const schema::Shape& args) {
  const auto stops_at = [&](std::size_t argument, const std::string& literal, bool front) {
    return !literal.empty() && !may_hold(*args.property(resource.arguments[argument])->shape,
                                         front ? literal.front() : literal.back());
  };
  std::size_t left = 0;
  std::size_t right = resource.arguments.size() - 1;
  while (left < right && stops_at(left, resource.literals[left + 1], true)) ++left;
  while (left < right && stops_at(right, resource.literals[right], false)) --right;
  if (left == right) return;
  source.error(text.offset,
               fmt::format("different values of {} and {} could give one name; put a character "
                           "between them that they cannot hold",
                           quote(resource.arguments[left]), quote(resource.arguments[right])));
}

}  // namespace

std::optional<std::string> ResourceTemplate::name(const json::Value& args) const {
  std::string out = literals[0];
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const json::Value* value = args.find(arguments[i]);
    if (value != nullptr && value->is_string()) {
      out += value->string();
    } else if (value != nullptr && value->is_number() && value->number().to_int()) {
      value->number().append_to(out);
    } else {
      return std::nullopt;
    }
    out += literals[i + 1];
  }
  return out;
}

bool expect_argument(Source& source, std::size_t offset, const schema::Shape& args,
                     const std::string& name) {
  if (args.property(name) != nullptr) return true;
  Words known;
  for (const schema::Property& property : args.properties) known.emplace_back(property.name);
  source.error(offset,
               fmt::format("there is no argument {}{}", quote(name), suggestion(name, known)));
  return false;
}

ResourceTemplate read_resource(Source& source, const Node& text, const schema::Shape* args) {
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
    const std::string& name = resource.arguments.emplace_back(whole, open + 1, close - open - 1);
    at = close + 1;
    if (args == nullptr || !expect_argument(source, offset, *args, name)) continue;
    if (const std::string_view lack = unfit(*args->property(name)); !lack.empty()) {
      source.error(offset, fmt::format("{} is part of the resource, and {}", quote(name), lack));
    }
  }
  resource.literals.push_back(whole.substr(at));
  if (inert(whole) != whole || trim_saved_text(whole) != whole) {
    source.error(text.offset, "a resource cannot hold a line end or other unseen characters");
  }
  if (args != nullptr && resource.arguments.size() > 1 && source.error_count() == errors) {
    refuse_ambiguity(source, text, resource, *args);
  }
  return resource;
}

}  // namespace wg::policy
