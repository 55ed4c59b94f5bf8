#include "audit/backtest.hpp"
#include "audit/backup.hpp"
#include "audit/erase.hpp"
#include "audit/explain.hpp"
#include "audit/export.hpp"
#include "audit/proofs.hpp"
#include "audit/report.hpp"
#include "audit/restore.hpp"
#include "audit/search.hpp"
#include "audit/verify.hpp"
#include "capi/boundary.hpp"
#include "gate/gate.hpp"

using namespace wg;
using namespace wg::capi;

namespace {

std::optional<std::string> optional_text(const json::Fields& options, std::string_view name) {
  return options.find(name) != nullptr ? std::optional(options.string(name)) : std::nullopt;
}

std::string path_member(const json::Fields& options, std::string_view name) {
  const std::string& path = options.string(name);
  return path_in(path.data(), path.size(), name);
}

std::optional<std::uint64_t> index_in(const json::Fields& options, std::string_view name) {
  if (options.find(name) == nullptr) return std::nullopt;
  const std::int64_t index = options.integer(name);
  if (index < 0 || index >= (std::int64_t{1} << 62)) options.refuse(name, "is no record's index");
  return index;
}

std::vector<std::uint64_t> indexes_in(const json::Fields& options, std::string_view name) {
  const json::Value& list = *options.find(name);
  if (!list.is_array()) options.refuse(name, "must be a list of records' indexes");
  std::vector<std::uint64_t> indexes;
  for (const json::Value& item : list.array()) {
    const json::Value one = json::Object{{std::string(name), item}};
    indexes.push_back(
        index_in(json::Fields(one, "the options", {name}), name).value_or(UINT64_MAX));
  }
  return indexes;
}

std::vector<std::string> paths_in(const json::Fields& options, std::string_view name) {
  std::vector<std::string> paths = options.strings(name);
  for (std::string& path : paths) path = path_in(path.data(), path.size(), name);
  return paths;
}

std::size_t page_limit_in(const json::Fields& options) {
  const std::int64_t limit = options.integer_or("limit", 100);
  if (limit < 1 || limit > 10000) options.refuse("limit", "must be from 1 to 10000");
  return limit;
}

std::optional<Time> moment_in(gate::Gate& gate, const json::Fields& options, const char* name) {
  const auto text = optional_text(options, name);
  if (!text) return std::nullopt;
  return audit::parse_moment(*text, gate.ledger().clock().now(), fmt::format("\"{}\"", name));
}

audit::Period period_in(gate::Gate& gate, const json::Fields& options) {
  return {moment_in(gate, options, "since"), moment_in(gate, options, "until")};
}

std::optional<records::HeldOwners> held_owners_in(const json::Fields& options) {
  const auto text = optional_text(options, "owners");
  return text ? std::optional(records::HeldOwners::parse(*text, "the owners' file")) : std::nullopt;
}

// For a call that may take minutes. It holds a ForkGuard for each page, and none in between.
template <typename Work>
writgate_status long_call(const char* options, size_t options_size, writgate_doc** answer,
                          writgate_error** error, std::initializer_list<std::string_view> known,
                          const Work& work) {
  return caught(error, [&] {
    auto& slot = output(answer);
    const json::Value parsed = json_in(options, options_size, "the options");
    return give(slot, work(json::Fields(parsed, "the options", known)));
  });
}

}  // namespace

WG_DEFINE_GATE_CALL(writgate_gate_log_state, ) { return audit::log_state(gate.ledger()); }

writgate_status writgate_gate_log_verify(writgate_gate* gate, const char* options,
                                         size_t options_size, writgate_progress progress,
                                         void* context, writgate_doc** report,
                                         writgate_error** error) {
  const auto work = [&](const json::Fields& fields) {
    const auto key = optional_text(fields, "log_key");
    return audit::verify_gate(gate_in(gate).ledger(),
                              key ? std::optional(log::VerifierKey::parse(*key)) : std::nullopt,
                              fields.strings("checkpoints"), progress_in(progress, context),
                              paths_in(fields, "archive"), held_owners_in(fields));
  };
  return long_call(options, options_size, report, error,
                   {"checkpoints", "log_key", "archive", "owners"}, work);
}

writgate_status writgate_export_verify(const char* options, size_t options_size,
                                       writgate_progress progress, void* context,
                                       writgate_doc** report, writgate_error** error) {
  const auto work = [&](const json::Fields& fields) {
    return audit::verify_export(
        path_member(fields, "file"), log::VerifierKey::parse(fields.string("log_key")),
        fields.strings("checkpoints"), progress_in(progress, context), held_owners_in(fields));
  };
  return long_call(options, options_size, report, error,
                   {"file", "log_key", "checkpoints", "owners"}, work);
}

WG_DEFINE_GATE_CALL(writgate_gate_log_export, "from", "evidence", "archive") {
  return audit::export_page(gate.ledger(), index_in(options, "from").value_or(0),
                            options.flag("evidence"), paths_in(options, "archive"));
}

