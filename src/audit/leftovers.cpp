#include "audit/leftovers.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "audit/search.hpp"
#include "base/text.hpp"
#include "json/canonical.hpp"

namespace wg::audit {
namespace {

constexpr std::size_t kMaxLeftListed = 1000;

// Whether `name` is in `text`, and not as part of a longer word or number.
bool has_word(std::string_view text, std::string_view name) {
  const auto is_letter = [&](std::size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  for (auto at = text.find(name); at < text.size(); at = text.find(name, at + 1)) {
    if (!is_letter(at - 1) && !is_letter(at + name.size())) return true;
  }
  return false;
}

bool mentions(const json::Value& value, std::string_view name) {
  if (value.is_string()) return has_word(value.string(), name);
  if (value.is_array()) {
    return std::ranges::any_of(value.array(), [&](const auto& v) { return mentions(v, name); });
  }
  if (!value.is_object()) return json::canonical(value) == name;
  return std::ranges::any_of(value.object(), [&](const json::Member& member) {
    return member.name == name || mentions(member.value, name);
  });
}

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

}  // namespace

std::optional<records::LoggedRequest> request_in(const records::Record& record) {
  if (!record.is<records::Decision>() && !record.is<records::Entered>()) return std::nullopt;
  return records::LoggedRequest::of(record);
}

SubjectTraces::SubjectTraces(ledger::Ledger& ledger, const std::string& tenant,
                             const std::string& subject, std::uint64_t end, ArchiveFiles& files)
    : secret_(ledger.secret()),
      tenant_(tenant),
      subject_(subject),
      label_(records::subject_label(secret_, tenant, subject)),
      users_{subject} {
  walk(
      ledger, {.end = end, .with_evidence = true, .label = std::string(label_.view())}, kSkimPage,
      [&](const ledger::View& /*view*/, const store::EntryView& entry) {
        const records::Record record = records::parse_record(secret_, entry);
        if (const auto logged = request_in(record)) learn(record, *logged);
        return true;
      },
      {}, &files);
}

void SubjectTraces::learn(const records::Record& decision, const records::LoggedRequest& logged) {
  if (decision.request) requests_.insert(*decision.request);
  claims_.insert(logged.resource);
  // Its resources are the labels that come before its user's and its subject's.
  std::string others(label_.view());
  for (const auto& user :
       {user_named_in(logged), logged.user ? std::optional(logged.user->id) : std::nullopt}) {
    if (!user) continue;
    users_.insert(*user);
    others += records::user_label(secret_, tenant_, *user).view();
  }
  for (std::size_t at = 0; at < decision.labels.size(); at += store::kLabelSize) {
    std::string label = decision.labels.substr(at, store::kLabelSize);
    if (others.find(label) != std::string::npos) break;
    resources_.try_emplace(std::move(label));
  }
}

bool SubjectTraces::is_shared(const ledger::View& view, std::string_view resource) {
  std::optional<bool>& shared = resources_.find(resource)->second;
  if (shared) return *shared;
  bool found = false;
  view.chained.scan({.with_evidence = true, .label = std::string(resource)},
                    [&](const store::EntryView& entry) {
                      if (has_label(entry.labels, label_)) return true;
                      const auto logged = request_in(records::parse_record(secret_, entry));
                      found = logged && logged->evidence.subject;
                      return !found;
                    });
  return *(shared = found);
}

Tie SubjectTraces::tie_of(const ledger::View& view, const records::Record& decision,
                          const records::LoggedRequest& logged) {
  const auto* body = decision.as<records::Decision>();
  const bool refused = body != nullptr && (body->outcome == records::Kind::denied ||
                                           body->outcome == records::Kind::rejected);
  const bool same_request = decision.request && requests_.contains(*decision.request);
  if (same_request && refused) return Tie::own;
  bool same_resource = same_request || claims_.contains(logged.resource);
  for (std::size_t at = 0; at < decision.labels.size(); at += store::kLabelSize) {
    const auto label = std::string_view(decision.labels).substr(at, store::kLabelSize);
    if (!resources_.contains(label)) continue;
    if (refused && !is_shared(view, label)) return Tie::own;
    same_resource = true;
  }
  if (same_resource) return Tie::resource;
  if (has_word(logged.resource, subject_) || mentions(logged.args, subject_) ||
      mentions(logged.facts, subject_) || (logged.context && mentions(*logged.context, subject_))) {
    return Tie::mention;
  }
  const auto user = user_named_in(logged);
  const bool same_user =
      (user && users_.contains(*user)) || (logged.user && users_.contains(logged.user->id));
  return same_user ? Tie::user : Tie::none;
}

void Leftovers::add(Tie tie, std::uint64_t index) {
  Group& group = groups_[tie];
  if (group.count++ < kMaxLeftListed) group.first.push_back(index);
}

std::uint64_t Leftovers::count() const {
  std::uint64_t all = 0;
  for (const auto& [tie, group] : groups_) all += group.count;
  return all;
}

json::Array Leftovers::to_json(std::string_view tenant) const {
  constexpr std::array kWhy{"",          "same_resource", "mentions",
                            "same_user", "no_tenant",     "no_subject"};
  json::Array list;
  for (const auto& [tie, group] : groups_) {
    std::string options = fmt::format("--records {}", fmt::join(group.first, ","));
    if (tie == Tie::none && group.count > group.first.size()) {
      options = "--no-subject" + (tenant.empty() ? "" : " --tenant=" + shell_word(tenant));
    }
    list.emplace_back(json::Object{{"command", "writgate log erase " + options},
                                   {"count", group.count},
                                   {"records", json::Array(group.first.begin(), group.first.end())},
                                   {"why", kWhy.at(static_cast<std::size_t>(tie))}});
  }
  return list;
}

}  // namespace wg::audit
