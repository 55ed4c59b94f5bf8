#include "chart.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "parts.hpp"
#include "times.hpp"

namespace writgate::console {
namespace {

using Counts = std::array<std::uint64_t, kOutcomes.size()>;

std::uint64_t sum_of(const Counts& counts) {
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

// The least of 2, 4, 6, 8 or 10 times a power of ten that is not below `count`.
std::uint64_t axis_top(std::uint64_t count) {
  std::uint64_t unit = 2;
  while (unit * 5 < count) unit *= 10;
  return std::max<std::uint64_t>(1, (count + unit - 1) / unit) * unit;
}

class Chart {
 public:
  // A period starts and ends within a step, so it has one bar more than it has steps.
  Chart(const Period& period, const Node& report, const Node& capability)
      : period_(period),
        report_(report),
        capability_(capability),
        step_(period.step * 3600),
        first_(seconds_of(report["since"].text()) / step_),
        bars_(period.hours / period.step + 1) {
    for (const Node& step : capability["series"]) {
      Counts& bar = bars_.at(seconds_of(step["time"].text()) / step_ - first_);
      for (std::size_t i = 0; i < bar.size(); ++i)
        bar[i] = count_of(step["outcomes"][kOutcomes[i]]);
      top_ = std::max(top_, axis_top(sum_of(bar)));
    }
  }

  [[nodiscard]] Html draw() const {
    const Html heading =
        html("<h3>{}</h3>", counted(count_of(capability_["decisions"]), "decision"));
    Html bars;
    for (std::size_t i = 0; i < bars_.size(); ++i) bars += bar(i);
    return html(R"(<figure class=chart>{}<div class=plot>
<div class=y aria-hidden=true><span>{}</span><span>{}</span><span>0</span></div>
<svg viewBox="0 0 {} 100" preserveAspectRatio=none role=img aria-label="Outcomes of {} over {}">
<path d="M0 0H999M0 50H999M0 100H999"/>{}</svg>
<div class=x aria-hidden=true><span>{}</span><span>{}</span><span>now</span></div></div>
<figcaption>{}</figcaption></figure>)",
                heading, grouped(top_), grouped(top_ / 2), bars_.size() * 10, capability_["name"],
                period_.label, bars, label(0), label(bars_.size() / 2), legend());
  }

 private:
  [[nodiscard]] std::string label(std::size_t bar) const {
    const std::tm time = fmt::gmtime((first_ + static_cast<std::time_t>(bar)) * step_);
    return fmt::format("{} {:%b}", time.tm_mday, time) +
           (period_.step < 24 ? fmt::format(" {:%H}:00", time) : "");
  }

  [[nodiscard]] Html bar(std::size_t place) const {
    std::string tip = label(place) + " UTC";
    Html blocks;
    double top = 100;
    for (std::size_t i = 0; i < kOutcomes.size(); ++i) {
      const std::uint64_t count = bars_[place][i];
      if (count == 0) continue;
      // One denial among thousands still shows.
      const double height =
          std::max(1.0, 100 * static_cast<double>(count) / static_cast<double>(top_));
      top -= height;
      blocks += html(R"(<rect class="{}" x="{}" y="{}" width="8" height="{}"/>)", kOutcomes[i],
                     place * 10 + 1, fmt::format("{:.2f}", top), fmt::format("{:.2f}", height));
      tip += fmt::format("\n{}: {}", plain_words(kOutcomes[i]), grouped(count));
    }
    return when(!blocks.empty(), html("<g><title>{}</title>{}</g>", tip, blocks));
  }

  [[nodiscard]] Html legend() const {
    Html entries;
    for (const char* outcome : kOutcomes) {
      const std::uint64_t count = count_of(capability_["outcomes"][outcome]);
      if (count == 0) continue;
      const Fields search{{"capability", std::string(capability_["name"].text())},
                          {"outcome", outcome},
                          {"type", "decision"},
                          {"since", std::string(report_["since"].text())},
                          {"until", std::string(report_["until"].text())}};
      entries += html(R"(<a class="{}" href="{}">{} <strong>{}</strong></a>)", outcome,
                      address("/search", search), plain_words(outcome), grouped(count));
    }
    return entries;
  }

  const Period& period_;
  const Node& report_;
  const Node& capability_;
  std::time_t step_;   // in seconds
  std::time_t first_;  // in steps since 1970
  std::vector<Counts> bars_;
  std::uint64_t top_ = 2;
};

}  // namespace

Html decisions_chart(const Period& period, const Node& report, const Node& capability) {
  if (count_of(capability["decisions"]) == 0) return {};
  return Chart(period, report, capability).draw();
}

}  // namespace writgate::console
