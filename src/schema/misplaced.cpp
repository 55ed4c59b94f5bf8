// Keywords that API descriptions put beside a type to which they cannot apply, where it is plain
// what they ask for. The specification would ignore them.
#include <algorithm>

#include "schema/reader.hpp"
#include "schema/types.hpp"

namespace wg::schema {
namespace {

bool is_bound(std::string_view keyword) {
  return keyword == "minimum" || keyword == "maximum" || keyword == "minLength" ||
         keyword == "maxLength";
}

bool lists_scalars(const json::Value& values) {
  return !values.array().empty() &&
         std::none_of(values.array().begin(), values.array().end(), [](const json::Value& value) {
           return value.is_array() || value.is_object() || value.is_null();
         });
}

}  // namespace

bool Reader::read_beside_list(Node& list, Node*& items, const Keyword& keyword,
                              const json::Value& value) {
  if (mode_ == Mode::standard || (list.own.types & ~kNull) != kArray) return false;
  const bool of_members = keyword.name == "properties" || keyword.name == "required";
  const auto count = is_bound(keyword.name) ? value.number().to_unsigned() : std::nullopt;
  if (!count && !of_members && (keyword.name != "enum" || !lists_scalars(value))) return false;
  if (items == nullptr) {
    items = &nodes_.emplace_back();
    items->path = path_;
  }
  if (of_members) restrict_types(*items, kObject);
  items->implied |= keyword.applies_to;
  keyword.read(*this, *items, value);
  // A bound may be meant for the length or for the items, so it holds for both.
  if (count) {
    const Extent meant = keyword.name.starts_with("min") ? Extent{*count} : Extent{0, *count};
    tighten_extent(list.own.item_count, meant);
  }
  return true;
}

json::Value respelled_for(unsigned types, const json::Value& value) {
  if ((type_of(value) & types) != 0) return value;
  if ((types & ~kNull) == kString) {
    if (value.is_bool()) return value.boolean() ? "true" : "false";
    // Not a fraction, since 1.10 has lost its spelling.
    if (const auto whole = value.is_number() ? value.number().to_int() : std::nullopt) {
      return std::to_string(*whole);
    }
  } else if ((types & kInteger) != 0 && value.is_string()) {
    const auto whole = Decimal::parse(value.string()).value_or(Decimal()).to_int();
    if (whole && std::to_string(*whole) == value.string()) return *whole;
  }
  return value;
}

}  // namespace wg::schema
