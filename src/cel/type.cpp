#include "cel/type.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"

namespace wg::cel {

struct Type::Parts {
  Type key;
  Type element;
  std::vector<Field> fields;
  bool holds_opaque = false;
  std::vector<Variant> variants;
};

namespace {

bool joins_decimals(Kind kind) {
  return kind == Kind::integer || kind == Kind::floating || kind == Kind::decimal;
}

std::optional<Type> common_object(const std::vector<Field>& a, const std::vector<Field>& b) {
  if (a.size() != b.size()) return std::nullopt;
  std::vector<Field> fields;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const auto type = common_type(a[i].type, b[i].type);
    if (a[i].name != b[i].name || !type) return std::nullopt;
    fields.push_back(
        {a[i].name, *type, a[i].required && b[i].required, a[i].nullable || b[i].nullable});
  }
  return Type::object(std::move(fields));
}

}  // namespace

Type Type::date() {
  Type type = string();
  type.date_ = true;
  return type;
}

Type Type::list(Type element) {
  Type type = map(integer(), std::move(element));
  type.kind_ = Kind::list;
  return type;
}

Type Type::optional(Type element) {
  Type type = list(std::move(element));
  type.kind_ = Kind::optional;
  return type;
}

Type Type::map(Type key, Type value) {
  Type type(Kind::map);
  const bool opaque = value.holds_opaque();
  type.parts_ = std::make_shared<Parts>(Parts{std::move(key), std::move(value), {}, opaque, {}});
  return type;
}

Type Type::with_element(Type element) const {
  Type type = map(key(), std::move(element));
  type.kind_ = kind_;
  return type;
}

Type Type::object(std::vector<Field> fields) { return one_of(std::move(fields), {}); }

Type Type::one_of(std::vector<Field> fields, std::vector<Variant> variants) {
  std::sort(fields.begin(), fields.end(),
            [](const Field& a, const Field& b) { return a.name < b.name; });
  const bool opaque = std::any_of(fields.begin(), fields.end(),
                                  [](const Field& field) { return field.type.holds_opaque(); });
  Type type(Kind::object);
  type.parts_ =
      std::make_shared<Parts>(Parts{{}, {}, std::move(fields), opaque, std::move(variants)});
  return type;
}

const Type::Parts& Type::parts() const {
  if (!parts_) fail(Fault::internal, "the type {} has no parts", static_cast<int>(kind_));
  return *parts_;
}

const Type& Type::element() const { return parts().element; }
const Type& Type::key() const { return parts().key; }
const std::vector<Field>& Type::fields() const { return parts().fields; }
const std::vector<Variant>& Type::variants() const { return parts().variants; }

const Field* Type::field(std::string_view name) const {
  const auto found =
      std::lower_bound(fields().begin(), fields().end(), name,
                       [](const Field& field, std::string_view key) { return field.name < key; });
  return found != fields().end() && found->name == name ? &*found : nullptr;
}

bool Type::holds_opaque() const { return parts_ ? parts_->holds_opaque : kind_ == Kind::opaque; }

std::string_view kind_name(Kind kind) {
  constexpr std::array<std::string_view, 23> kNames{
      "error",    "nothing", "null",      "bool",     "int",  "uint",   "double", "decimal",
      "string",   "bytes",   "timestamp", "duration", "type", "list",   "map",    "object",
      "optional", "ip",      "cidr",      "url",      "writ", "opaque", "T"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string Type::name() const {
  if (kind_ == Kind::map) return fmt::format("map({}, {})", key().name(), element().name());
  if (has_element()) return fmt::format("{}({})", kind_name(kind_), element().name());
  return std::string(kind_name(kind_));
}

bool Type::operator==(const Type& other) const {
  if (kind_ != other.kind_) return false;
  if (parts_ == other.parts_) return true;
  // What narrows one union says nothing of another that has the same fields.
  return variants().empty() && other.variants().empty() && key() == other.key() &&
         element() == other.element() && fields() == other.fields();
}

bool is_ordered(Kind kind) {
  return kind == Kind::nothing || (kind >= Kind::boolean && kind <= Kind::duration);
}

bool is_key(Kind kind) {
  return kind == Kind::nothing || kind == Kind::boolean || kind == Kind::integer ||
         kind == Kind::unsigned_integer || kind == Kind::string;
}

std::optional<Type> common_type(const Type& a, const Type& b) {
  if (a == b || b.kind() == Kind::nothing) return b.is_date() ? b : a;
  if (a.kind() == Kind::nothing) return b;
  if (joins_decimals(a.kind()) && joins_decimals(b.kind())) return Type::decimal();
  if (a.kind() != b.kind()) return std::nullopt;
  if (a.kind() == Kind::object) return common_object(a.fields(), b.fields());
  const auto key = common_type(a.key(), b.key());
  const auto element = common_type(a.element(), b.element());
  if (!key || !element) return std::nullopt;
  return a.kind() == Kind::map ? Type::map(*key, *element) : a.with_element(*element);
}

}  // namespace wg::cel
