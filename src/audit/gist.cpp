#include "audit/gist.hpp"

#include "json/parse.hpp"

namespace wg::audit {

records::Record GistReader::read(const store::EntryView& entry) {
  try {
    records::Record record;
    record.index = entry.index;
    if (skim_.read(entry.line) && read_quickly(record)) return record;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): parsing it says what is wrong
  }
  return records::parse_record(entry.index, entry.line, "");
}

bool GistReader::read_quickly(records::Record& record) {
  const std::string_view type = skim_.text("type");
  if (type != records::Decision::kType && type != records::Result::kType) return false;
  const auto time = parse_time(skim_.text("time"));
  record.capability = skim_.text("capability");
  if (!time || record.capability.find('\\') != std::string::npos) return false;
  record.time = *time;
  if (const auto request = skim_.text("request"); !request.empty()) {
    record.request = records::parse_request_name(request);
  }
  if (const auto state = skim_.text("state"); !state.empty()) {
    record.state = records::parse_name<records::State>(state);
  }
  if (type == records::Result::kType) {
    record.body = records::Result{.conflict = skim_.raw("conflict") == "true"};
  } else {
    record.sealed = skim_.text("sealed");
    record.body = read_decision();
  }
  return true;
}

records::Decision GistReader::read_decision() {
  constexpr std::size_t kMostKept = 4096;
  records::Decision decision{.outcome = records::parse_name<records::Kind>(skim_.text("outcome"))};
  decision.evaluator = skim_.number("evaluator");
  decision.asked = skim_.number("asked");
  if (const auto otherwise = skim_.text("otherwise"); !otherwise.empty()) {
    decision.otherwise = records::parse_name<records::Otherwise>(otherwise);
  }
  const std::string_view reasons = skim_.raw("reasons");
  if (const auto known = reasons_.find(reasons); known != reasons_.end()) {
    decision.reasons = known->second;
    return decision;
  }
  const json::Value parsed = json::parse(reasons, "its reasons");
  for (const json::Value& cause : parsed.array()) {
    decision.reasons.push_back(records::from_members<records::Cause>(cause));
  }
  if (reasons_.size() < kMostKept) reasons_.emplace(reasons, decision.reasons);
  return decision;
}

}  // namespace wg::audit
