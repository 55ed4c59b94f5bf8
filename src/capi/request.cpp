#include "base/text.hpp"
#include "capi/boundary.hpp"
#include "gate/gate.hpp"
#include "requests/complete.hpp"
#include "requests/decide.hpp"
#include "requests/decision.hpp"

using namespace wg;
using namespace wg::capi;

struct writgate_request {
  requests::Verified verified;
  writgate_doc doc;
};

namespace {

constexpr std::size_t kMaxRefusalMessage = 4096;

using MeteredCall = metrics::Metrics::Call;

template <typename Work>
writgate_status metered(writgate_gate* gate, MeteredCall call, writgate_error** error, Work work) {
  const ForkGuard guard;
  const auto start = std::chrono::steady_clock::now();
  const writgate_status status = caught(error, work);
  if (gate != nullptr) {
    gate->gate->metrics().count_call(call, status, std::chrono::steady_clock::now() - start);
  }
  return status;
}

void give_outcome(writgate_gate* gate, writgate_doc*& slot, std::string_view capability,
                  requests::Outcome&& outcome) {
  gate_in(gate).metrics().count_outcome(capability, outcome);
  give(slot, to_json(std::move(outcome)));
}

// Clears both outputs before it checks either.
template <typename Examine>
writgate_status give_verification(writgate_gate* gate, MeteredCall call, writgate_request** request,
                                  writgate_doc** outcome, writgate_error** error, Examine examine) {
  return metered(gate, call, error, [&] {
    if (outcome != nullptr) *outcome = nullptr;
    auto& request_slot = output(request);
    auto& outcome_slot = output(outcome);
    requests::Verification verification = examine();
    if (auto* verified = std::get_if<requests::Verified>(&verification)) {
      json::Value shown = verified->to_json();
      request_slot = new writgate_request{std::move(*verified), {std::move(shown)}};
      return WRITGATE_OK;
    }
    auto& stopped = std::get<requests::Outcome>(verification);
    const std::string capability = std::move(stopped.capability);
    give_outcome(gate, outcome_slot, capability, std::move(stopped));
    return WRITGATE_NO;
  });
}

// What the host says of a call.
struct HostsWord {
  HostsWord(const char* text, size_t size) {
    json::Value given = json_in(text, size, "the user", nullptr);
    if (const json::Value* trace = given.find("traceparent")) {
      if (!trace->is_null() && !trace->is_string()) {
        fail(Fault::invalid, R"(the user's "traceparent" must be a string)");
      }
      if (trace->is_string()) traceparent = trace->string();
      given.object().erase("traceparent");
      if (given.object().empty()) return;
    }
    user = records::parse_user(given);
  }

  std::optional<policy::User> user;
  std::string traceparent;
};

const crypto::Signer* signer_in(const writgate_key* key) {
  return key != nullptr ? key->signer.get() : nullptr;
}

writgate_status decide_with(requests::Marker marker, writgate_gate* gate,
                            const writgate_request* request, const char* facts, size_t facts_size,
                            writgate_doc** outcome, writgate_error** error) {
  return metered(gate, MeteredCall::decide, error, [&] {
    auto& slot = output(outcome);
    const requests::Verified& verified = required(request, "the request").verified;
    std::vector<json::Repair> repairs;
    json::Value given = facts_in(facts, facts_size, repairs);
    requests::Outcome decided = gate_in(gate).decide(verified, std::move(given), repairs, marker);
    const bool execute = decided.kind == records::Kind::execute;
    give_outcome(gate, slot, request->verified.capability().name, std::move(decided));
    return execute ? WRITGATE_OK : WRITGATE_NO;
  });
}

}  // namespace

writgate_status writgate_gate_verify(writgate_gate* gate, const char* envelope,
                                     size_t envelope_size, const char* user, size_t user_size,
                                     writgate_request** request, writgate_doc** outcome,
                                     writgate_error** error) {
  return give_verification(gate, MeteredCall::verify, request, outcome, error, [&] {
    HostsWord word(user, user_size);
    // The newline that a file or a pipe leaves around an envelope is no part of it.
    return requests::verify(gate_in(gate).ledger(),
                            trim_saved_text(bytes_in(envelope, envelope_size, "the envelope")),
                            std::move(word.user), word.traceparent);
  });
}

