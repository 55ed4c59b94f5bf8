#include "json/parse.hpp"

// Only the SAX reader: the DOM of RapidJSON 1.1.0 misreads numbers and recurses without bound.
// Its empty stack adds to a null pointer, only to compare the sum, which clang's UBSan reports.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#ifdef __clang__
#pragma clang attribute pop
#endif

#include <algorithm>
#include <iterator>
#include <new>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wg::json {
namespace {

// RapidJSON's own allocator returns null when memory runs out, and its callers do not check.
struct ThrowingAllocator {
  static constexpr bool kNeedFree = true;
  static void* Malloc(std::size_t size) { return Realloc(nullptr, 0, size); }
  static void* Realloc(void* block, std::size_t /*old_size*/, std::size_t size) {
    void* grown = std::realloc(block, std::max<std::size_t>(size, 1));
    if (grown == nullptr) throw std::bad_alloc();
    return grown;
  }
  static void Free(void* block) { std::free(block); }
};

// RapidJSON turns a lone \uDC00 into the three bytes that UTF-8 forbids for a surrogate.
std::string checked_text(std::string_view text) {
  for (auto at = text.find('\xed'); at != std::string_view::npos; at = text.find('\xed', at + 1)) {
    if (at + 1 < text.size() && static_cast<unsigned char>(text[at + 1]) >= 0xa0) {
      fail(Fault::invalid, "a string holds half of a surrogate pair");
    }
  }
  return std::string(text);
}

// Keeps the members of every open container on one stack, until the container closes.
class TreeBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TreeBuilder> {
 public:
  explicit TreeBuilder(const ParseOptions& options) : options_(options) { stack_.reserve(16); }
  Value take() { return std::move(stack_.back().value); }

  bool Null() { return add(nullptr); }
  bool Bool(bool value) { return add(value); }
  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    return add(checked_text({text, size}));
  }
  bool RawNumber(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    const auto number = Decimal::parse({text, size});
    if (!number) fail(Fault::invalid, "a number has more than 38 digits or is out of range");
    if (options_.portable_numbers && !number->is_portable()) {
      fail(Fault::invalid,
           "a number would change in canonical form, as it is neither a 64-bit integer nor held by "
           "a double; send it as a string");
    }
    return add(*number);
  }
  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    stack_.push_back({checked_text({text, size}), {}});
    named_ = true;
    return true;
  }
  bool StartObject() { return open(); }
  bool StartArray() { return open(); }
  bool EndObject(rapidjson::SizeType count) {
    return close(count, Object(std::vector<Member>(std::make_move_iterator(stack_.end() - count),
                                                   std::make_move_iterator(stack_.end()))));
  }
  bool EndArray(rapidjson::SizeType count) {
    Array items;
    items.reserve(count);
    for (auto item = stack_.end() - count; item != stack_.end(); ++item) {
      items.push_back(std::move(item->value));
    }
    return close(count, std::move(items));
  }

 private:
  bool add(Value value) {
    if (std::exchange(named_, false)) {
      stack_.back().value = std::move(value);
    } else {
      stack_.push_back({{}, std::move(value)});
    }
    return true;
  }
  bool open() {
    if (++depth_ > options_.max_depth) {
      fail(Fault::invalid, "it is nested more than {} levels deep", options_.max_depth);
    }
    return add(nullptr);
  }
  bool close(std::size_t count, Value container) {
    --depth_;
    stack_.resize(stack_.size() - count);
    stack_.back().value = std::move(container);
    return true;
  }

  const ParseOptions& options_;
  std::vector<Member> stack_;
  std::size_t depth_ = 0;
  bool named_ = false;
};

// Without StreamTraits of its own, the reader moves this very stream and not a copy of it.
struct PlacedStream : rapidjson::MemoryStream {
  using MemoryStream::MemoryStream;
};

using SaxReader = rapidjson::GenericReader<rapidjson::UTF8<>, rapidjson::UTF8<>, ThrowingAllocator>;
constexpr unsigned kSaxFlags =
    rapidjson::kParseValidateEncodingFlag | rapidjson::kParseNumbersAsStringsFlag;

[[noreturn]] void fail_at(std::string_view text, std::size_t offset, std::string_view what,
                          std::string_view cause) {
  const std::string_view before = text.substr(0, offset);
  if (cause.ends_with('.')) cause.remove_suffix(1);
  fail(Fault::invalid, "{} is not valid JSON: line {}, column {}: {}", what,
       std::count(before.begin(), before.end(), '\n') + 1,
       count_code_points(before.substr(before.rfind('\n') + 1)) + 1, cause);
}

}  // namespace
}  // namespace wg::json

// RapidJSON refuses some spellings of a number past a double's range, even as text, and among them
// the canonical one. So only the grammar (RFC 8259 section 6) is checked here.
template <>
template <>
void wg::json::SaxReader::ParseNumber<wg::json::kSaxFlags>(wg::json::PlacedStream& is,
                                                           wg::json::TreeBuilder& handler) {
  const char* first = is.src_;
  const auto digits = [&] {
    const char* before = is.src_;
    while (is.Peek() >= '0' && is.Peek() <= '9') is.Take();
    return is.src_ != before;
  };
  Consume(is, '-');
  if (!Consume(is, '0') && !digits()) {
    SetParseError(kParseErrorValueInvalid, is.Tell());
  } else if (Consume(is, '.') && !digits()) {
    SetParseError(kParseErrorNumberMissFraction, is.Tell());
  } else {
    if (Consume(is, 'e') || Consume(is, 'E')) {
      if (!Consume(is, '+')) Consume(is, '-');
      if (!digits()) return SetParseError(kParseErrorNumberMissExponent, is.Tell());
    }
    handler.RawNumber(first, static_cast<SizeType>(is.src_ - first), true);
  }
}

namespace wg::json {

Value parse(std::string_view text, std::string_view what, const ParseOptions& options) {
  PlacedStream stream(text.data(), text.size());
  TreeBuilder builder(options);
  ThrowingAllocator allocator;
  SaxReader reader(&allocator);
  try {
    reader.Parse<kSaxFlags>(stream, builder);
  } catch (const Error& error) {
    fail_at(text, stream.Tell(), what, error.what());
  }
  if (reader.HasParseError()) {
    fail_at(text, reader.GetErrorOffset(), what,
            rapidjson::GetParseError_En(reader.GetParseErrorCode()));
  }
  // The reader takes a NUL byte for the end of its input.
  if (stream.Tell() != text.size()) fail_at(text, stream.Tell(), what, "bytes follow the value");
  return builder.take();
}

}  // namespace wg::json
