#pragma once

#include <optional>
#include <string>
#include <vector>

#include "json/value.hpp"
#include "policy/judge.hpp"
#include "policy/yaml.hpp"
#include "schema/shape.hpp"

namespace wg::policy {

// The most items of a list that names resources, and the most keys of one limit in one request.
inline constexpr std::size_t kMaxListed = 1000;

// Such as "orders/{order_id}". Different values of its parts give different names.
struct ResourceTemplate {
  struct Part {
    enum class Of { argument, user, item };
    Of of = Of::argument;
    std::string text;                      // between the braces
    std::optional<std::string> member;     // of the arguments or of an item; none for a whole item
    const schema::Shape* shape = nullptr;  // null for the user
    const schema::Format* format = nullptr;  // if it gives one value several spellings
  };
  struct Names {
    std::string claim;
    std::string written;             // the claim as the arguments spell it, if that is another
    std::vector<std::string> items;  // with a list, the resource of each of its items
  };

  std::vector<std::string> literals;  // before, between and after the parts
  std::vector<Part> parts;
  std::vector<std::string> arguments;  // those that are parts by themselves
  std::optional<std::string> list;     // the argument whose items are parts
  bool respells = false;               // a part has a format

  // Such as {"args", "items", "sku"}. Not for the user.
  [[nodiscard]] std::vector<std::string> path_of(const Part& part) const;
  // Empty unless each part is there, as text or a 64-bit integer.
  [[nodiscard]] std::optional<Names> fill(const json::Value& args,
                                          const std::optional<User>& user) const;
};

// `args` is null when their schema did not load.
ResourceTemplate read_resource(Source& source, const Node& text, const schema::Shape* args,
                               bool has_user);

// Whether two templates could give one name, as far as their ends show.
bool may_meet(const ResourceTemplate& a, const ResourceTemplate& b);

// Whether a value of the shape may hold the character. Errs towards yes.
bool may_hold(const schema::Shape& shape, char character);

// The shape's format, if it is of text in which one value has several spellings.
const schema::Format* loose_format(const schema::Shape* shape);
// The one spelling of `text`, if `format` is not null and accepts it.
std::string respelled(const schema::Format* format, std::string_view text);

// Whether `args` declares the argument. If not, reports it at `offset`.
bool expect_argument(Source& source, std::size_t offset, const schema::Shape& args,
                     const std::string& name, std::string_view what = "argument");

}  // namespace wg::policy
