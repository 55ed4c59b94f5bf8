#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "json/value.hpp"
#include "records/names.hpp"

// The JSON form of a struct that lists its members once, for both directions:
//   static void members(auto& s, auto&& f) { f("by", s.by); f.always("reasons", s.reasons); }
// Empty text, an empty list, false and an empty optional are left out, except by `always`. Digests
// are hex, times are RFC 3339, and enums are their names.
namespace wg::records {

class MemberWriter {
 public:
  MemberWriter() { members_.reserve(20); }

  template <typename T>
  void operator()(std::string_view name, const T& value) {
    if constexpr (requires { value.has_value(); }) {
      if (value) always(name, *value);
    } else if constexpr (requires { value.empty(); }) {
      if (!value.empty()) always(name, value);
    } else if constexpr (std::same_as<T, bool>) {
      if (value) always(name, value);
    } else {
      always(name, value);
    }
  }
  template <typename T>
  void always(std::string_view name, const T& value) {
    members_.push_back({std::string(name), write(value)});
  }
  json::Object take() { return json::Object(std::move(members_)); }

  template <typename T>
  static json::Value write(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      return name_of(value);
    } else if constexpr (std::same_as<T, Time>) {
      return format_time(value);
    } else if constexpr (std::constructible_from<json::Value, T>) {
      return value;
    } else if constexpr (requires { value.view(); }) {
      return to_hex(value.view());
    } else if constexpr (requires { value.begin(); }) {
      json::Array items;
      for (const auto& item : value) items.push_back(write(item));
      return items;
    } else {
      MemberWriter writer;
      T::members(value, writer);
      return writer.take();
    }
  }

 private:
  std::vector<json::Member> members_;
};

// Throws Fault::invalid for a member of the wrong kind, or one that cannot be left out and is.
class MemberReader {
 public:
  explicit MemberReader(const json::Value& object) : object_(object) {}

  template <typename T>
  void operator()(std::string_view name, T& value) const {
    if constexpr (requires { value.has_value(); }) {
      if (const json::Value* member = object_.find(name)) read(*member, name, value.emplace());
    } else if constexpr (requires { value.empty(); } || std::same_as<T, bool>) {
      if (const json::Value* member = object_.find(name)) read(*member, name, value);
    } else {
      always(name, value);
    }
  }
  template <typename T>
  void always(std::string_view name, T& value) const {
    read(object_.at(name), name, value);
  }

  template <typename T>
  static void read(const json::Value& member, std::string_view name, T& value) {
    if constexpr (std::is_enum_v<T>) {
      value = parse_name<T>(member.string());
    } else if constexpr (std::same_as<T, Time>) {
      value = required(parse_time(member.string()), name, "an RFC 3339 time");
    } else if constexpr (std::same_as<T, json::Value>) {
      value = member;
    } else if constexpr (std::same_as<T, json::Object>) {
      value = member.object();
    } else if constexpr (std::same_as<T, std::string>) {
      value = member.string();
    } else if constexpr (std::same_as<T, bool>) {
      value = member.boolean();
    } else if constexpr (std::integral<T>) {
      value = static_cast<T>(member.integer());
    } else if constexpr (requires { value.view(); }) {
      value = required(T::from(from_hex(member.string()).value_or("")), name, "a digest in hex");
    } else if constexpr (requires { value.begin(); }) {
      for (const json::Value& item : member.array()) read(item, name, value.emplace_back());
    } else {
      T::members(value, MemberReader(member));
    }
  }

 private:
  template <typename T>
  static T required(const std::optional<T>& parsed, std::string_view name, std::string_view what) {
    if (!parsed) fail(Fault::invalid, "{} is not {}", quote(name), what);
    return *parsed;
  }

  const json::Value& object_;
};

template <typename T>
json::Value to_members(const T& value) {
  return MemberWriter::write(value);
}

template <typename T>
T from_members(const json::Value& object) {
  T value{};
  MemberReader::read(object, "it", value);
  return value;
}

}  // namespace wg::records
