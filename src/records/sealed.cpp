#include "records/sealed.hpp"

#include "base/pack.hpp"

namespace wg::records {
namespace {

// The version of the bytes is in their context, so that neither can be read as the other.
std::string sealed_context(std::uint64_t index) { return "sealed 2" + big_endian(index); }
std::string first_sealed_context(std::uint64_t index) { return "binding" + big_endian(index); }

// The sealed part of a decision in log format 1.
struct FirstBinding {
  Tag intent;
  std::int64_t issued = 0;
  std::vector<Tag> target;  // a write's resource, and then its sameness
  std::vector<Tag> terms;
  std::vector<Charge> charges;
  static void fields(auto& s, auto&& f) { f(s.intent, s.issued, s.target, s.terms, s.charges); }
};

}  // namespace

std::string seal(const crypto::Secret& secret, std::uint64_t index, const Sealed& content) {
  return to_base64url(secret.seal(pack(content), sealed_context(index)));
}

Sealed open_sealed(const crypto::Secret& secret, const Record& record) {
  const Decision* decision = record.as<Decision>();
  const bool first = decision != nullptr && !decision->evaluator;
  const auto bytes = secret.open(from_base64url(record.sealed).value_or(""),
                                 (first ? first_sealed_context : sealed_context)(record.index));
  if (!bytes) fail(Fault::store, "the sealed part of record {} was altered", record.index);
  if (!first) return unpack<Sealed>(*bytes);

  auto old = unpack<FirstBinding>(*bytes);
  Binding binding{.intent = old.intent, .issued = old.issued, .charges = std::move(old.charges)};
  if (!old.target.empty()) binding.targets = {{{old.target.at(0)}, old.target.at(1)}};
  return {std::move(binding)};
}

}  // namespace wg::records
