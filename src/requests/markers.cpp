#include "requests/markers.hpp"

namespace wg::requests {
namespace {

void take_back(Writer& writer, const Tag& name, const RequestRow& row) {
  const auto policy = writer.active_policy();
  const policy::Capability* capability = policy->find(row.open->capability);
  // No agent may be there to send it again, and its approvers should not be asked twice.
  State state = !row.executor.empty()     ? State::queued
                : row.open->asks_approval ? State::waiting
                                          : State::denied;
  if (capability == nullptr || ledger::is_revoked(writer.rows, *row.open)) state = State::denied;
  records::Fence fence;
  if (state != State::denied) fence.deadline = writer.now + capability->approvers.expires;
  writer.append_to(name, row, {.body = fence, .state = state});
}

}  // namespace

json::Value attempt_to_fence(Ledger& ledger, std::string_view request) {
  const Tag name = parse_request_name(request);
  return ledger.read([&](const View& view) -> json::Value {
    const RequestRow row = require_request(view.rows, name);
    if (row.state != State::running || !row.is_overdue(view.now) || !row.open->marked) {
      return json::Object();
    }
    return json::Object{{"capability", row.open->capability},
                        {"marker", attempt_number(*row.open->marked)},
                        {"request", request}};
  });
}

Outcome settle_by_marker(Ledger& ledger, Starts& starts, ledger::LazyKey& receipt_key,
                         const MarkerReport& report) {
  const Tag name = parse_request_name(report.request);
  const Time marked{Duration(report.fenced)};
  if (report.result) {
    return complete(ledger, starts, receipt_key,
                    {report.request, Ending::done, *report.result, report.executor, marked});
  }
  if (report.attempt < report.fenced) {
    fail(Fault::invalid, "the row is no fence for attempt {}; commit one first", report.fenced);
  }
  // Its marker may have been there once.
  if (report.fenced <= report.removed) return status(ledger, report.request);
  if (report.failure) {
    return complete(ledger, starts, receipt_key,
                    {report.request, Ending::failed, *report.failure, report.executor, marked});
  }
  ledger.write([&](Writer& writer) {
    const RequestRow row = require_request(writer.rows, name);
    if (row.state == State::running && row.open->marked == marked) take_back(writer, name, row);
  });
  return status(ledger, report.request);
}

}  // namespace wg::requests
