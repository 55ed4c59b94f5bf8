#include "capi/calls.hpp"

#include "base/text.hpp"

namespace wg::testing {
namespace {

Call::Word word_of(const void* pointer) { return reinterpret_cast<Call::Word>(pointer); }

}  // namespace

Invocation::Invocation(const Call& call, Shop& shop) : sample(call.sample(shop)), call_(call) {
  std::size_t texts = 0;
  const auto word_for = [&](Parameter parameter) -> Call::Word {
    switch (parameter) {
      case Parameter::gate:
        return word_of(shop.gate.get());
      case Parameter::key:
        return word_of(sample.key);
      case Parameter::request:
        return word_of(sample.request->get());
      case Parameter::doc:
        return word_of(doc_.get());
      case Parameter::text:
        return word_of(sample.inputs.at(texts++).value.c_str());
      case Parameter::size:
        return sample.inputs.at(texts - 1).value.size();
      case Parameter::state:
        return WRITGATE_DONE;
      case Parameter::unused:
        return 0;
      default:
        return 1;  // `run` gives it a place
    }
  };
  for (const Parameter parameter : call.parameters) words_.push_back(word_for(parameter));
}

Reply Invocation::with_word(std::size_t parameter, Call::Word word) const {
  std::vector<Call::Word> words = words_;
  words.at(parameter) = word;
  return run(std::move(words), {});
}

Reply Invocation::with_text(std::size_t parameter, std::string_view text) const {
  std::vector<Call::Word> words = words_;
  words.at(parameter) = word_of(text.data());
  words.at(parameter + 1) = text.size();
  return run(std::move(words), {});
}

void Invocation::each_input(const std::function<void(std::size_t, const Input&)>& visit) const {
  auto input = sample.inputs.begin();
  for (std::size_t i = 0; i < words_.size(); ++i) {
    if (call_.parameters[i] != Parameter::text) continue;
    if (call_.parameters[i + 1] == Parameter::size) visit(i, *input);
    ++input;
  }
}

Reply Invocation::run(std::vector<Call::Word> words, const Around& around) const {
  void* const unset = &words;
  std::vector<void*> places(words.size(), nullptr);
  int outputs = 0;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const Parameter parameter = call_.parameters[i];
    outputs += int{parameter == Parameter::output};
    if (words[i] == 0 || (parameter != Parameter::output && parameter != Parameter::error))
      continue;
    places[i] = unset;
    words[i] = word_of(&places[i]);
  }
  Reply reply{-1};
  const std::function<void()> bare = [&] { reply.status = call_(words); };
  around ? around(bare) : bare();

  const bool answered = reply.status == WRITGATE_OK || reply.status == WRITGATE_NO;
  int given = 0;
  for (std::size_t i = 0; i < words.size(); ++i) {
    REQUIRE(places[i] != unset);
    if (places[i] == nullptr || call_.parameters[i] != Parameter::output) continue;
    ++given;
    if (reply.status == WRITGATE_NO) {
      reply.text = writgate_doc_json(static_cast<writgate_doc*>(places[i]), "", nullptr);
    }
    call_.releases[i](places[i]);
  }
  CHECK(given == (answered ? std::min(outputs, 1) : 0));
  auto* error = static_cast<writgate_error*>(places.back());
  if (words.back() != 0) CHECK((error == nullptr) == answered);
  if (error != nullptr) {
    reply.text = writgate_error_message(error);
    CHECK(!reply.text.empty());
    CHECK(reply.text.size() < 8192);
    CHECK_MESSAGE(is_utf8(reply.text), inert(reply.text));
    writgate_error_free(error);
  }
  return reply;
}

}  // namespace wg::testing
