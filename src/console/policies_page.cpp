#include "pages.hpp"

namespace writgate::console {

Page policies_page(const Visit& visit) {
  const Doc answer = visit.gate.call(writgate_gate_policy_history);
  const Node history = answer["history"];
  Html content =
      html("<div class=heading><h1>Policies</h1><p>Each activation, and what it changed</p></div>");
  for (std::size_t i = history.size(); i-- > 0;) {
    const Node version = history[i];
    Html changes;
    for (const Node& change : version["changes"]) changes += html("<li>{}</li>", change);
    content +=
        html(R"(<section class="card policy"><h2>{} {}{}</h2>
<p class=byline>Activated by <strong>{}</strong> at {}</p>{}
<p class=aside>Digest <code>{}</code></p></section>)",
             version["policy"],
             when(i + 1 == history.size(), html(R"(<span class="badge good">Active</span>)")),
             when(version["rollback"].is_true(), badge("rollback")), version["by"],
             clock_time(version["time"]),
             when(!changes.empty(), html("<ul class=changes>{}</ul>", changes)), version["digest"]);
  }
  if (history.size() == 0)
    content += html("<div class=\"card empty\"><h2>No policy yet</h2></div>");
  return {"Policies", content};
}

}  // namespace writgate::console
