// Part of writgate.hpp: a forgiving view of an answer, for programs that only display it. No call
// returns one: you choose it by naming its type. Decide and write from a Value, never from this.
#ifndef WRITGATE_DOC_HPP
#define WRITGATE_DOC_HPP

#include <cstddef>
#include <string>
#include <string_view>
#include <writgate/value.hpp>

namespace writgate {

// A place in a document, which it keeps alive. Reading one that is absent gives "". A string_view
// lasts until the document changes, or the last Node of it ends.
class Node {
 public:
  explicit Node(const detail::Cursor& at) : at_(at) {}
  Node(const Value& value) : at_(value.at_) {}

  Node operator[](std::string_view name) const { return Node(at_.child(name)); }
  Node operator[](std::size_t index) const { return (*this)[std::to_string(index)]; }

  [[nodiscard]] bool exists() const { return at_.exists(); }
  [[nodiscard]] bool is_true() const { return json() == "true"; }
  [[nodiscard]] std::string_view json() const { return at_.lend(writgate_doc_json).value_or(""); }
  [[nodiscard]] std::string_view text() const { return at_.lend(writgate_doc_text).value_or(""); }
  [[nodiscard]] std::string_view inert() const { return at_.lend(writgate_doc_inert).value_or(""); }
  [[nodiscard]] std::size_t size() const { return at_.count(); }
  // Of an object's member.
  [[nodiscard]] std::string_view name(std::size_t index) const {
    return at_.lend(writgate_doc_name, index).value_or("");
  }

  // Over an array's items.
  [[nodiscard]] detail::Items<Node> begin() const { return {at_, 0}; }
  [[nodiscard]] detail::Items<Node> end() const { return {at_, size()}; }

 private:
  friend class Doc;
  detail::Cursor at_;
};

// A whole document, which can be changed. It is for one thread at a time.
class Doc : public Node {
 public:
  Doc() : Doc(parse("")) {}
  Doc(const Answer& answer) : Node(answer), ok_(answer.ok()) {}
  Doc(Doc&&) = default;
  Doc& operator=(Doc&&) = default;

  static Doc parse(std::string_view json) {
    return from(writgate_doc_parse, json.data(), json.size());
  }
  // As Answer::from.
  template <typename Function, typename... Args>
  static Doc from(Function function, Args... args) {
    Doc doc = Answer::from(function, args...);
    doc.is_shared_ = false;
    return doc;
  }

  // Whether the call that gave it said yes.
  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] const writgate_doc* get() const { return at_.doc(); }

  // `path` is a JSON Pointer.
  [[nodiscard]] Node at(std::string_view path) const { return Node(at_.below(path)); }
  Doc& set(const std::string& path, std::string_view text) {
    return change(writgate_doc_set_text, path, text);
  }
  Doc& set_json(const std::string& path, std::string_view json) {
    return change(writgate_doc_set_json, path, json);
  }

 private:
  template <typename Setter>
  Doc& change(Setter setter, const std::string& path, std::string_view text) {
    const detail::Cursor before = at_;  // `text` may be a view of it
    if (is_shared_) at_ = parse(json()).at_;
    is_shared_ = false;
    detail::invoke(setter, const_cast<writgate_doc*>(get()), path.c_str(), text.data(),
                   text.size());
    return *this;
  }

  bool ok_;
  bool is_shared_ = true;  // with a Value, which must never see a change
};

}  // namespace writgate

#endif  // WRITGATE_DOC_HPP
