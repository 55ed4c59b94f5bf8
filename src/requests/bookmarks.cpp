#include "requests/bookmarks.hpp"

namespace wg::requests {
namespace {

// Prefixes of unlogged rows. The first kind holds a request's name, and counts only while that
// request has a row of the second kind.
constexpr std::string_view kBookmarksByCall = "~k";
constexpr std::string_view kBookmarkedRequests = "~o";

struct Bookmarked {
  Time until;
  bool doubted = false;
  std::string capability;
  static void fields(auto& s, auto&& f) { f(s.until, s.doubted, s.capability); }
};

std::string call_key(const Ledger& ledger, std::string_view call) {
  return std::string(kBookmarksByCall).append(ledger.secret().tag({"bookmark", call}).view());
}

std::string bookmarked_key(const Tag& request) {
  return std::string(kBookmarkedRequests).append(request.view());
}

// For how long the same call is still a retry, once its caller has heard the end.
Duration retry_time(const View& view, const Tag& request, const Bookmarked& mark) {
  const State state = require_request(view.rows, request).state;
  const auto policy = view.active_policy();
  const policy::Capability* capability = policy->find(mark.capability);
  if (capability == nullptr) return {};
  // With `overwrites`, the same call is a new write once another has come between.
  const bool repeats = state == State::done ? !capability->overwrites
                                            : state == State::declined || state == State::cancelled;
  return repeats ? capability->repeat_window : Duration();
}

}  // namespace

void set_bookmark(Ledger& ledger, std::string_view call, const Bookmark& bookmark) {
  ledger.write([&](Writer& writer) {
    const RequestRow row = require_request(writer.rows, bookmark.request);
    writer.draft.put(call_key(ledger, call), pack(bookmark.request));
    writer.draft.put(bookmarked_key(bookmark.request),
                     pack(Bookmarked{writer.now + kBookmarkLife, bookmark.doubted,
                                     row.open ? row.open->capability : ""}));
  });
}

std::optional<Bookmark> find_bookmark(Ledger& ledger, std::string_view call) {
  const std::vector keys{call_key(ledger, call)};
  const auto find = [&](const View& view) -> std::optional<Bookmark> {
    const auto request = find_row<Tag>(view.rows, keys[0]);
    const auto mark =
        request ? find_row<Bookmarked>(view.rows, bookmarked_key(*request)) : std::nullopt;
    if (!mark || view.now >= mark->until) return std::nullopt;
    return Bookmark{*request, mark->doubted};
  };
  // A glance at a shared store may miss what another host has written.
  return ledger.store().is_shared() ? ledger.read(find, keys) : ledger.glance(find, keys);
}

void end_bookmarks(Ledger& ledger, const Tag& request, bool at_once) {
  const std::string key = bookmarked_key(request);
  ledger.write(
      [&](Writer& writer) {
        auto mark = find_row<Bookmarked>(writer.rows, key);
        if (!mark) return;
        const Time until = writer.now + (at_once ? Duration() : retry_time(writer, request, *mark));
        if (until == writer.now) return writer.draft.remove(key);
        if (until >= mark->until) return;
        mark->until = until;
        writer.draft.put(key, pack(*mark));
      },
      {key});
}

}  // namespace wg::requests
