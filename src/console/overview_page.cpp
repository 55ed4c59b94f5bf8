#include <fmt/chrono.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "pages.hpp"

namespace writgate::console {
namespace {

struct Period {
  const char* name;
  const char* label;
  Hour step;
  Hour bars;
};
constexpr std::array<Period, 3> kPeriods{
    {{"24h", "24 hours", 1, 24}, {"7d", "7 days", 6, 28}, {"30d", "30 days", 24, 30}}};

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
  Chart(const Period& period, const std::map<Hour, Counts>& hours)
      : period_(period),
        first_((current_hour() / period.step + 1 - period.bars) * period.step),
        bars_(period.bars) {
    for (auto hour = hours.lower_bound(first_); hour != hours.end(); ++hour) {
      Counts& bar = bars_[std::min((hour->first - first_) / period.step, period.bars - 1)];
      for (std::size_t i = 0; i < bar.size(); ++i) {
        bar[i] += hour->second[i];
        totals_[i] += hour->second[i];
      }
      top_ = std::max(top_, axis_top(sum_of(bar)));
    }
  }

  [[nodiscard]] std::uint64_t decisions() const { return sum_of(totals_); }

  [[nodiscard]] Html draw(const std::string& capability) const {
    const std::uint64_t total = decisions();
    const Html heading = html("<h3>{} <small>{} {}</small></h3>", capability, grouped(total),
                              total == 1 ? "decision" : "decisions");
    if (total == 0) return html("<figure class=chart>{}</figure>", heading);
    Html bars;
    for (Hour i = 0; i < period_.bars; ++i) bars += bar(i);
    return html(R"(<figure class=chart>{}<div class=plot>
<div class=y aria-hidden=true><span>{}</span><span>{}</span><span>0</span></div>
<svg viewBox="0 0 {} 100" preserveAspectRatio=none role=img aria-label="Outcomes of {} over {}">
<path d="M0 0H999M0 50H999M0 100H999"/>{}</svg>
<div class=x aria-hidden=true><span>{}</span><span>{}</span><span>now</span></div></div>
<figcaption>{}</figcaption></figure>)",
                heading, grouped(top_), grouped(top_ / 2), period_.bars * 10, capability,
                period_.label, bars, label(0), label(period_.bars / 2), legend(capability));
  }

 private:
  [[nodiscard]] std::string label(Hour bar) const {
    const std::tm time = calendar_time(first_ + bar * period_.step);
    return fmt::format("{} {:%b}", time.tm_mday, time) +
           (period_.step < 24 ? fmt::format(" {:%H}:00", time) : "");
  }

  [[nodiscard]] Html bar(Hour place) const {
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

  [[nodiscard]] Html legend(const std::string& capability) const {
    Html entries;
    for (std::size_t i = 0; i < kOutcomes.size(); ++i) {
      if (totals_[i] == 0) continue;
      const Fields search{{"capability", capability},
                          {"outcome", kOutcomes[i]},
                          {"since", format_hour(first_).substr(0, 19) + "Z"}};
      entries += html(R"(<a class="{}" href="/search?{}">{} <strong>{}</strong></a>)", kOutcomes[i],
                      query_string(search), plain_words(kOutcomes[i]), grouped(totals_[i]));
    }
    return entries;
  }

  const Period& period_;
  Hour first_;
  std::vector<Counts> bars_;
  Counts totals_{};
  std::uint64_t top_ = 2;
};

Html log_section(const Node& log) {
  const Node checkpoint = log["checkpoint"];
  const auto figure = [](const char* name, const Html& value, const Html& detail) {
    return html("<div><h3>{}</h3><p class=amount>{}</p><p class=aside>{}</p></div>", name, value,
                detail);
  };
  const std::uint64_t size = count_of(log["size"]);
  const std::uint64_t covered = std::min(size, count_of(checkpoint["size"]));
  Html verdict = notice("wait", "There is no checkpoint yet.");
  if (checkpoint.exists()) {
    verdict = checkpoint["matches"].is_true()
                  ? notice("good", html("The log’s tree matches its last checkpoint. To check "
                                        "every record, run <code>writgate log verify</code>."))
                  : notice("bad", html("The log does not match its last checkpoint. It may have "
                                       "been altered or put back: run <code>writgate log "
                                       "verify</code>."));
  }
  return html(
      R"(<section class=card><h2>The log</h2><div class=figures>{}{}{}</div>{}
<details><summary>Root, key and signed checkpoint</summary><dl>{}{}</dl><pre>{}</pre></details>
</section>)",
      figure("Records", grouped(size), html("latest {}", relative_time(log["time"]))),
      figure("In a checkpoint", grouped(covered),
             when(checkpoint["time"].exists(), html("up to {}", clock_time(checkpoint["time"])))),
      figure("Not yet in one", grouped(size - covered), {}), verdict,
      term("Root", html("<code>{}</code>", log["root"])),
      term("Verifier key", html("<code>{}</code>", log["log_key"])), checkpoint["note"].text());
}

}  // namespace

Page overview_page(const Visit& visit) {
  const Period* chosen = kPeriods.data();
  for (const Period& period : kPeriods) {
    if (field(visit.request.query, "period") == period.name) chosen = &period;
  }
  Html choices;
  for (const Period& period : kPeriods) {
    choices += html(R"(<a href="/overview?period={}" aria-current="{}">{}</a>)", period.name,
                    &period == chosen ? "true" : "false", period.label);
  }
  std::multimap<std::uint64_t, Html, std::greater<>> busiest_first;
  for (const auto& [capability, hours] : visit.history.current()) {
    const Chart chart(*chosen, hours);
    busiest_first.emplace(chart.decisions(), chart.draw(capability));
  }
  Html charts;
  for (const auto& [decisions, chart] : busiest_first) charts += chart;
  if (charts.empty()) charts = html("<p class=aside>Nothing was decided in the last 30 days.</p>");
  return {"Overview", html(R"(<div class=heading><h1>Overview</h1><p>Times are in UTC</p></div>{}
<section class=card><div class=heading><h2>Outcomes</h2>
<nav class=choices aria-label=Period>{}</nav></div>{}
<p class=aside>Forged and unreadable requests belong to no capability, so they are only among the
<a href="/search?outcome=rejected">rejected requests</a>.</p></section>)",
                           log_section(visit.gate.call(writgate_gate_log_state)), choices, charts)};
}

}  // namespace writgate::console
