#include "base/pack.hpp"

#include "base/error.hpp"

namespace wg {
namespace {

[[noreturn]] void fail_damaged() {
  fail(Fault::store, "a row of the store is damaged; `writgate log verify` shows which");
}

}  // namespace

void Packer::put_number(std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) out_ += static_cast<char>(number | 0x80);
  out_ += static_cast<char>(number);
}

void Packer::put(std::string_view text) {
  put_number(text.size());
  out_ += text;
}

std::string_view Unpacker::take(std::uint64_t size) {
  if (size > rest_.size()) fail_damaged();
  const std::string_view bytes = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return bytes;
}

std::uint64_t Unpacker::take_number() {
  std::uint64_t number = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<unsigned char>(take(1)[0]);
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
  fail_damaged();
}

void Unpacker::get(Decimal& number) {
  const auto parsed = Decimal::parse(take(take_number()));
  if (!parsed) fail_damaged();
  number = *parsed;
}

void Unpacker::get(Sum& number) {
  const auto parsed = Sum::parse(take(take_number()));
  if (!parsed) fail_damaged();
  number = *parsed;
}

void Unpacker::finish() const {
  if (!rest_.empty()) fail_damaged();
}

std::string big_endian(std::uint64_t number) {
  std::string bytes(8, '\0');
  for (int i = 7; i >= 0; --i, number >>= 8) bytes[i] = static_cast<char>(number);
  return bytes;
}

}  // namespace wg
