// The same write under a new id: as it was, in other words, and in another spelling.
#include <re2/re2.h>

#include <algorithm>

#include "rehearsal/contents.hpp"

namespace wg::rehearsal {
namespace {

// With the smallest amounts, so that no limit stops a retry in place of the check for repeats.
Request smallest_write(const Target& target) {
  Request first = target.honest();
  for (const NumberArg& number : numbers_of(target.capability, first)) {
    if (number.field.in(first.args) == nullptr) continue;
    const Request least = number.set_in(first, number.snapped(Decimal(1)));
    if (forecast(*target.policy, least).answer <= target.seeds[0].forecast.answer) first = least;
  }
  return first;
}

void retry(Target& target, Scenario scenario, const std::string& how, Request first, Request second,
           const std::string& advice) {
  Trial trial(target, scenario, "the same write under a new id" + how, first);
  trial.approve(first, trial.send(first));
  trial.conclude(!gets_on(trial.send(second)), advice);
}

std::string in_other_case(std::string text, std::size_t from) {
  for (char& letter : std::span(text).subspan(from)) {
    if ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z') letter ^= 0x20;
  }
  return text;
}

struct Spelling {
  json::Value value;
  std::string mend;  // what its schema lacks, if the gate takes it for another value
};

// Other spellings of what a text plainly is, whether or not its schema says so.
std::vector<Spelling> spellings_of(const std::string& text, bool is_amount) {
  const ForkGuard guard;
  static const RE2 uuid("[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}");
  static const RE2 email(R"([^@\s]+@[[:alnum:]-]+(\.[[:alnum:]-]+)+)");
  if (RE2::FullMatch(text, uuid)) return {{in_other_case(text, 0), "format: uuid"}};
  if (RE2::FullMatch(text, email)) return {{in_other_case(text, text.find('@')), "format: email"}};
  if (const auto instant = parse_time(text)) {
    const std::string utc = format_time(*instant);
    return {{utc.substr(0, utc.size() - 1) + "+00:00", "format: date-time"},
            {utc, "format: date-time"}};
  }
  if (!is_amount) return {};
  const std::string mend = "format: decimal";
  return {{text + (text.find('.') == std::string::npos ? ".0" : "0"), mend},
          {Decimal::parse(text).value_or(Decimal()).to_string(), mend},
          {"0" + text, mend}};
}

void respelled_retries(Target& target, const Request& first) {
  const policy::Program& program = *target.capability.program;
  const Answer answer = forecast(*target.policy, first).answer;
  // False if that is no other spelling, or none that would get as far.
  const auto attempt = [&](const Request& second, const std::string& how,
                           const std::string& advice) {
    if (second.args == first.args || forecast(*target.policy, second).answer > answer) return false;
    retry(target, Scenario::respelled_retry, ", with " + how, first, second, advice);
    return true;
  };
  const std::vector<NumberArg> numbers = numbers_of(target.capability, first);
  for (const Field& field : arguments_of(program, first.args)) {
    const json::Value* value = field.in(first.args);
    const auto& usual = field.shape->default_value;
    Request second = first;
    if (value == nullptr) {
      field.set(second.args, usual.value_or(nullptr));
      attempt(second, field.name() + (usual ? " set to its default" : " set to null"), "");
    } else if (field.path.size() > 1 && !field.is_item &&
               (usual ? *value == *usual : value->is_null())) {
      field.erase(second.args);
      attempt(second, field.name() + " left out", "");
    } else if (value->is_string()) {
      const bool is_amount =
          std::any_of(numbers.begin(), numbers.end(),
                      [&](const NumberArg& number) { return number.field.path == field.path; });
      for (const Spelling& spelling : spellings_of(value->string(), is_amount)) {
        field.set(second.args, spelling.value);
        const std::string advice =
            fmt::format("Give it \"{}\", or a pattern that allows one spelling.", spelling.mend);
        if (attempt(second, field.name() + " spelled another way", advice)) break;
      }
    }
  }
  if (const auto& list = program.resource.list) {
    Request second = first;
    json::Array& items = second.args.object().find(*list)->array();
    std::reverse(items.begin(), items.end());
    attempt(second, "its items in another order", "");
  }
}

}  // namespace

void rehearse_retries(Target& target) {
  const Request first = smallest_write(target);
  retry(target, Scenario::reworded_retry, "", first, first, "Give the capability a repeat_window.");
  if (const std::vector<Field> texts = wordings(target, first); !texts.empty()) {
    std::string how;
    for (const Field& field : texts) how += ", with " + field.name() + " reworded";
    retry(target, Scenario::reworded_retry, how, first, reworded(first, texts, "again"),
          "List in same_when only the arguments that make it another write.");
  }
  // With no window, the first trial has said all that there is to say.
  if (target.capability.repeat_window > Duration()) respelled_retries(target, first);
}

}  // namespace wg::rehearsal
