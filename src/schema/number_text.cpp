#include "schema/number_text.hpp"

#include <algorithm>
#include <array>

#include "schema/pattern.hpp"
#include "schema/variants.hpp"

namespace wg::schema {
namespace {

bool is_bounded(const Range& range) {
  return range.minimum || range.maximum || !range.multiple_of.empty();
}

// Such a bound tells how the number is stored, and text is often there to get past it.
bool is_machine_limit(const std::optional<Bound>& bound) {
  if (!bound) return false;
  const auto size = (bound->value.sign() < 0 ? -bound->value : bound->value).to_unsigned();
  constexpr std::array<int, 5> kBits{31, 32, 53, 63, 64};
  return size && std::any_of(kBits.begin(), kBits.end(), [&](int bits) {
           const std::uint64_t most = ~std::uint64_t{0} >> (64 - bits);
           return *size >= most && *size - most <= 1;
         });
}

bool matches_patterns(const Shape& shape, std::string_view text) {
  return std::all_of(shape.patterns.begin(), shape.patterns.end(),
                     [&](const auto& pattern) { return pattern->matches(text); });
}

// Whether the patterns describe amounts, and not words, codes or versions.
bool has_decimal_pattern(const Shape& shape) {
  const auto takes = [&](std::string_view text) { return matches_patterns(shape, text); };
  return !shape.patterns.empty() && takes("4.50") && (takes("4") || takes("4.5")) && !takes("a") &&
         !takes("4.5.1") && !takes("4%");
}

bool is_pydantic_decimal(const Shape& shape) {
  return shape.length.min == 0 && !shape.length.max &&
         std::all_of(shape.patterns.begin(), shape.patterns.end(), [](const auto& pattern) {
           return pattern->source().starts_with("^(?!^[-+.]*$)");
         });
}

// Whether a lenient reader, such as Python's Decimal, would find a number in `text`.
bool looks_like_number(std::string_view text, bool fractions) {
  const auto padded = [](const std::string& body) {
    return new Pattern(R"((?i)^[\s\x1c-\x1f\x85]*[+-]?)" + body + R"([\s\x1c-\x1f\x85]*$)");
  };
  // Never destroyed, since a host's threads may still validate while the process exits.
  static const Pattern& finite = *padded(R"((?:\p{Nd}+\.?\p{Nd}*|\.\p{Nd}+)(?:e[+-]?\p{Nd}+)?)");
  static const Pattern& special = *padded(R"((?:inf|infinity|s?nan\p{Nd}*))");
  std::string bare(text);
  std::erase(bare, '_');
  return finite.matches(bare) || (fractions && special.matches(bare));
}

// The ranges of which a number must fit one. Empty when the forms bound no number.
std::vector<Range> ranges_of(const std::vector<const Shape*>& forms) {
  std::vector<Range> ranges;
  std::vector<Range> listed;
  for (const Shape* form : forms) {
    if ((form->types & kNumber) == 0) continue;
    if (form->values) {
      for (const json::Value& value : *form->values) {
        if (value.is_number()) listed.push_back({Bound{value.number()}, Bound{value.number()}});
      }
      continue;
    }
    Range range = *form;
    if (is_machine_limit(range.minimum)) range.minimum.reset();
    if (is_machine_limit(range.maximum)) range.maximum.reset();
    if (!is_bounded(range)) return {};
    ranges.push_back(std::move(range));
  }
  if (!ranges.empty()) ranges.insert(ranges.end(), listed.begin(), listed.end());
  return ranges;
}

void link_forms(const Shape& place) {
  const std::vector<const Shape*> forms = forms_of(place);
  const std::vector<Range> ranges = ranges_of(forms);
  for (const Shape* form : forms) {
    if ((form->types & kString) == 0 || form->values || !form->text_ranges.empty()) continue;
    auto& text = const_cast<Shape&>(*form);  // alternatives are never shared
    if (form->format != nullptr && !form->format->spells_number) continue;
    if (form->format != nullptr || has_decimal_pattern(text) || (place.types & kFraction) != 0) {
      text.number_text = NumberText::decimal;
    } else if ((place.types & kInteger) != 0 && text.number_text == NumberText::none) {
      text.number_text = NumberText::integer;
    }
    text.text_ranges = ranges;
    text.only_number_text = !ranges.empty() && (place.types & kFraction) != 0 &&
                            text.types == kString && is_pydantic_decimal(text);
  }
}

}  // namespace

void link_number_text(std::deque<Shape>& shapes) {
  // An alternative comes after the shape that offers it, so the innermost choice decides.
  for (auto shape = shapes.rbegin(); shape != shapes.rend(); ++shape) {
    if ((shape->types & kString) != 0) link_forms(*shape);
  }
}

std::optional<std::string> range_fault(const Range& range, const Decimal& number) {
  if (const auto& low = range.minimum;
      low && (low->exclusive ? number <= low->value : number < low->value)) {
    return (low->exclusive ? "must be above " : "must be at least ") + low->value.to_string();
  }
  if (const auto& high = range.maximum;
      high && (high->exclusive ? number >= high->value : number > high->value)) {
    return (high->exclusive ? "must be below " : "must be at most ") + high->value.to_string();
  }
  for (const Decimal& step : range.multiple_of) {
    if (!number.is_multiple_of(step)) return "must be a multiple of " + step.to_string();
  }
  return std::nullopt;
}

std::optional<std::string> number_text_fault(const Shape& shape, std::string_view text) {
  const auto number = Decimal::parse(text);
  if (!number) {
    const bool meant =
        shape.only_number_text || looks_like_number(text, shape.number_text == NumberText::decimal);
    if (!meant) return std::nullopt;
    return "must be a number in plain digits, as in \"12.5\"";
  }
  const auto admits = [&](const Range& range) { return !range_fault(range, *number); };
  if (std::any_of(shape.text_ranges.begin(), shape.text_ranges.end(), admits)) return std::nullopt;
  return range_fault(shape.text_ranges.front(), *number);
}

}  // namespace wg::schema
