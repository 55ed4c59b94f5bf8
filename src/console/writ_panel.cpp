// The writ that a request was made under: the user's words, and what each link allows and has left.
#include "pages.hpp"

namespace writgate::console {
namespace {

Html allowance(const Node& grant, const Node& used) {
  if (!grant.exists()) return "does not allow this action";
  Html all;
  const auto add = [&](const Html& part) { all += html("{}{}", all.empty() ? "" : "; ", part); };
  const auto name_at = [](const Node& object, std::size_t i) -> Html {
    return Doc().set("/name", object.name(i))["name"];
  };
  const Node args = grant["args"];
  for (std::size_t i = 0; i < args.size(); ++i) {
    add(html("only <code>{}</code> <bdi>{}</bdi>", name_at(args, i),
             joined(args[args.name(i)], " or ")));
  }
  if (grant["uses"].exists())
    add(html("used {} of {}", used["uses"], counted(count_of(grant["uses"]), "time")));
  const Node totals = grant["total"];
  for (std::size_t i = 0; i < totals.size(); ++i) {
    add(html("<code>{}</code> {} of at most {}", name_at(totals, i), used["total"][totals.name(i)],
             totals[totals.name(i)]));
  }
  return all.empty() ? "no bounds of its own" : all;
}

Html link_item(const Visit& visit, const Node& link, std::string_view capability) {
  Html id = html("<code>{}</code>", link["id"]);
  if (visit.is_auditor()) {
    id = html(R"(<a href="{}">{}</a>)",
              address("/search", {{"writ", std::string(link["id"].text())}}), id);
  }
  return html("<li>{}{}: {}.{}</li>", id,
              when(link["to"].exists(), html(", handed to the key <code>{}</code>", link["to"])),
              allowance(link["grant"][capability], link["used"][capability]),
              when(link["revoked"].is_true(), html(R"( <span class="badge bad">Revoked</span>)")));
}

}  // namespace

Html writ_panel(const Visit& visit, const Node& review) {
  const Node writ = review["writ"];
  if (!writ.exists()) return {};
  constexpr const char* kTitle = "The task that it is part of";
  // Anyone could have written its words, so they are not shown as the user's.
  if (!writ["issuer"].exists()) {
    return panel("writ", kTitle, notice("bad", "No issuer of this gate signed its writ."));
  }
  Html links;
  for (const Node& link : writ["links"])
    links += link_item(visit, link, review["capability"].text());
  return panel(
      "writ", kTitle,
      html("{}<p class=aside>Issued by <strong>{}</strong>{}, until {}.</p><ol class=steps>{}</ol>",
           when(writ["words"].exists(),
                html("<blockquote><bdi>{}</bdi></blockquote>", writ["words"])),
           writ["issuer"],
           when(writ["user"].exists(), html(" for <strong>{}</strong>", writ["user"])),
           clock_time(writ["expires"]), links));
}

}  // namespace writgate::console