writgate_status writgate_gate_resume(writgate_gate* gate, const char* name, size_t name_size,
                                     const char* user, size_t user_size,
                                     const writgate_key* executor, writgate_request** request,
                                     writgate_doc** outcome, writgate_error** error) {
  return give_verification(gate, MeteredCall::resume, request, outcome, error, [&] {
    HostsWord word(user, user_size);
    return requests::resume(gate_in(gate).ledger(), bytes_in(name, name_size, "the request's name"),
                            std::move(word.user), signer_in(executor), word.traceparent);
  });
}

const writgate_doc* writgate_request_doc(const writgate_request* request) {
  return request != nullptr ? &request->doc : nullptr;
}

void writgate_request_free(writgate_request* request) { delete request; }

writgate_status writgate_gate_decide(writgate_gate* gate, const writgate_request* request,
                                     const char* facts, size_t facts_size, writgate_doc** outcome,
                                     writgate_error** error) {
  return decide_with(requests::Marker::none, gate, request, facts, facts_size, outcome, error);
}

writgate_status writgate_gate_decide_marked(writgate_gate* gate, const writgate_request* request,
                                            const char* facts, size_t facts_size,
                                            writgate_doc** outcome, writgate_error** error) {
  return decide_with(requests::Marker::written, gate, request, facts, facts_size, outcome, error);
}

writgate_status writgate_gate_refuse(writgate_gate* gate, const writgate_request* request,
                                     const char* message, size_t message_size,
                                     writgate_doc** outcome, writgate_error** error) {
  return metered(gate, MeteredCall::refuse, error, [&] {
    auto& slot = output(outcome);
    if (message_size > kMaxRefusalMessage) {
      fail(Fault::invalid, "the message is over the limit of {} bytes", kMaxRefusalMessage);
    }
    const requests::Verified& verified = required(request, "the request").verified;
    give_outcome(gate, slot, verified.capability().name,
                 requests::refuse(gate_in(gate).ledger(), verified,
                                  text_in(message, message_size, "the message")));
    return WRITGATE_NO;
  });
}

writgate_status writgate_gate_complete(writgate_gate* gate, const char* name, size_t name_size,
                                       int32_t state, const char* result, size_t result_size,
                                       const writgate_key* executor, writgate_doc** outcome,
                                       writgate_error** error) {
  return metered(gate, MeteredCall::complete, error, [&] {
    auto& slot = output(outcome);
    if (state != WRITGATE_DONE && state != WRITGATE_FAILED) {
      fail(Fault::invalid, "the state must be WRITGATE_DONE or WRITGATE_FAILED");
    }
    requests::Outcome completed = gate_in(gate).complete(
        {bytes_in(name, name_size, "the request's name"),
         state == WRITGATE_FAILED ? requests::Ending::failed : requests::Ending::done,
         result_in(result, result_size), signer_in(executor)});
    gate_in(gate).metrics().count_completion(completed);
    return give(slot, to_json(std::move(completed)));
  });
}

WG_DEFINE_GATE_CALL(writgate_gate_to_fence, "request") {
  return requests::attempt_to_fence(gate.ledger(), options.string("request"));
}

writgate_status writgate_gate_settle(writgate_gate* gate, const char* options, size_t options_size,
                                     const writgate_key* executor, writgate_doc** outcome,
                                     writgate_error** error) {
  return metered(gate, MeteredCall::complete, error, [&] {
    auto& slot = output(outcome);
    const json::Value parsed = json_in(options, options_size, "the options");
    const json::Fields fields(parsed, "the options",
                              {"request", "marker", "attempt", "result", "removed", "failure"});
    requests::MarkerReport report{.request = fields.string("request"),
                                  .fenced = fields.integer("marker"),
                                  .attempt = fields.integer("attempt"),
                                  .removed = fields.integer_or("removed", 0),
                                  .executor = signer_in(executor)};
    if (const json::Value* text = fields.find("result"); text != nullptr && !text->is_null()) {
      report.result = result_in(fields.string("result").data(), fields.string("result").size());
    }
    if (const json::Value* failure = fields.find("failure")) report.failure = *failure;
    requests::Outcome settled = gate_in(gate).settle_by_marker(report);
    if (settled.kind == records::Kind::execute) gate_in(gate).metrics().count_completion(settled);
    return give(slot, to_json(std::move(settled)));
  });
}

int32_t writgate_outcome_http_status(const writgate_doc* outcome) {
  int32_t status = 500;
  caught(nullptr, [&] {
    status = requests::http_status(required(outcome, "the outcome").value);
    return WRITGATE_OK;
  });
  return status;
}
