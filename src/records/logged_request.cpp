#include "records/logged_request.hpp"

#include "envelope/request.hpp"
#include "json/fields.hpp"

namespace wg::records {

std::vector<Cause> causes_of(const std::vector<Reason>& reasons) {
  std::vector<Cause> causes;
  causes.reserve(reasons.size());
  for (const Reason& reason : reasons) causes.push_back({reason.code, reason.rule});
  return causes;
}

std::vector<std::string> messages_of(const std::vector<Reason>& reasons) {
  std::vector<std::string> messages;
  messages.reserve(reasons.size());
  for (const Reason& reason : reasons) messages.push_back(reason.message);
  return messages;
}

std::vector<Reason> reasons_of(const Record& record) {
  std::vector<Cause> causes;
  if (const auto* decision = record.as<Decision>()) causes = decision->reasons;
  if (const auto* closure = record.as<Closure>()) causes = closure->reasons;
  std::vector<std::string> messages;
  if (record.evidence) MemberReader (*record.evidence)("messages", messages);
  messages.resize(causes.size());

  std::vector<Reason> reasons;
  reasons.reserve(causes.size());
  for (Cause& cause : causes) {
    reasons.push_back({std::move(cause.code), std::move(cause.rule), messages[reasons.size()]});
  }
  return reasons;
}

std::string policy_of(const Record& record) {
  if (const auto* entered = record.as<Entered>()) return entered->policy;
  const auto* decision = record.as<Decision>();
  return decision != nullptr ? decision->policy : "";
}

std::string approver_of(const Record& record) {
  const json::Value* name = record.evidence ? record.evidence->find("approver") : nullptr;
  return name != nullptr ? name->string() : "";
}

std::optional<policy::User> parse_user(const json::Value& user) {
  constexpr std::size_t kMaxTenant = 256;
  if (user.is_null()) return std::nullopt;
  const json::Fields fields(user, "the user", {"id", "roles", "tenant"});
  const json::Value* named = fields.find("tenant");
  std::string tenant = named != nullptr && !named->is_null() ? fields.string("tenant") : "";
  if (tenant == "*" || tenant.size() > kMaxTenant) {
    fields.refuse("tenant", fmt::format("must name one tenant, in at most {} bytes", kMaxTenant));
  }
  if (!tenant.empty() && fields.find("id") == nullptr) return policy::User{.tenant = tenant};
  if (fields.string("id").empty()) fields.refuse("id", "is empty");
  return policy::User{fields.string("id"), fields.strings("roles"), std::move(tenant)};
}

json::Value user_to_json(const policy::User& user) {
  return to_members(LoggedUser{user.id, user.roles, user.tenant});
}

std::optional<LoggedRequest> LoggedRequest::of(const Record& record) {
  auto evidence = record.shows<Decision>();
  if (!evidence) return std::nullopt;
  const json::Value claims = evidence->claims
                                 ? *evidence->claims
                                 : envelope::Request::parse(evidence->envelope).jws.payload();
  LoggedRequest request{.agent = claims.at("iss").string(),
                        .id = claims.at("jti").string(),
                        .capability = claims.at("capability").string(),
                        .resource = claims.at("resource").string(),
                        .args = claims.at("args"),
                        .facts = evidence->facts.value_or(nullptr),
                        .now = evidence->now.value_or(record.time)};
  if (const json::Value* context = claims.find("context")) request.context = *context;
  if (const json::Value* writ = claims.find("writ")) {
    request.writ = envelope::Writ::parse(writ->string());
  }
  if (const auto& user = evidence->user) request.user = {user->id, user->roles, evidence->tenant};
  request.evidence = std::move(*evidence);
  return request;
}

void LoggedRequest::fill_defaults(const policy::Capability& judged_by) {
  if (auto filled = policy::with_defaults(judged_by, args)) args = std::move(*filled);
  if (auto target = policy::target_of(judged_by, args, user)) resource = std::move(target->claim);
}

policy::Inputs LoggedRequest::inputs(const policy::Policy& under) const {
  return {args,
          facts,
          user,
          agent,
          resource,
          now,
          under.tenants ? std::string_view(evidence.tenant) : "",
          evidence.history ? &*evidence.history : nullptr,
          policy::task_of(writ.get())};
}

}  // namespace wg::records
