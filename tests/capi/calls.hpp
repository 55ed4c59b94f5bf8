#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "capi/shop.hpp"

// Makes any call that returns a status, from its C type and a sample of right arguments, so that a
// test can spoil one argument of every call in the same way.
namespace wg::testing {

struct Input {
  enum class Form {
    options,  // a JSON object of known members
    json,
    facts,   // JSON, of which only what the policy declares must be faultless
    result,  // any bytes, since a write that has finished must be recorded
    text,    // any UTF-8
    path,    // any bytes but NUL
    bytes,   // an envelope, a policy, a name: the call judges them itself
  };
  Form form;
  std::string value;
};

struct Sample {
  std::vector<Input> inputs;  // one for each `const char*`
  writgate_status status = WRITGATE_OK;
  const writgate_key* key = nullptr;
  std::shared_ptr<writgate::Request> request;
};

enum class Parameter { gate, key, request, doc, text, size, state, unused, output, error };

class Call {
 public:
  using Word = std::uintptr_t;
  enum class Sort {
    usual,
    of_a_request,  // on the way of every request
    slow,          // it starts processes or whole gates
  };

  template <typename... Args>
  Call(const char* label, writgate_status (*function)(Args...), Sample (*sampler)(Shop&), Sort kind)
      : name(label),
        sample(sampler),
        sort(kind),
        parameters{parameter_of<Args>()...},
        releases{release<Args>...},
        function_(reinterpret_cast<void (*)()>(function)),
        invoke_([](void (*erased)(), const Word* word) {
          return invoke(reinterpret_cast<writgate_status (*)(Args...)>(erased), word,
                        std::index_sequence_for<Args...>());
        }) {}
  writgate_status operator()(const std::vector<Word>& words) const {
    return invoke_(function_, words.data());
  }

  std::string name;         // the function's, and perhaps a space and which case this is
  Sample (*sample)(Shop&);  // makes whatever the call needs anew
  Sort sort;
  std::vector<Parameter> parameters;
  std::vector<void (*)(void*)> releases;  // of what each output is set to

 private:
  template <typename T>
  static Parameter parameter_of() {
    if (std::is_same_v<T, writgate_gate*>) return Parameter::gate;
    if (std::is_same_v<T, const writgate_key*>) return Parameter::key;
    if (std::is_same_v<T, const writgate_request*>) return Parameter::request;
    if (std::is_same_v<T, writgate_doc*>) return Parameter::doc;
    if (std::is_same_v<T, const char*>) return Parameter::text;
    if (std::is_same_v<T, size_t>) return Parameter::size;
    if (std::is_same_v<T, int32_t>) return Parameter::state;
    if (std::is_same_v<T, writgate_error**>) return Parameter::error;
    return std::is_pointer_v<std::remove_pointer_t<T>> ? Parameter::output : Parameter::unused;
  }
  template <typename T>
  static void release(void* handle) {
    if (std::is_same_v<T, writgate_doc**>) writgate_doc_free(static_cast<writgate_doc*>(handle));
    if (std::is_same_v<T, writgate_key**>) writgate_key_close(static_cast<writgate_key*>(handle));
    if (std::is_same_v<T, writgate_gate**>)
      writgate_gate_close(static_cast<writgate_gate*>(handle));
    if (std::is_same_v<T, writgate_request**>) {
      writgate_request_free(static_cast<writgate_request*>(handle));
    }
  }
  template <typename... Args, std::size_t... kIndex>
  static writgate_status invoke(writgate_status (*function)(Args...), const Word* word,
                                std::index_sequence<kIndex...> /*indexes*/) {
    return function((Args)word[kIndex]...);
  }

  void (*function_)();
  writgate_status (*invoke_)(void (*)(), const Word*);
};

const std::vector<Call>& every_call();

struct Reply {
  writgate_status status;
  std::string text;  // the error's message, or the document of a WRITGATE_NO
};

// One call with its sample. Each `run` checks that the outputs and the error were set as the status
// says, and frees them.
class Invocation {
 public:
  // Is given the bare call to make, and may do something just around it.
  using Around = std::function<void(const std::function<void()>&)>;

  Invocation(const Call& call, Shop& shop);

  Reply run(const Around& around = {}) const { return run(words_, around); }
  [[nodiscard]] Reply with_word(std::size_t parameter, Call::Word word) const;
  [[nodiscard]] Reply with_text(std::size_t parameter, std::string_view text) const;
  // Calls `visit` with the parameter of each text that has a size, and its sample.
  void each_input(const std::function<void(std::size_t, const Input&)>& visit) const;

  const Sample sample;

 private:
  Reply run(std::vector<Call::Word> words, const Around& around) const;

  const Call& call_;
  writgate::Doc doc_;
  std::vector<Call::Word> words_;
};

}  // namespace wg::testing
