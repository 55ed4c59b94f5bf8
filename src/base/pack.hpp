#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/bytes.hpp"
#include "base/decimal.hpp"
#include "base/sum.hpp"
#include "base/time.hpp"

// A compact binary form for stored structs. A struct lists its members once, for both directions:
//   static void fields(auto& self, auto&& visit) { visit(self.a, self.b); }
// Numbers are LEB128; strings and vectors lead with their length; decimals are strings.
// An unpacked string_view borrows from the packed bytes.
namespace wg {

class Packer {
 public:
  Packer() { out_.reserve(112); }
  template <typename... T>
  void operator()(const T&... values) {
    (put(values), ...);
  }
  std::string take() { return std::move(out_); }

 private:
  void put_number(std::uint64_t number);
  void put(std::string_view text);
  void put(const std::string& text) { put(std::string_view(text)); }
  void put(const Decimal& number) { put(number.to_string()); }
  void put(const Sum& number) { put(number.to_string()); }
  void put(Time time) { put_number(time.time_since_epoch().count()); }
  template <std::size_t N>
  void put(const FixedBytes<N>& bytes) {
    out_ += bytes.view();
  }
  template <typename T>
  void put(const std::optional<T>& item) {
    put_number(item ? 1 : 0);
    if (item) put(*item);
  }
  template <typename T>
  void put(const std::vector<T>& items) {
    put_number(items.size());
    for (const T& item : items) put(item);
  }
  template <typename T>
  void put(const T& value) {
    if constexpr (std::integral<T> || std::is_enum_v<T>) {
      put_number(static_cast<std::uint64_t>(value));
    } else {
      T::fields(value, *this);
    }
  }

  std::string out_;
};

// Throws Fault::store on bytes that Packer did not write.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}
  template <typename... T>
  void operator()(T&... values) {
    (get(values), ...);
  }
  void finish() const;

 private:
  std::string_view take(std::uint64_t size);
  std::uint64_t take_number();
  void get(std::string& text) { text = take(take_number()); }
  void get(std::string_view& text) { text = take(take_number()); }
  void get(Decimal& number);
  void get(Sum& number);
  void get(Time& time) { time = Time(Duration(take_number())); }
  template <std::size_t N>
  void get(FixedBytes<N>& bytes) {
    bytes = *FixedBytes<N>::from(take(N));
  }
  template <typename T>
  void get(std::optional<T>& item) {
    if (take_number() != 0) get(item.emplace());
  }
  template <typename T>
  void get(std::vector<T>& items) {
    auto count = take_number();
    items.reserve(std::min<std::uint64_t>(count, rest_.size()));
    for (; count > 0; --count) get(items.emplace_back());
  }
  template <typename T>
  void get(T& value) {
    if constexpr (std::integral<T> || std::is_enum_v<T>) {
      value = static_cast<T>(take_number());
    } else {
      T::fields(value, *this);
    }
  }

  std::string_view rest_;
};

template <typename T>
std::string pack(const T& value) {
  Packer packer;
  packer(value);
  return packer.take();
}

template <typename T>
T unpack(std::string_view bytes) {
  T value{};
  Unpacker unpacker(bytes);
  unpacker(value);
  unpacker.finish();
  return value;
}

// Eight bytes that sort as the number does, for keys.
std::string big_endian(std::uint64_t number);

}  // namespace wg
