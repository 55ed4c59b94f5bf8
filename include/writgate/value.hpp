// Part of writgate.hpp: reading what the library gives.
#ifndef WRITGATE_VALUE_HPP
#define WRITGATE_VALUE_HPP

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <writgate/decimal.hpp>
#include <writgate/error.hpp>

namespace writgate {
namespace detail {

// A place in a document, which it keeps alive. The C getters fill a cache, so they take turns.
class Cursor {
 public:
  explicit Cursor(std::shared_ptr<const writgate_doc> doc)
      : shared_(std::make_shared<Shared>(std::move(doc))) {}
  explicit Cursor(writgate_doc* owned)
      : Cursor(std::shared_ptr<const writgate_doc>(owned, writgate_doc_free)) {}
  // Copied and never moved, so that none is left without a document.
  Cursor(const Cursor&) = default;
  Cursor& operator=(const Cursor&) = default;

  [[nodiscard]] Cursor child(std::string_view name) const {
    Cursor child = *this;
    child.path_ += '/';
    for (const char c : name) child.path_ += c == '~' ? "~0" : c == '/' ? "~1" : std::string(1, c);
    return child;
  }

  [[nodiscard]] Cursor below(std::string_view pointer) const {
    Cursor place = *this;
    place.path_ += pointer;
    return place;
  }

  // What a C getter lends, for as long as the document lasts unchanged.
  template <typename Getter, typename... Args>
  [[nodiscard]] std::optional<std::string_view> lend(Getter getter, Args... args) const {
    const std::lock_guard<std::mutex> turn(shared_->mutex);
    std::size_t size = 0;
    const char* text = getter(doc(), path_.c_str(), args..., &size);
    if (text == nullptr) return std::nullopt;
    return std::string_view(text, size);
  }
  [[nodiscard]] std::size_t count() const { return writgate_doc_count(doc(), path_.c_str()); }
  // Counting first saves writing out a large value.
  [[nodiscard]] bool exists() const { return count() > 0 || lend(writgate_doc_text).has_value(); }

  [[nodiscard]] const writgate_doc* doc() const { return shared_->doc.get(); }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  struct Shared {
    explicit Shared(std::shared_ptr<const writgate_doc> owned) : doc(std::move(owned)) {}
    std::shared_ptr<const writgate_doc> doc;
    std::mutex mutex;
  };

  std::shared_ptr<Shared> shared_;
  std::string path_;
};

// Over the items of an array, which it keeps alive.
template <typename Item>
class Items {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = Item;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = Item;

  Items(const Cursor& array, std::size_t index) : array_(array), index_(index) {}
  Item operator*() const { return Item(array_.child(std::to_string(index_))); }
  Items& operator++() { return ++index_, *this; }
  Items operator++(int) { return Items(array_, index_++); }
  bool operator==(const Items& other) const { return index_ == other.index_; }
  bool operator!=(const Items& other) const { return index_ != other.index_; }

 private:
  Cursor array_;
  std::size_t index_;
};

}  // namespace detail

// A JSON value that never changes. It and all that it returns own their data, copies are cheap, and
// threads may share it. Asking for what is not there, or for another type, throws Error.
class Value {
 public:
  enum class Type { null, boolean, number, string, array, object };

  explicit Value(const detail::Cursor& at) : at_(at) {}
  // Empty text makes an empty object.
  static Value parse(std::string_view json) {
    writgate_doc* doc = nullptr;
    detail::invoke(writgate_doc_parse, json.data(), json.size(), &doc);
    return Value(detail::Cursor(doc));
  }

  [[nodiscard]] Type type() const {
    if (at_.count() > 0) {
      return at_.lend(writgate_doc_name, std::size_t{0}) ? Type::object : Type::array;
    }
    switch (read(writgate_doc_json).front()) {
      case 'n':
        return Type::null;
      case 't':
      case 'f':
        return Type::boolean;
      case '"':
        return Type::string;
      case '[':
        return Type::array;
      case '{':
        return Type::object;
      default:
        return Type::number;
    }
  }

  // An object's member. Use `find` for one that may be absent.
  Value operator[](std::string_view name) const {
    if (const auto member = find(name)) return *member;
    detail::invalid("there is no " + at_.child(name).path());
  }
  [[nodiscard]] std::optional<Value> find(std::string_view name) const {
    require(Type::object, "an object");
    // A path is a C string, so the NUL would end it at another member.
    if (name.find('\0') != std::string_view::npos) {
      detail::invalid("a member whose name holds a NUL can only be read as part of json()");
    }
    const detail::Cursor member = at_.child(name);
    if (!member.exists()) return std::nullopt;
    return Value(member);
  }
  [[nodiscard]] std::vector<std::string> names() const {
    require(Type::object, "an object");
    std::vector<std::string> all(at_.count());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = read(writgate_doc_name, i);
    return all;
  }

  // An array's items.
  [[nodiscard]] std::size_t size() const {
    require(Type::array, "an array");
    return at_.count();
  }
  Value operator[](std::size_t index) const {
    const detail::Cursor item = at_.child(std::to_string(index));
    if (index >= size()) detail::invalid("there is no " + item.path());
    return Value(item);
  }
  [[nodiscard]] detail::Items<Value> begin() const { return {at_, 0}; }
  [[nodiscard]] detail::Items<Value> end() const { return {at_, size()}; }

  [[nodiscard]] std::string string() const {
    require(Type::string, "a string");
    return text();
  }
  [[nodiscard]] bool boolean() const {
    require(Type::boolean, "true or false");
    return json() == "true";
  }
  [[nodiscard]] Decimal decimal() const {
    require(Type::number, "a number");
    return Decimal(json());
  }
  [[nodiscard]] std::int64_t integer() const {
    const Decimal number = decimal();
    try {
      return number.to_units(0);
    } catch (const Error&) {
      is_not("a whole number of 64 bits");
    }
  }

  // Any value as canonical JSON.
  [[nodiscard]] std::string json() const { return std::string(read(writgate_doc_json)); }
  // A string's content, or any other value as JSON.
  [[nodiscard]] std::string text() const { return std::string(read(writgate_doc_text)); }
  // As JSON, with control and invisible characters escaped: safe to show a person.
  [[nodiscard]] std::string inert() const { return std::string(read(writgate_doc_inert)); }

 protected:
  [[nodiscard]] const detail::Cursor& cursor() const { return at_; }

 private:
  friend class Node;

  // The value is known to be there, so a getter fails only for want of memory.
  template <typename Getter, typename... Args>
  [[nodiscard]] std::string_view read(Getter getter, Args... args) const {
    if (const auto lent = at_.lend(getter, args...)) return *lent;
    throw Error(WRITGATE_MEMORY, "out of memory");
  }
  void require(Type wanted, const char* description) const {
    if (type() != wanted) is_not(description);
  }
  [[noreturn]] void is_not(const char* description) const {
    detail::invalid((at_.path().empty() ? "the value" : at_.path()) + " is not " + description);
  }

  detail::Cursor at_;
};

// What a call gave, and whether it said yes.
class Answer : public Value {
 public:
  Answer(const Value& value, bool ok) : Value(value), ok_(ok) {}
  // Calls a C function whose last two parameters are a document and an error.
  template <typename Function, typename... Args>
  static Answer from(Function function, Args... args) {
    writgate_doc* doc = nullptr;
    const bool ok = detail::invoke(function, args..., &doc);
    return {Value(detail::Cursor(doc)), ok};
  }

  [[nodiscard]] bool ok() const { return ok_; }

 private:
  bool ok_;
};

}  // namespace writgate

#endif  // WRITGATE_VALUE_HPP
