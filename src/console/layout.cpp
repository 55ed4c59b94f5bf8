#include "pages.hpp"

namespace writgate::console {
namespace {

Html top_bar(const Visit& visit) {
  const std::string tenant = visit.only_tenant();
  const auto tab = [&](std::string_view path, std::string_view name) {
    return html(R"(<a href="{}" aria-current="{}">{}</a>)", path,
                visit.request.path == path ? "page" : "false", name);
  };
  return html(
      R"(<a class=skip href="#main">Skip to the content</a>
<header class=top><div>
<span class=brand><img src="/icon.svg" alt="" width=24 height=24>Writgate <span>{}</span></span>
<nav aria-label=Console>{}{}{}{}</nav>
<span class=person><span title="{}">{}{}</span>
<button class=quiet data-action=signOut data-csrf="{}">Sign out</button></span>
</div></header>)",
      visit.about["audience"], tab("/", "Inbox"), tab("/decided", "Decided"),
      when(visit.is_auditor(),
           html("{}{}", tab("/overview", "Overview"), tab("/search", "Search"))),
      when(visit.audits_whole_gate(), tab("/policies", "Policies")), joined(visit.session["roles"]),
      visit.session["name"], when(!tenant.empty(), " · " + tenant), visit.session["csrf"]);
}

Html damage_notice(const Visit& visit) {
  const Node problem = visit.verdict["problems"][0];
  if (!problem.exists()) {
    return when(visit.verdict["unable"].is_true(),
                notice("bad", "The log could not be verified just now. Tell the gate’s operator."));
  }
  // The message may name another tenant's request.
  const Html detail =
      visit.audits_whole_gate() ? html(" It found: {}.", problem["message"]) : Html();
  return html(
      R"(<p class="notice bad" role=alert><strong>{}</strong>{} )"
      "What these pages show may have been altered, so nothing can be approved or resolved here. "
      "Tell the gate’s operator.</p>",
      log_failure(visit), detail);
}

Html brake_notice(const Node& gate) {
  if (gate["restored"].is_true()) {
    return notice("bad", "The store was restored. No write runs until an operator reconciles it.");
  }
  if (gate["paused"].is_true()) return notice("wait", "The gate is paused by an operator.");
  const Html paused = joined(gate["paused_capabilities"]);
  return when(!paused.empty(), notice("wait", html("Paused by an operator: {}", paused)));
}

Html door(const Html& content) {
  return html(R"(<div class="card door"><img src="/icon.svg" alt="" width=44 height=44>{}</div>)",
              content);
}

}  // namespace

Page sign_in_page() {
  return {"Sign in", door(html(R"(<h1>Sign in to Writgate</h1>
<p>Review what AI agents ask to do, and see what was decided.</p>
<button class=primary data-action=signIn autofocus>Sign in with a passkey</button>
<p class=problem role=alert></p>
<p class=aside>No passkey yet? Ask the gate’s operator for a link.</p>)")),
          401};
}

Page enrolment_page() {
  return {"Create your passkey", door(html(R"(<h1>Create your passkey</h1>
<div id=invitation hidden>
<p>This link is for <strong id=invited-name></strong>, as <span id=invited-roles></span>.</p>
<button class=primary data-action=enrol>Create a passkey</button>
<p class=aside>Your device will ask for your fingerprint, face or PIN. It will ask again each time
that you sign in or approve. The link works once.</p></div>
<p class=problem role=alert></p>)"))};
}

Page message_page(int status, const std::string& title, const Html& message) {
  return {title,
          door(html(R"(<h1>{}</h1><p>{}</p><a href="/">Go to the inbox</a>)", title, message)),
          status};
}

HttpResponse lay_out(const Page& page, const Visit* visit) {
  Html bar;
  Html notices;
  if (visit != nullptr) {
    bar = top_bar(*visit);
    notices = html("{}{}", damage_notice(*visit), brake_notice(visit->about));
  }
  // A page with no version of its own watches the notices, and the session, at /pulse.
  const std::string version = visit != nullptr ? page.version + "." + version_of(notices) : "";
  const Html document =
      html(R"(<!doctype html>
<html lang=en><head><meta charset=utf-8>
<meta name=viewport content="width=device-width, initial-scale=1">
<title>{} · Writgate</title>
<link rel=icon href="/icon.svg"><link rel=stylesheet href="/console.css">
<script type=module src="/console.js"></script></head>
<body>{}<main id=main data-version="{}" data-watch="{}"><div id=news role=status tabindex=-1></div>
<div id=changed role=status><button class=primary data-action=refresh hidden>Something has changed. Refresh</button></div>{}
<noscript><p class="notice bad">Passkeys need JavaScript.</p></noscript>
{}</main></body></html>
)",
           page.title, bar, version, when(page.version.empty(), "/pulse"), notices, page.content);
  HttpResponse reply{page.status, "text/html; charset=utf-8", document.markup()};
  if (!version.empty()) reply.headers["X-Version"] = version;
  return reply;
}

}  // namespace writgate::console
