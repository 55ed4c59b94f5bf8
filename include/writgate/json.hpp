// Part of writgate.hpp: building facts, results and options.
#ifndef WRITGATE_JSON_HPP
#define WRITGATE_JSON_HPP

#include <cstddef>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>
#include <writgate/value.hpp>

namespace writgate {
namespace detail {

template <typename T>
constexpr bool kIsText =
    std::is_convertible_v<const T&, std::string_view> && !std::is_null_pointer_v<T>;

template <typename Text>
std::string_view view_of(const Text& text) {
  if constexpr (std::is_pointer_v<Text>) {
    if (text == nullptr) invalid("a string is a null pointer");
  }
  return text;
}

// The library checks the UTF-8 when it reads this.
inline std::string json_string(std::string_view text) {
  std::string json = "\"";
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < 0x20) {
      json.append(c < 0x10 ? "\\u000" : "\\u001").push_back("0123456789abcdef"[c & 0xf]);
      continue;
    }
    if (c == '"' || c == '\\') json += '\\';
    json += c;
  }
  return json + '"';
}

}  // namespace detail

class Object;

// One value to give to the library. A string is always data, and is never read as JSON. A double
// does not compile, since it cannot hold 0.1: use a Decimal.
class Json {
 public:
  Json(std::nullptr_t = nullptr) : text_("null") {}
  template <typename Text, std::enable_if_t<detail::kIsText<Text>, int> = 0>
  Json(const Text& text) : text_(detail::json_string(detail::view_of(text))) {}
  template <
      typename Integer,
      std::enable_if_t<std::is_integral_v<Integer> && !std::is_same_v<Integer, char>, int> = 0>
  Json(Integer number) {
    if constexpr (std::is_same_v<Integer, bool>) {
      text_ = number ? "true" : "false";
    } else {
      text_ = std::to_string(number);
    }
  }
  Json(const Decimal& number) : text_(number.json()) {}
  Json(const Value& value) : text_(value.json()) {}
  Json(const Object& object);
  template <typename T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  template <typename T>
  Json(const std::vector<T>& items) : text_("[") {
    for (const T& item : items) text_.append(text_.size() > 1 ? "," : "").append(Json(item).text_);
    text_ += ']';
  }

  [[nodiscard]] std::string json() const { return text_; }

 private:
  std::string text_;
};

using Array = std::vector<Json>;

// Such as Object{{"id", "ord_1"}, {"paid", Decimal::from_units(14900, 2)}}.
class Object {
 public:
  struct Member {
    std::string name;
    Json value;
    Member(std::string its_name, Json its_value)
        : name(std::move(its_name)), value(std::move(its_value)) {}
  };

  Object() = default;
  Object(std::initializer_list<Member> members) {
    for (const Member& member : members) {
      if (!members_.emplace(member.name, member.value).second) {
        detail::invalid("the member " + detail::json_string(member.name) + " is given twice");
      }
    }
  }

  // Adds a member, or replaces it.
  Object& set(std::string name, Json value) {
    members_.insert_or_assign(std::move(name), std::move(value));
    return *this;
  }

  [[nodiscard]] std::string json() const {
    std::string text = "{";
    for (const auto& [name, value] : members_) {
      text.append(text.size() > 1 ? "," : "").append(detail::json_string(name));
      text.append(":").append(value.json());
    }
    return text + '}';
  }

 private:
  std::map<std::string, Json> members_;
};

inline Json::Json(const Object& object) : text_(object.json()) {}

// A parameter that is a JSON object: an Object, a Value, or JSON text that you already have.
class Input {
 public:
  Input() = default;
  template <typename Text, std::enable_if_t<detail::kIsText<Text>, int> = 0>
  Input(const Text& json) : text_(detail::view_of(json)) {}
  template <typename Built, typename = decltype(std::declval<const Built&>().json())>
  Input(const Built& built) : text_(built.json()) {}

  [[nodiscard]] const char* data() const { return text_.data(); }
  [[nodiscard]] std::size_t size() const { return text_.size(); }

 private:
  std::string text_;
};

}  // namespace writgate

#endif  // WRITGATE_JSON_HPP
