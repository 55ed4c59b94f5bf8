#include "cel/value.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "cel/address.hpp"
#include "cel/calendar.hpp"
#include "json/canonical.hpp"

namespace wg::cel {
namespace {

Value load_number(const Decimal& number, Kind kind) {
  if (kind == Kind::decimal) return Value(number);
  if (kind == Kind::floating) return Value(number.to_double());
  if (kind == Kind::unsigned_integer) {
    const auto natural = number.to_unsigned();
    return natural ? Value(*natural) : unfit_input();
  }
  if (kind != Kind::integer) return unfit_input();
  const Value whole = wide_result(number);
  return whole.failed() ? failure("an input is not a whole number of 64 bits") : whole;
}

Value load_string(std::string_view text, Kind kind) {
  if (kind == Kind::string || kind == Kind::bytes) return {kind, text};
  if (kind == Kind::timestamp) return parse_timestamp(text);
  return kind == Kind::duration ? parse_iso_duration(text) : unfit_input();
}

Value field_at(const Value& object, std::size_t index) {
  const Field& field = (*object.source.fields)[index];
  const json::Value* member = present_member(*object.source.value, field.name);
  return member != nullptr ? load(*member, field.type) : Value();
}

// Compares a(i) with b(i) for each i below `count`.
template <typename Get>
Value equal_parts(const Value& a, const Value& b, std::size_t count, Get get, Context& context) {
  for (std::size_t i = 0; i < count; ++i) {
    if (!context.spend(2)) return out_of_steps();
    const Value same = equal(get(a, i), get(b, i), context);
    if (same.failed() || !same.boolean) return same;
  }
  return Value(true);
}

// Sets `problem` when the value has no JSON form.
class JsonWriter {
 public:
  explicit JsonWriter(Context& context) : context_(context) {}

  json::Value write(const Value& value) {
    if (!context_.spend(4)) return refuse(out_of_steps().text);
    switch (value.kind) {
      case Kind::error:
        return refuse(value.text);
      case Kind::null:
      case Kind::optional:
        return nullptr;
      case Kind::boolean:
        return value.boolean;
      case Kind::integer:
      case Kind::decimal:
        return value.decimal();
      case Kind::unsigned_integer:
        return value.natural;
      case Kind::floating:
        if (const auto number = Decimal::from_double(value.floating)) return *number;
        return refuse("the result is not a finite number");
      case Kind::string:
      case Kind::type:
      case Kind::url:
      case Kind::bytes:
        if (!context_.spend_bytes(value.text.size())) return refuse(out_of_steps().text);
        return value.kind == Kind::bytes ? to_base64(value.text) : std::string(value.text);
      case Kind::timestamp:
        return timestamp_text(value.nanoseconds);
      case Kind::duration:
        return duration_text(value.nanoseconds);
      case Kind::ip:
      case Kind::cidr:
        return address_text(value);
      case Kind::list:
        return write_list(value);
      case Kind::map:
        return write_map(value);
      case Kind::object:
        return write_object(value);
      default:
        return refuse("the result has no single type");
    }
  }

  std::string_view problem;

 private:
  json::Value refuse(std::string_view cause) {
    if (problem.empty()) problem = cause;
    return nullptr;
  }

  json::Value write_list(const Value& list) {
    json::Array items;
    for (std::size_t i = 0; i < count_items(list) && problem.empty(); ++i) {
      items.push_back(write(item_at(list, i)));
    }
    return items;
  }

  json::Value write_map(const Value& map) {
    std::vector<json::Member> members;
    for (std::size_t i = 0; i < count_items(map); ++i) {
      const json::Value key = write(item_at(map, i));
      json::Value value = write(map_value_at(map, i));
      if (!problem.empty()) return nullptr;
      members.push_back({key.is_string() ? key.string() : json::canonical(key), std::move(value)});
    }
    return json::Object(std::move(members));
  }

  json::Value write_object(const Value& object) {
    std::vector<json::Member> members;
    for (std::size_t i = 0; i < object.source.fields->size() && problem.empty(); ++i) {
      json::Value value = write(field_at(object, i));
      if (!value.is_null()) members.push_back({(*object.source.fields)[i].name, std::move(value)});
    }
    return json::Object(std::move(members));
  }

