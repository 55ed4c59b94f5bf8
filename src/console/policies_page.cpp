#include <algorithm>
#include <vector>

#include "finder.hpp"
#include "pages.hpp"

namespace writgate::console {
namespace {

using Lines = std::vector<std::string_view>;

Lines lines_of(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    lines.push_back(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
  return lines;
}

Html line_of_text(std::string_view line) { return Doc().set("/line", line)["line"]; }

// The new text, with the lines that it lost and gained, by their longest common subsequence.
Html marked_text(const Lines& before, const Lines& after) {
  const std::size_t start = std::ranges::mismatch(before, after).in1 - before.begin();
  std::size_t old_end = before.size();
  std::size_t new_end = after.size();
  for (; std::min(old_end, new_end) > start && before[old_end - 1] == after[new_end - 1];
       --old_end) {
    --new_end;
  }
  // Past this size, all between the first and the last change shows as replaced.
  constexpr std::size_t kMostCells = std::size_t{1} << 24;
  const std::size_t width = new_end - start + 1;
  const bool is_small = (old_end - start + 1) * width <= kMostCells;
  std::vector<std::uint16_t> table(is_small ? (old_end - start + 1) * width : 0);
  const auto common = [&](std::size_t i, std::size_t j) -> std::uint16_t& {
    return table[(i - start) * width + j - start];
  };
  for (std::size_t i = old_end; is_small && i-- > start;) {
    for (std::size_t j = new_end; j-- > start;) {
      common(i, j) = before[i] == after[j] ? common(i + 1, j + 1) + 1
                                           : std::max(common(i + 1, j), common(i, j + 1));
    }
  }

  Html text;
  for (std::size_t i = 0, j = 0; i < before.size() || j < after.size();) {
    const bool has_both = i < old_end && j < new_end;
    if (i < start || (i >= old_end && j >= new_end) ||
        (has_both && is_small && before[i] == after[j])) {
      text += html("<span>{}\n</span>", line_of_text(after[j++]));
      ++i;
    } else if (j == new_end || (has_both && (!is_small || common(i + 1, j) >= common(i, j + 1)))) {
      text += html("<del class=bad>{}\n</del>", line_of_text(before[i++]));
    } else {
      text += html("<ins class=good>{}\n</ins>", line_of_text(after[j++]));
    }
  }
  return html("<pre class=diff>{}</pre>", text);
}

Html diff_verdict(const std::string& before, const std::string& after) {
  constexpr std::string_view kOptions = R"({"time_limit": "2s"})";
  Doc report;
  try {
    report = Doc::from(writgate_policy_diff, before.data(), before.size(), after.data(),
                       after.size(), kOptions.data(), kOptions.size());
  } catch (const Error& error) {
    tell_operator(error.what());  // the text is worth showing without a verdict
  }
  const std::string_view verdict = report["verdict"].text();
  Html all = notice("wait", "Unknown: it may allow what the earlier version did not.");
  if (verdict == "same") all = notice("good", "The same: each request is treated as before.");
  if (verdict == "tighter") all = notice("good", "Tighter: no request is treated more leniently.");
  if (verdict == "looser") all = notice("wait", "Looser: it allows what the earlier one did not.");
  for (const Node& finding : report["findings"]) {
    Html example;
    for (const std::string_view line : lines_of(finding["case"].text())) {
      example += html("{}\n", line_of_text(line));
    }
    all +=
        html("<p><strong>{}</strong>: {}. {} {}</p>{}",
             finding["capability"].exists() ? Html(finding["capability"]) : Html("The policy"),
             finding["verdict"], finding["detail"], joined(finding["settings"], "; "),
             when(!example.empty(),
                  html("<details><summary>An example</summary><pre>{}</pre></details>", example)));
  }
  return all;
}

// The log lists a change with the quotes in each rule escaped. This gives them as they were
// written.
std::string as_written(const Node& change) {
  std::string text = shown(change);
  for (std::size_t at = 0; (at = text.find('\\', at)) != std::string::npos; ++at) {
    if (text[at + 1] == '"' || text[at + 1] == '\\') text.erase(at, 1);
  }
  return text;
}

Html activation_card(const Node& version, std::size_t place, bool is_active) {
  Html changes;
  for (const Node& change : version["changes"]) changes += html("<li>{}</li>", as_written(change));
  return html(
      R"(<section class="card policy"><h2>{} {}{}</h2>
<p class=byline>{} by {} at {}</p>{}{}
<p class=aside><a href="/policies/{}">Text and differences</a> · Digest <code>{}</code></p>
</section>)",
      version["policy"], when(is_active, html(R"(<span class="badge good">Active</span>)")),
      when(version["rollback"].is_true(), badge("rollback")),
      version["rollback"].is_true() ? "Rolled back to this version" : "Activated",
      author_of(version), clock_time(version["time"]),
      when(version["reset_counts"].is_true(),
           notice("wait", "Counts were reset: some limits no longer count all earlier requests.")),
      when(!changes.empty(), html("<ul class=changes>{}</ul>", changes)), place + 1,
      version["digest"]);
}

Html pause_card(const Node& record) {
  return html(R"(<p class="card pause">{} {} by {} at {}</p>)",
              record["capability"].exists() ? html("<code>{}</code>", record["capability"])
                                            : Html("The gate"),
              record["type"].text() == "pause" ? "was paused" : "was unpaused", author_of(record),
              clock_time(record["time"]));
}

Html owners_card(const Node& record) {
  return html(
      R"(<p class="card pause">Widening the gate takes {} of the owners <strong>{}</strong>. Set by {} at {}</p>)",
      record["quorum"], joined(record["names"]), author_of(record), clock_time(record["time"]));
}

}  // namespace

Page policies_page(const Visit& visit) {
  constexpr std::size_t kMostPauses = 100;
  const Node history = visit.call(writgate_gate_policy_history)["history"];
  std::map<std::uint64_t, Html, std::greater<>> newest_first;
  for (std::size_t i = 0; i < history.size(); ++i) {
    newest_first[count_of(history[i]["index"])] =
        activation_card(history[i], i, i + 1 == history.size());
  }
  const Finder::Found pauses =
      Finder(visit, {{{"type", "pause"}}, {{"type", "unpause"}}, {{"type", "owners"}}}, false)
          .page(std::nullopt, kMostPauses);
  for (const Node& record : pauses.records) {
    newest_first[count_of(record["index"])] =
        record["type"].text() == "owners" ? owners_card(record) : pause_card(record);
  }
  if (pauses.next) {
    newest_first[*pauses.next] =
        notice("info", "Earlier pauses and changes of owners are left out.");
  }

  Html content = html(
      "<div class=heading><h1>Policies</h1><p>Each activation, pause and change of owners, newest "
      "first</p></div>");
  for (const auto& [index, card] : newest_first) content += card;
  if (history.size() == 0) content += empty_card("No policy yet", "An operator activates one.");
  return {"Policies", content};
}

Page policy_page(const Visit& visit, const std::string& number) {
  const Node history = visit.call(writgate_gate_policy_history)["history"];
  const std::size_t place = number_in(number) - 1;
  if (place >= history.size()) return message_page(404, "No such policy", "Check the address.");
  const auto text_of = [&](std::size_t at) {
    const Doc options = std::move(Doc().set("/policy", history[at]["policy"].text()));
    return std::string(visit.call(writgate_gate_policy_text, options)["text"].text());
  };
  const std::string after = text_of(place);
  const std::string before = place == 0 ? after : text_of(place - 1);
  return {"Policy",
          html("<div class=heading><h1>{}</h1><p>{}</p></div><section class=card>{}{}</section>",
               history[place]["policy"],
               when(place != 0, html("Compared with {}", history[place - 1]["policy"])),
               place != 0 ? diff_verdict(before, after) : Html(),
               marked_text(lines_of(before), lines_of(after)))};
}

}  // namespace writgate::console
