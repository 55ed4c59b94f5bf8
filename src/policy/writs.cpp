#include "policy/writs.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "json/canonical.hpp"
#include "policy/program.hpp"
#include "policy/reads.hpp"

namespace wg::policy {
namespace {

// The argument that a grant names. In its path, a list stands for its items.
class GrantedArgument {
 public:
  GrantedArgument(const Capability& capability, std::string_view name, const json::Value& args) {
    const schema::Shape& root = capability.program->args.root();
    if (root.property(name) != nullptr) {
      path_.emplace_back(name);
    } else {
      for (std::size_t at = 0; at <= name.size();) {
        const std::size_t end = std::min(name.find('.', at), name.size());
        std::string_view step = name.substr(at, end - at);
        while (step.ends_with("[]")) step.remove_suffix(2);
        path_.emplace_back(step);
        at = end + 1;
      }
    }
    shape_ = shape_at(root, path_);
    collect(args, 1);
  }

  [[nodiscard]] bool is_among(const json::Array& allowed) const {
    if (values_.size() == 1 && std::ranges::find(allowed, *values_[0]) != allowed.end())
      return true;
    std::set<std::string> spellings;
    for (const json::Value& value : allowed) spellings.insert(spelling(value));
    const auto is_allowed = [&](const json::Value& value) {
      return spellings.contains(spelling(value));
    };
    return std::ranges::all_of(values_, [&](const json::Value* value) {
      // To some APIs an empty list means everything, so it must be allowed as such.
      return is_allowed(*value) || (value->is_array() && !value->array().empty() &&
                                    std::ranges::all_of(value->array(), is_allowed));
    });
  }

  // None unless each of its values is a number from 0 up. One that is left out may mean "all".
  [[nodiscard]] std::optional<Decimal> total() const {
    Sum sum;
    const auto add = [&](const json::Value& value) {
      const auto number = value.is_number()   ? value.number()
                          : value.is_string() ? Decimal::parse(value.string())
                                              : std::nullopt;
      if (number) sum += *number;
      return number && number->sign() >= 0;
    };
    const bool adds_up = std::ranges::all_of(values_, [&](const json::Value* value) {
      return value->is_array() && !value->array().empty() ? std::ranges::all_of(value->array(), add)
                                                          : add(*value);
    });
    return adds_up ? std::optional(sum.rounded_up()) : std::nullopt;
  }

 private:
  // What is absent is null.
  void collect(const json::Value& value, std::size_t step) {
    static const json::Value kAbsent;
    if (step == path_.size()) return values_.push_back(&value);
    if (value.is_array() && !value.array().empty()) {
      for (const json::Value& item : value.array()) collect(item, step);
    } else if (const json::Value* member = value.find(path_[step])) {
      collect(*member, step + 1);
    } else {
      values_.push_back(&kAbsent);
    }
  }

  // One text for all the ways that the schema has of writing a value.
  [[nodiscard]] std::string spelling(const json::Value& value) const {
    if (!value.is_string() || shape_ == nullptr) return json::canonical(value);
    const auto number = shape_->number_text != schema::NumberText::none
                            ? Decimal::parse(value.string())
                            : std::nullopt;
    return json::canonical(number ? json::Value(*number)
                                  : respelled(loose_format(shape_), value.string()));
  }

  cel::Path path_{"args"};
  const schema::Shape* shape_ = nullptr;    // of one value, or null
  std::vector<const json::Value*> values_;  // at least one
};

std::optional<Reason> ask_link(const Capability& capability, const envelope::Writ::Link& link,
                               const json::Value& args, std::vector<WritDemand>& demands) {
  const auto granted = link.grant.find(capability.name);
  if (granted == link.grant.end()) {
    return writ_reason("The writ for this task does not grant this capability.");
  }
  const envelope::Permission& permission = granted->second;
  for (const auto& [name, allowed] : permission.args) {
    if (GrantedArgument(capability, name, args).is_among(allowed)) continue;
    return writ_reason(
        fmt::format("The writ for this task does not allow this value of {}.", quote(name)));
  }
  if (permission.uses) demands.push_back({&link, {}, Decimal(1), Decimal(*permission.uses)});
  for (const auto& [name, most] : permission.totals) {
    const auto amount = GrantedArgument(capability, name, args).total();
    if (!amount) {
      return writ_reason(
          fmt::format("The writ for this task has a total of {}, so give it as a number from 0 up.",
                      quote(name)));
    }
    demands.push_back({&link, name, *amount, most});
  }
  return std::nullopt;
}

}  // namespace

Reason WritDemand::spent(const Sum& used) const {
  if (!argument) return writ_reason("The writ for this task has no use of this capability left.");
  return writ_reason(fmt::format("The writ for this task has only {} left of its total of {}.",
                                 std::max(Sum(max) - used, Sum()).to_string(), quote(*argument)));
}

WritAnswer ask_writ(const Capability& capability, const envelope::Writ* writ,
                    const json::Value& args) {
  WritAnswer answer;
  if (writ == nullptr) {
    if (capability.needs_writ) answer.denial = writ_reason("This capability needs a writ.");
    return answer;
  }
  for (const envelope::Writ::Link& link : writ->links) {
    if (auto denial = ask_link(capability, link, args, answer.demands)) return {std::move(denial)};
  }
  return answer;
}

}  // namespace wg::policy
