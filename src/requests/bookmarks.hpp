#pragma once

#include "requests/outcome.hpp"

// Some callers, such as MCP clients, have no id that a retry keeps. One that is told that its
// request is open asks again by making the same call, perhaps of another host and much later. A
// bookmark takes such a call to that request, until the caller has heard how it ended.
namespace wg::requests {

constexpr Duration kBookmarkLife = std::chrono::hours(7 * 24);

struct Bookmark {
  Tag request;
  bool doubted = false;  // its host knows that it is in doubt, although its lease may not be over
};

// `call` is any text that is the same whenever the same caller makes the same call.
void set_bookmark(Ledger& ledger, std::string_view call, const Bookmark& bookmark);
std::optional<Bookmark> find_bookmark(Ledger& ledger, std::string_view call);

// The caller is about to hear how the request ended. That answer may be lost or ignored, so unless
// the bookmarks end `at_once`, those of a write that ran or that a person stopped last for its
// repeat_window more.
void end_bookmarks(Ledger& ledger, const Tag& request, bool at_once);

}  // namespace wg::requests
