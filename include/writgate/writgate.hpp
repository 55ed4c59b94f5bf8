// Ownership and exceptions over writgate.h, which documents every call. Needs C++17.
#ifndef WRITGATE_WRITGATE_HPP
#define WRITGATE_WRITGATE_HPP

#include <writgate/writgate.h>

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace writgate {

// A malfunction or a wrong call. It permits nothing.
class Error : public std::runtime_error {
 public:
  Error(writgate_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  [[nodiscard]] writgate_status status() const { return status_; }

 private:
  writgate_status status_;
};

namespace detail {

template <typename T, void (*kFree)(T*)>
struct Freer {
  void operator()(T* handle) const { kFree(handle); }
};
template <typename T, void (*kFree)(T*)>
using Owned = std::unique_ptr<T, Freer<T, kFree>>;

// Calls a C function with an error as its last argument. True for WRITGATE_OK.
template <typename Function, typename... Args>
bool invoke(Function function, Args... args) {
  writgate_error* error = nullptr;
  const writgate_status status = function(args..., &error);
  const Owned<writgate_error, writgate_error_free> owned(error);
  if (status != WRITGATE_OK && status != WRITGATE_NO) {
    throw Error(status, writgate_error_message(error));
  }
  return status == WRITGATE_OK;
}

}  // namespace detail

// A place in a document, which it borrows. Reading one that is absent gives "".
class Node {
 public:
  explicit Node(const writgate_doc* doc, std::string path = "")
      : doc_(doc), path_(std::move(path)) {}

  Node operator[](std::string_view name) const {
    std::string path = path_ + '/';
    for (const char c : name) path += c == '~' ? "~0" : c == '/' ? "~1" : std::string(1, c);
    return Node(doc_, std::move(path));
  }
  Node operator[](std::size_t index) const { return (*this)[std::to_string(index)]; }

  [[nodiscard]] bool exists() const {
    return writgate_doc_text(doc_, path_.c_str(), nullptr) != nullptr;
  }
  [[nodiscard]] bool is_true() const { return json() == "true"; }
  [[nodiscard]] std::string_view json() const { return get(writgate_doc_json); }
  [[nodiscard]] std::string_view text() const { return get(writgate_doc_text); }
  [[nodiscard]] std::string_view inert() const { return get(writgate_doc_inert); }
  [[nodiscard]] std::size_t size() const { return writgate_doc_count(doc_, path_.c_str()); }
  // Of an object's member.
  [[nodiscard]] std::string_view name(std::size_t index) const {
    return get(writgate_doc_name, index);
  }

  // Over an array's items.
  struct Iterator {
    const Node* array;
    std::size_t index;
    Node operator*() const { return (*array)[index]; }
    void operator++() { ++index; }
    bool operator!=(const Iterator& other) const { return index != other.index; }
  };
  [[nodiscard]] Iterator begin() const { return {this, 0}; }
  [[nodiscard]] Iterator end() const { return {this, size()}; }

 private:
  template <typename Getter, typename... Args>
  std::string_view get(Getter getter, Args... args) const {
    std::size_t size = 0;
    const char* text = getter(doc_, path_.c_str(), args..., &size);
    return text != nullptr ? std::string_view(text, size) : "";
  }

  const writgate_doc* doc_;
  std::string path_;
};

// An answer from the library, or input that is being built for it.
class Doc : public Node {
 public:
  Doc() : Doc(parse("")) {}
  Doc(writgate_doc* handle, bool ok) : Node(handle), handle_(handle), ok_(ok) {}
  static Doc parse(std::string_view json) {
    return from(writgate_doc_parse, json.data(), json.size());
  }
  // Calls a C function whose last two parameters are a document and an error.
  template <typename Function, typename... Args>
  static Doc from(Function function, Args... args) {
    writgate_doc* doc = nullptr;
    const bool ok = detail::invoke(function, args..., &doc);
    return {doc, ok};
  }

  // Whether the call that gave it said yes.
  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] const writgate_doc* get() const { return handle_.get(); }

  // `path` is a JSON Pointer.
  Doc& set(const std::string& path, std::string_view text) {
    detail::invoke(writgate_doc_set_text, handle_.get(), path.c_str(), text.data(), text.size());
    return *this;
  }
  Doc& set_json(const std::string& path, std::string_view json) {
    detail::invoke(writgate_doc_set_json, handle_.get(), path.c_str(), json.data(), json.size());
    return *this;
  }

 private:
  detail::Owned<writgate_doc, writgate_doc_free> handle_;
  bool ok_;
};

class Outcome : public Doc {
 public:
  explicit Outcome(Doc doc) : Doc(std::move(doc)) {}
  [[nodiscard]] std::string_view kind() const { return (*this)["outcome"].text(); }
  [[nodiscard]] std::string_view request() const { return (*this)["request"].text(); }
  [[nodiscard]] int http_status() const { return writgate_outcome_http_status(get()); }
};

class Decision : public Outcome {
 public:
  using Outcome::Outcome;
  // Do the write if and only if this is true.
  [[nodiscard]] bool execute() const { return ok(); }
};

class Key {
 public:
  static Key open(std::string_view location) {
    writgate_key* key = nullptr;
    detail::invoke(writgate_key_open, location.data(), location.size(), &key);
    return Key(key);
  }
  static Key generate(std::string_view location, std::string_view options = "") {
    writgate_key* key = nullptr;
    detail::invoke(writgate_key_generate, location.data(), location.size(), options.data(),
                   options.size(), &key);
    return Key(key);
  }

  [[nodiscard]] Doc public_jwk() const { return Doc::from(writgate_key_public, get()); }
  // Returns the envelope.
  [[nodiscard]] std::string sign_request(std::string_view claims) const {
    return std::string(
        Doc::from(writgate_key_sign_request, get(), claims.data(), claims.size())["envelope"]
            .text());
  }
  [[nodiscard]] Doc sign_vote(std::string_view options) const {
    return Doc::from(writgate_key_sign_vote, get(), options.data(), options.size());
  }
  [[nodiscard]] const writgate_key* get() const { return handle_.get(); }

 private:
  explicit Key(writgate_key* handle) : handle_(handle) {}
  detail::Owned<writgate_key, writgate_key_close> handle_;
};

// A verified request, to load facts for.
class Request : public Node {
 public:
  explicit Request(writgate_request* handle)
      : Node(writgate_request_doc(handle)), handle_(handle) {}
  [[nodiscard]] const writgate_request* get() const { return handle_.get(); }

 private:
  detail::Owned<writgate_request, writgate_request_free> handle_;
};

// Exactly one of the two is there.
struct Verification {
  std::optional<Request> request;
  std::optional<Outcome> outcome;
};

class Gate {
 public:
  static Gate open(std::string_view folder) {
    writgate_gate* gate = nullptr;
    detail::invoke(writgate_gate_open, folder.data(), folder.size(), &gate);
    return Gate(gate);
  }
  static Gate create(std::string_view folder, std::string_view options) {
    writgate_gate* gate = nullptr;
    detail::invoke(writgate_gate_create, folder.data(), folder.size(), options.data(),
                   options.size(), &gate);
    return Gate(gate);
  }

  [[nodiscard]] Verification verify(std::string_view envelope, std::string_view user) {
    return examine(writgate_gate_verify, envelope.data(), envelope.size(), user.data(),
                   user.size());
  }
  [[nodiscard]] Verification resume(std::string_view request, std::string_view user,
                                    const Key* executor = nullptr) {
    return examine(writgate_gate_resume, request.data(), request.size(), user.data(), user.size(),
                   handle_of(executor));
  }
  [[nodiscard]] Decision decide(const Request& request, std::string_view facts) {
    return Decision(
        Doc::from(writgate_gate_decide, get(), request.get(), facts.data(), facts.size()));
  }
  Outcome refuse(const Request& request, std::string_view message) {
    return Outcome(
        Doc::from(writgate_gate_refuse, get(), request.get(), message.data(), message.size()));
  }
  // `state` is WRITGATE_DONE or WRITGATE_FAILED.
  Outcome complete(std::string_view request, int32_t state, std::string_view result,
                   const Key* executor = nullptr) {
    return Outcome(Doc::from(writgate_gate_complete, get(), request.data(), request.size(), state,
                             result.data(), result.size(), handle_of(executor)));
  }
  Doc activate_policy(std::string_view text, std::string_view options = "") {
    return Doc::from(writgate_gate_policy_activate, get(), text.data(), text.size(), options.data(),
                     options.size());
  }

  [[nodiscard]] Doc metrics() { return call(writgate_gate_metrics); }
  // The same as Prometheus text. `labels` is a JSON object, for every series.
  [[nodiscard]] std::string prometheus(std::string_view labels = "{}") {
    Doc options;
    options.set("/format", "prometheus").set_json("/labels", labels);
    return std::string(call(writgate_gate_metrics, options)["text"].text());
  }

  // Any call that takes options and gives a document, such as call(writgate_gate_key_list).
  using Call = writgate_status (*)(writgate_gate*, const char*, size_t, writgate_doc**,
                                   writgate_error**);
  Doc call(Call function, std::string_view options = "") {
    return Doc::from(function, get(), options.data(), options.size());
  }
  Doc call(Call function, const Doc& options) { return call(function, options.json()); }

  writgate_gate* get() { return handle_.get(); }

 private:
  explicit Gate(writgate_gate* handle) : handle_(handle) {}
  static const writgate_key* handle_of(const Key* key) {
    return key != nullptr ? key->get() : nullptr;
  }

  template <typename Function, typename... Args>
  Verification examine(Function function, Args... args) {
    writgate_request* request = nullptr;
    writgate_doc* outcome = nullptr;
    if (detail::invoke(function, get(), args..., &request, &outcome)) return {Request(request), {}};
    return {{}, Outcome(Doc(outcome, false))};
  }

  detail::Owned<writgate_gate, writgate_gate_close> handle_;
};

// The result has an "output" only when it is ok().
[[nodiscard]] inline Doc run_in_sandbox(std::string_view options, std::string_view input = "",
                                        Gate* gate = nullptr) {
  return Doc::from(writgate_sandbox_run, gate != nullptr ? gate->get() : nullptr, options.data(),
                   options.size(), input.data(), input.size());
}

}  // namespace writgate

#endif  // WRITGATE_WRITGATE_HPP
