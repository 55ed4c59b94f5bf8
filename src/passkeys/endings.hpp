#pragma once

#include "passkeys/passkeys.hpp"

// An approver's word, with a passkey, that a write in doubt did or did not happen, or that a
// request which has not started is cancelled.
namespace wg::passkeys {

struct Ending {
  json::Value terms;       // a review's "ending_terms"
  records::State state{};  // done, failed or cancelled
  std::string note;

  // Whether the "decision" of these options, or of this statement, is an ending's.
  [[nodiscard]] static bool is_meant(const json::Value& value);
  // From {"terms", "decision": "done", "failed" or "cancel", "note"?}.
  static Ending from_options(const json::Value& options);
  static Ending from_statement(const json::Value& statement);
  // What is signed: the terms, "decision", "iat", and the note if there is one.
  [[nodiscard]] json::Value statement(Time now) const;
};

// The caller has checked `proof`, which is the passkey's signature. Throws Fault::refused if this
// person may not end the request or it has moved on, and then changes nothing.
void record_ending(Ledger& ledger, const Ending& ending, const Passkey& passkey,
                   const json::Value& proof);

}  // namespace wg::passkeys