  Context& context_;
};

}  // namespace

char* Context::allocate(std::size_t bytes) {
  if (!spend(4) || !spend_bytes(bytes)) return nullptr;
  return memory_.emplace_back(std::make_unique_for_overwrite<char[]>(bytes)).get();
}

Value Context::keep(Kind kind, std::string_view text) {
  char* copy = allocate(text.size());
  if (copy == nullptr) return out_of_steps();
  text.copy(copy, text.size());
  return {kind, std::string_view(copy, text.size())};
}

Value load(const json::Value& value, const Type& type) {
  const Kind kind = type.kind();
  if (kind == Kind::opaque) return {kind, Value::Json{&value, nullptr, nullptr}};
  if (value.is_number()) return load_number(value.number(), kind);
  if (value.is_string()) return load_string(value.string(), kind);
  if (value.is_bool() && kind == Kind::boolean) return Value(value.boolean());
  if (value.is_null() && kind == Kind::null) return {};
  if (value.is_object() && kind == Kind::object) {
    return {kind, Value::Json{&value, nullptr, &type.fields()}};
  }
  if ((value.is_array() && kind == Kind::list) || (value.is_object() && kind == Kind::map)) {
    return {kind, Value::Json{&value, &type.element(), nullptr}};
  }
  return unfit_input();
}

const json::Value* present_member(const json::Value& object, std::string_view name) {
  const json::Value* found = object.find(name);
  return found != nullptr && !found->is_null() ? found : nullptr;
}

std::size_t count_items(const Value& container) {
  if (!container.in_place) return container.items.count;
  const json::Value& source = *container.source.value;
  return container.kind == Kind::list ? source.array().size() : source.object().size();
}

Value item_at(const Value& container, std::size_t index) {
  const bool list = container.kind == Kind::list;
  if (!container.in_place) return container.items.data[list ? index : 2 * index];
  const json::Value& source = *container.source.value;
  if (list) return load(source.array()[index], *container.source.element);
  return {Kind::string, source.object().begin()[index].name};
}

Value map_value_at(const Value& map, std::size_t index) {
  if (!map.in_place) return map.items.data[2 * index + 1];
  return load(map.source.value->object().begin()[index].value, *map.source.element);
}

bool key_before(const Value& a, const Value& b) {
  // Strings take JSON's order, so that a map from an input and a literal one iterate alike.
  return a.kind == Kind::string ? json::name_before(a.text, b.text) : std::is_lt(order(a, b));
}

std::optional<std::size_t> find_key(const Value& map, const Value& key, Context& context) {
  const std::size_t cost = 1 + (key.kind == Kind::string ? key.text.size() / 16 : 0);
  std::size_t low = 0;
  std::size_t high = count_items(map);
  while (low < high && context.spend(cost)) {
    const std::size_t middle = (low + high) / 2;
    const Value found = item_at(map, middle);
    if (std::is_eq(order(found, key))) return middle;
    if (key_before(found, key)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return std::nullopt;
}

std::partial_ordering order(const Value& a, const Value& b) {
  switch (a.kind) {
    case Kind::boolean:
      return a.boolean <=> b.boolean;
    case Kind::integer:
      if (b.kind == Kind::integer) return a.integer <=> b.integer;
      [[fallthrough]];
    case Kind::decimal:
      return a.decimal() <=> b.decimal();
    case Kind::unsigned_integer:
      return a.natural <=> b.natural;
    case Kind::floating:
      return a.floating <=> b.floating;
    case Kind::timestamp:
    case Kind::duration:
      return a.nanoseconds <=> b.nanoseconds;
    default:
      return a.text <=> b.text;
  }
}

Value equal(const Value& a, const Value& b, Context& context) {
  if (a.failed()) return a;
  if (b.failed()) return b;
  if (a.kind == Kind::null || b.kind == Kind::null) return Value(a.kind == b.kind);
  if (a.kind == Kind::optional || b.kind == Kind::optional) {
    return Value(a.kind == b.kind && a.integer == b.integer);
  }
  switch (a.kind) {
    case Kind::ip:
    case Kind::cidr:
      return Value(a.address == b.address);
    case Kind::string:
    case Kind::bytes:
    case Kind::url:
    case Kind::writ:
      if (a.text.size() != b.text.size()) return Value(false);
      return context.spend_bytes(a.text.size()) ? Value(a.text == b.text) : out_of_steps();
    case Kind::object:
      return equal_parts(a, b, a.source.fields->size(), field_at, context);
    case Kind::list:
    case Kind::map: {
      const std::size_t count = count_items(a);
      if (count != count_items(b)) return Value(false);
      const Value same = equal_parts(a, b, count, item_at, context);
      if (a.kind == Kind::list || same.failed() || !same.boolean) return same;
      return equal_parts(a, b, count, map_value_at, context);
    }
    default:
      return Value(std::is_eq(order(a, b)));
  }
}

Evaluated<json::Value> to_json(const Value& value, Context& context) {
  JsonWriter writer(context);
  json::Value result = writer.write(value);
  if (!writer.problem.empty()) return {std::nullopt, std::string(writer.problem)};
  return {std::move(result), {}};
}

}  // namespace wg::cel
