#include "requests/duplicates.hpp"

#include <algorithm>

#include "records/logged_request.hpp"
#include "requests/progress.hpp"

namespace wg::requests {
namespace {

std::string_view open_state(const View& view, const Tag& name, const RequestRow& row) {
  if (row.is_overdue(view.now)) return "in_doubt";
  if (row.state == State::waiting && Progress(view, name, row).is_approved()) return "approved";
  return name_of(row.state);
}

bool is_latest_write(const View& view, const Tag& name, const ledger::Target& target) {
  return std::all_of(target.resources.begin(), target.resources.end(), [&](const Tag& resource) {
    const auto row = get_row<ledger::ResourceRow>(view.rows, row_key::resource(resource));
    return row.holders.empty() && row.latest && row.latest->request == name;
  });
}

}  // namespace

SameWrite find_same_write(const View& view, const Tag& self, const ledger::Target& target,
                          const policy::Capability& capability) {
  const auto same = get_row<ledger::SameWrites>(view.rows, row_key::same_writes(target));
  // After an activation two pending writes may have become the same, and the first of them goes on.
  for (auto other = same.open.begin(); other != same.open.end(); ++other) {
    if (*other == self) continue;
    const RequestRow row = require_request(view.rows, *other);
    if (!row.is_open()) continue;  // the rows of a shared store were read at two moments
    const bool is_later = std::find(same.open.begin(), other, self) != other;
    // One that waits under a capability's old name will never run.
    if (row.is_pending() &&
        (is_later || row.is_overdue(view.now) || row.open->capability != capability.name)) {
      continue;
    }
    return {Earlier{request_name(*other), std::string(open_state(view, *other, row))}};
  }
  if (same.done && view.now < same.done->time + capability.repeat_window &&
      (!capability.overwrites || is_latest_write(view, same.done->request, target))) {
    return {Earlier{request_name(same.done->request), "done"}};
  }
  return {.declined = same.declined ? request_name(same.declined->request) : ""};
}

bool has_same_sender(const View& view, const Earlier& earlier, const envelope::Request& envelope) {
  const Tag name = parse_request_name(earlier.request);
  const auto row = find_row<RequestRow>(view.rows, row_key::request(name));
  if (!row) return false;
  const auto decision = view.unarchived_record(view.records_of(name, *row).decided);
  const auto first = decision ? records::LoggedRequest::of(*decision) : std::nullopt;
  return first && first->agent == envelope.agent &&
         (first->user ? std::optional(first->user->id) : std::nullopt) == envelope.user;
}

Reason duplicate_reason(const Earlier& earlier) {
  const std::string& state = earlier.state;
  const std::string_view news =
      state == "done"       ? "has run"
      : state == "running"  ? "is running now"
      : state == "in_doubt" ? "may have run; a person or a worker will find out"
      : state == "waiting"  ? "waits for approval, and will run if it is approved"
      : state == "approved" ? "is approved, and will run"
                            : "is queued, and will run";
  return {"duplicate", "",
          fmt::format("This repeats the request {}, which {}. Do not send it again.",
                      earlier.request, news)};
}

}  // namespace wg::requests
