#pragma once

#include "ledger/counters.hpp"

// The one place where state changes. A record does so in two steps, which change different rows:
//
// 1. `apply_event`, in the commit that makes it durable, changes all that decisions rest on.
// 2. `apply_place`, when it gets its index, changes all that points into the log.
//
// A local store takes both at once. In a shared store a record waits in the queue between them, so
// that hosts need not take turns at the head. An audit applies the whole log to an empty store,
// and must get the same rows.
namespace wg::ledger {

// Where a request stands in the lists of open requests and of deadlines.
struct Listing {
  State state{};
  std::optional<Time> deadline;  // of a pending request
  static void fields(auto& s, auto&& f) { f(s.state, s.deadline); }
};

// What the first step tells the second, which may not read the first step's rows.
struct Effects {
  std::optional<Listing> before;  // none for a request's first record
  std::optional<Listing> after;
  std::vector<Posting> postings;
  std::vector<Charge> charges;   // new, and filed after the postings
  bool charges_anew = false;     // the request counts from now, even if `charges` is empty
  std::uint64_t activation = 0;  // the number of this one
  static void fields(auto& s, auto&& f) {
    f(s.before, s.after, s.postings, s.charges, s.charges_anew, s.activation);
  }
};

// `evidence` is needed for a record that keeps it. `sealed` is null if the record has none. With no
// `secret`, as in the audit of an export, rows get no seal.
Effects apply_event(store::Draft& rows, const crypto::Secret* secret, const Event& event,
                    const json::Value* evidence, const records::Sealed* sealed);
// The part of it for a record that names a request, and for one request of a Recount.
Effects apply_to_request(store::Draft& rows, const Event& event, const Binding* binding);
void apply_recount(store::Draft& rows, const records::EndedRequest& request, Time now,
                   Effects& effects);

// `head` is the row as it is, and becomes the new one.
void apply_place(store::Draft& rows, Head& head, const Event& event, const Effects& effects,
                 std::string_view line);

// Both steps, for a record that was read back from a log.
void apply_record(store::Draft& rows, const crypto::Secret& secret, const Record& record,
                  std::string_view line, const records::Sealed* sealed);

}  // namespace wg::ledger
