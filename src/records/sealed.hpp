#pragma once

#include "base/decimal.hpp"
#include "records/record.hpp"

// The "sealed" member of a record: what it does to ids, holds and limits, in keyed digests. It is
// encrypted and never erased, so the state can be derived from a log whose evidence is gone.
namespace wg::records {

// One counter, for one value of its `per`.
struct CounterName {
  Tag scope;
  FixedBytes<8> kind;
  bool operator==(const CounterName&) const = default;
  static void fields(auto& s, auto&& f) { f(s.scope, s.kind); }
};

struct Charge {
  CounterName counter;
  Decimal amount;
  static void fields(auto& s, auto&& f) { f(s.counter, s.amount); }
};

// What a write acts on, as one policy names it.
struct Target {
  std::vector<Tag> resources;  // at least one, unless its list of items is empty
  Tag sameness;                // equal for writes that are duplicates of each other
  bool operator==(const Target&) const = default;
  static void fields(auto& s, auto&& f) { f(s.resources, s.sameness); }
};

// What a request is, and what it takes.
struct Binding {
  Tag intent;
  std::int64_t issued = 0;  // no envelope this old is decided again
  std::optional<Tag> tenant;
  std::vector<Target> targets;  // none for a read; more than one only after a Carry
  std::vector<Charge> charges;
  std::vector<Tag> caps;  // on pending requests, that it counts against
  static void fields(auto& s, auto&& f) {
    f(s.intent, s.issued, s.tenant, s.targets, s.charges, s.caps);
  }
};

// A request that has ended, as a later policy counts and names it.
struct EndedRequest {
  Tag name;
  State state{};
  Time charged;
  Time ended;
  std::vector<Target> targets;
  std::vector<Charge> charges;
  static void fields(auto& s, auto&& f) {
    f(s.name, s.state, s.charged, s.ended, s.targets, s.charges);
  }
};

struct Sealed {
  Binding binding;                  // of a Decision, Entered or Carry
  std::vector<EndedRequest> ended;  // of a Recount
  static void fields(auto& s, auto&& f) { f(s.binding, s.ended); }
};

std::string seal(const crypto::Secret& secret, std::uint64_t index, const Sealed& content);
// Throws Fault::store if it was altered.
Sealed open_sealed(const crypto::Secret& secret, const Record& record);

}  // namespace wg::records
