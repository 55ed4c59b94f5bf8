// The words for what has become of a request.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "parts.hpp"
#include "times.hpp"

namespace writgate::console {
namespace {

struct Wording {
  std::string_view name;
  std::string_view words;
  std::string_view tone;
};

// Only a write that is known to have happened is green.
constexpr auto kWordings = std::to_array<Wording>(
    {{"execute", "Allowed", "plain"},    {"done", "Done", "good"},
     {"approve", "Approved", "info"},    {"needs_approval", "Needs approval", "wait"},
     {"waiting", "Waiting", "wait"},     {"outdated", "To be checked again", "wait"},
     {"held", "Held", "wait"},           {"ready", "Approved, not yet run", "info"},
     {"queued", "Queued", "info"},       {"running", "Running", "info"},
     {"in_doubt", "In doubt", "bad"},    {"doubt", "In doubt", "bad"},
     {"denied", "Denied", "bad"},        {"rejected", "Rejected", "bad"},
     {"lapsed", "Lapsed", "bad"},        {"cancelled", "Cancelled", "bad"},
     {"failed", "Failed", "bad"},        {"decline", "Declined", "bad"},
     {"declined", "Declined", "bad"},    {"attempt", "Tried again", "plain"},
     {"carry", "Carried over", "plain"}, {"summary", "Refusals", "plain"},
     {"revocation", "Revoked", "bad"}});

Wording wording_of(std::string_view name) {
  const auto* found = std::ranges::find(kWordings, name, &Wording::name);
  return found != kWordings.end() ? *found : Wording{name, name, "plain"};
}

std::string_view kind_of_denial(const Node& reasons) {
  const std::string_view code = reasons[0]["code"].text();
  return code == "declined" || code == "lapsed" || code == "cancelled" ? code : "denied";
}

std::string hold_in_words(const Node& request) {
  const std::string_view by = request["held"]["by"].text();
  const std::string_view until = request["held"]["until"].text();
  if (by == "paused") return "Held by a pause, until an operator ends it.";
  if (by.starts_with("req_")) {
    return fmt::format("Held by {}, which is in doubt, until that is resolved.", by);
  }
  if (until.empty()) return fmt::format("Held by the limit {}, until it has room.", by);
  const std::string_view deadline = request["deadline"].text();
  return fmt::format("Held by the limit {} until {}.{}", by, spelled_time(until),
                     !deadline.empty() && deadline < until ? " It will lapse before then." : "");
}

}  // namespace

std::string plain_words(std::string_view name) {
  std::string words(wording_of(name).words);
  if (!words.empty()) words[0] = static_cast<char>(std::toupper(words[0]));
  return words;
}

std::string_view tone_of(std::string_view name) { return wording_of(name).tone; }

Html badge(std::string_view name) {
  return html(R"(<span class="badge {}">{}</span>)", tone_of(name), plain_words(name));
}

std::string_view progress_of(const Node& request) {
  const std::string_view state = request["state"].text();
  if (state == "denied") return kind_of_denial(request["reasons"]);
  if (request["held"].exists()) return "held";
  if (request["outdated"].is_true()) return "outdated";
  return state == "waiting" && request["ready"].is_true() ? "ready" : state;
}

std::string progress_detail(const Node& request) {
  const std::string_view progress = progress_of(request);
  if (progress == "held") return hold_in_words(request);
  if (progress == "lapsed") return "It waited too long, and never ran.";
  if (progress == "outdated") {
    return "The resource has changed since this was asked, so any approval of it has ended. It "
           "will "
           "be asked again with fresh facts.";
  }
  std::string messages;
  if (progress != "denied") return messages;
  for (const Node& reason : request["reasons"]) {
    messages += (messages.empty() ? "" : " ") + shown(reason["message"]);
  }
  return messages;
}

std::string_view event_of(const Node& record) {
  const std::string_view type = record["type"].text();
  if (record["outcome"].text() == "denied") return kind_of_denial(record["reasons"]);
  if (record["outcome"].exists()) return record["outcome"].text();
  if (record["decision"].exists()) return record["decision"].text();
  return type == "result" || type == "resolution" ? record["state"].text() : type;
}

Html changes_in_words(const Node& changed) {
  Html all;
  for (const Node& change : changed) {
    const std::string place = shown(change["what"].exists() ? change["what"] : change);
    const std::string name = place.substr(place.find('.') + 1);
    Html words = html("<code>{}</code> changed", name);
    if (place == "resource") words = "another write ran on its resource";
    if (place.starts_with("reasons.")) words = html("<code>{}</code> now applies too", name);
    if (place.starts_with("amounts."))
      words = html("what it adds to <code>{}</code> changed", name);
    if (change["was"].exists()) {
      words += html(" from <bdi>{}</bdi> to <bdi>{}</bdi>", change["was"], change["is"]);
    }
    all += html("{}{}", all.empty() ? "" : "; ", words);
  }
  return all;
}

}  // namespace writgate::console