WG_DEFINE_GATE_CALL(writgate_gate_log_search, "since", "until", "agent", "key", "user", "subject",
                    "resource", "capability", "outcome", "reason", "type", "request", "tenant",
                    "writ", "trace", "newest_first", "from", "limit", "details") {
  audit::Query query{.period = period_in(gate, options),
                     .key = optional_text(options, "key"),
                     .reason = optional_text(options, "reason"),
                     .request = optional_text(options, "request"),
                     .tenant = optional_text(options, "tenant"),
                     .user = optional_text(options, "user"),
                     .subject = optional_text(options, "subject"),
                     .resource = optional_text(options, "resource"),
                     .writ = optional_text(options, "writ"),
                     .trace = optional_text(options, "trace"),
                     .newest_first = options.flag("newest_first"),
                     .from = index_in(options, "from"),
                     .limit = page_limit_in(options),
                     .details = options.flag("details")};
  for (const char* name : {"agent", "capability", "outcome", "type"}) {
    if (const auto value = optional_text(options, name)) query.members.emplace(name, *value);
  }
  return audit::search(gate.ledger(), query);
}

WG_DEFINE_GATE_CALL(writgate_gate_log_explain, "request", "archive") {
  return audit::explain(gate.ledger(), options.string("request"), paths_in(options, "archive"));
}

WG_DEFINE_GATE_CALL(writgate_gate_report, "since", "until", "capability", "step", "tenant",
                    "archive") {
  audit::ReportOptions wanted{period_in(gate, options), optional_text(options, "capability")};
  if (const auto step = optional_text(options, "step")) {
    wanted.step = parse_duration(*step);
    if (wanted.step.value_or(Duration()) == Duration()) {
      options.refuse("step", "must be a duration such as 1h");
    }
  }
  wanted.tenant = optional_text(options, "tenant");
  wanted.archives = paths_in(options, "archive");
  return audit::report(gate.ledger(), wanted);
}

WG_DEFINE_GATE_CALL(writgate_gate_log_checkpoint, ) {
  return audit::make_checkpoint(gate.ledger());
}

WG_DEFINE_GATE_CALL(writgate_gate_log_prove, "index", "checkpoint", "archive") {
  const auto index = index_in(options, "index");
  const auto note = optional_text(options, "checkpoint");
  if (index.has_value() == note.has_value()) {
    fail(Fault::invalid, "name either a record's index or an earlier checkpoint");
  }
  return index ? audit::prove_inclusion(gate.ledger(), *index, paths_in(options, "archive"))
               : audit::prove_consistency(gate.ledger(), *note, paths_in(options, "archive"));
}

writgate_status writgate_proof_verify(const char* options, size_t options_size,
                                      writgate_doc** report, writgate_error** error) {
  const ForkGuard guard;
  return long_call(options, options_size, report, error,
                   {"proof", "log_key", "record", "checkpoint"}, [](const json::Fields& fields) {
                     return audit::verify_proof(
                         fields.string("proof"), log::VerifierKey::parse(fields.string("log_key")),
                         optional_text(fields, "record"), optional_text(fields, "checkpoint"));
                   });
}

WG_DEFINE_GATE_CALL(writgate_gate_log_erase, "subject", "user", "resource", "before", "records",
                    "no_subject", "tenant", "archive", "dry_run", "end", "by") {
  using Of = audit::Erasure::Of;
  audit::Erasure erasure{.tenant = optional_text(options, "tenant"),
                         .before = moment_in(gate, options, "before").value_or(Time()),
                         .end = index_in(options, "end"),
                         .archives = paths_in(options, "archive"),
                         .dry_run = options.flag("dry_run"),
                         .by = operator_in(options)};
  int named = 0;
  for (std::size_t i = 0; i < audit::Erasure::kNames.size(); ++i) {
    const std::string_view name = audit::Erasure::kNames.at(i);
    const auto of = static_cast<Of>(i);
    if (of == Of::no_subject ? !options.flag(name) : options.find(name) == nullptr) continue;
    erasure.of = of;
    ++named;
    if (of == Of::records) {
      erasure.records = indexes_in(options, name);
    } else if (of != Of::no_subject) {
      erasure.name = options.string(name);
    }
  }
  if (named != 1) {
    fail(Fault::invalid,
         "name one subject, user, resource or date to erase by, or some records, or those with no "
         "subject");
  }
  return audit::erase(gate.ledger(), erasure);
}

writgate_status writgate_gate_policy_backtest(writgate_gate* gate, const char* text,
                                              size_t text_size, const char* options,
                                              size_t options_size, writgate_progress progress,
                                              void* context, writgate_doc** answer,
                                              writgate_error** error) {
  const auto work = [&](const json::Fields& fields) {
    const auto candidate = [&] {
      const ForkGuard guard;
      return policy_in(text, text_size, fields);
    }();
    return audit::backtest(gate_in(gate).ledger(), *candidate, period_in(gate_in(gate), fields),
                           page_limit_in(fields), progress_in(progress, context));
  };
  return long_call(options, options_size, answer, error, {"file", "since", "until", "limit"}, work);
}

WG_DEFINE_GATE_CALL(writgate_gate_store_backup, "file") {
  return audit::back_up(gate.ledger(), path_member(options, "file"));
}

writgate_status writgate_store_restore(const char* folder, size_t folder_size, const char* options,
                                       size_t options_size, writgate_progress progress,
                                       void* context, writgate_doc** answer,
                                       writgate_error** error) {
  const auto work = [&](const json::Fields& fields) {
    audit::RestoreOptions wanted{.file = path_member(fields, "file"),
                                 .later = paths_in(fields, "later"),
                                 .by = operator_in(fields)};
    if (fields.find("to") != nullptr) wanted.to = path_member(fields, "to");
    return audit::restore(path_in(folder, folder_size, "the folder"), wanted,
                          progress_in(progress, context));
  };
  return long_call(options, options_size, answer, error, {"file", "to", "later", "by"}, work);
}
