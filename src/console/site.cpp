#include "site.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "pages.hpp"

namespace writgate::console {
namespace {

#include "assets.inc"

constexpr std::string_view kRequestsPath = "/requests/";
constexpr std::string_view kPoliciesPath = "/policies/";

HttpResponse json_reply(const Doc& answer) {
  return {200, "application/json", std::string(answer.json())};
}

HttpResponse failure(const HttpRequest& request, int status, const std::string& message) {
  if (!request.is_post) return lay_out(message_page(status, "That did not work", message), nullptr);
  return {status, "application/json", std::string(Doc().set("/error", message).json())};
}

bool same_secret(std::string_view a, std::string_view b) {
  unsigned difference = a.size() == b.size() ? 0 : 1;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) difference |= a[i] ^ b[i];
  return difference == 0;
}

// The status and the words for a call that threw.
std::pair<int, std::string> describe_problem(const std::exception& problem) {
  const auto* error = dynamic_cast<const Error*>(&problem);
  const writgate_status status = error != nullptr ? error->status() : WRITGATE_INTERNAL;
  if (status == WRITGATE_INVALID) return {400, problem.what()};
  if (status == WRITGATE_REFUSED) return {403, problem.what()};
  tell_operator(problem.what());
  return {500, "The gate could not answer. Try again, and tell its operator, who can see why."};
}

HttpResponse route(const Visit& visit) {
  const std::string& path = visit.request.path;
  const auto show = [&](const Page& page) { return lay_out(page, &visit); };
  if (path == "/pulse") return show({});
  if (visit.about["tenants"].is_true() && visit.lacks_tenant()) {
    return show(message_page(403, "Your passkey has no tenant",
                             "This gate keeps tenants apart. Ask its operator for a new link that "
                             "names yours."));
  }
  if (path == "/") return show(inbox_page(visit));
  if (path == "/decided") return show(decided_page(visit));
  if (path.starts_with(kRequestsPath)) {
    return show(request_page(visit, path.substr(kRequestsPath.size())));
  }
  if (path == "/policies" || path.starts_with(kPoliciesPath)) {
    // A policy may name any tenant.
    if (!visit.audits_whole_gate()) {
      return show(
          message_page(403, "For auditors", "This page is for auditors of the whole gate."));
    }
    return show(path == "/policies" ? policies_page(visit)
                                    : policy_page(visit, path.substr(kPoliciesPath.size())));
  }
  if (path != "/overview" && path != "/search" && path != "/search.csv") {
    return show(message_page(404, "No such page", "Check the address."));
  }
  if (!visit.is_auditor()) {
    return show(
        message_page(403, "For auditors",
                     "This page needs the role auditor, and a tenant if the gate has any."));
  }
  if (path == "/search.csv") return search_file(visit);
  return show(path == "/search" ? search_page(visit) : overview_page(visit));
}

}  // namespace

Site::Site(Gate& gate, std::string origin, Services& services)
    : gate_(gate),
      origin_(std::move(origin)),
      host_(origin_.substr(origin_.rfind('/') + 1)),
      secure_(origin_.starts_with("https:")),
      cookie_name_(secure_ ? "__Host-writgate" : "writgate"),
      services_(services) {
  // Cookies know no ports, and two consoles may share a host.
  if (const auto colon = host_.find(':'); colon != std::string::npos) {
    cookie_name_ += "-" + host_.substr(colon + 1);
  }
}

HttpResponse Site::answer(const HttpRequest& request) const {
  // Another site's name that was pointed at this address gets nothing.
  if (field(request.headers, "host") != host_) {
    return {421, "text/plain; charset=utf-8", fmt::format("This console is at {}\n", origin_)};
  }
  try {
    return request.is_post ? post(request) : get(request);
  } catch (const std::exception& problem) {
    const auto [status, message] = describe_problem(problem);
    return failure(request, status, message);
  }
}

HttpResponse Site::get(const HttpRequest& request) const {
  if (request.path == "/console.css") return {200, "text/css; charset=utf-8", console_css};
  if (request.path == "/console.js") return {200, "text/javascript; charset=utf-8", console_js};
  if (request.path == "/icon.svg") return {200, "image/svg+xml", icon_svg};
  if (request.path == "/enrol") return lay_out(enrolment_page(), nullptr);
  const std::optional<Doc> person = person_in(request);
  if (!person) return lay_out(sign_in_page(), nullptr);
  try {
    return route(visit_by(*person, request));
  } catch (const std::exception& problem) {
    return problem_page(request, *person, problem);
  }
}

HttpResponse Site::problem_page(const HttpRequest& request, const Node& person,
                                const std::exception& problem) const {
  const auto [status, message] = describe_problem(problem);
  // If a record is damaged, the page then says which.
  if (status == 500) services_.verifier.check_again();
  Doc about;
  try {
    about = gate_.call(writgate_gate_info);
  } catch (const Error&) {
    // It may have lost its policy, and so cannot say whether it keeps tenants apart.
    about.set_json("/had_tenants", "true");
  }
  const Visit visit(gate_, services_, request, person, std::move(about));
  return lay_out(message_page(status, "That did not work", message), &visit);
}

Visit Site::visit_by(const Node& person, const HttpRequest& request) const {
  return {gate_, services_, request, person, gate_.call(writgate_gate_info)};
}

// Stopping a write is safe whatever the log has lost. Letting one run or freeing one is not.
void Site::check_log_allows(const Node& votes) const {
  if (!Verifier::is_failure(services_.verifier.verdict())) return;
  for (const Node& vote : votes) {
    const std::string_view decision = vote["decision"].text();
    if (decision == "decline" || decision == "cancel") continue;
    throw Error(WRITGATE_REFUSED,
                "nothing can be approved or resolved while the log fails verification");
  }
}

// A passkey call's body is the options of one call to the gate, less the origin and the session.
HttpResponse Site::post(const HttpRequest& request) const {
  if (field(request.headers, "origin") != origin_) {
    return failure(request, 403, "this call did not come from the console's own page");
  }
  Doc options = Doc::parse(request.body);
  options.set("/origin", origin_);
  if (request.path == "/api/sign-in") return sign_in(options);
  if (request.path == "/api/enrol") {
    return json_reply(gate_.call(writgate_gate_passkey_enrol, options));
  }

  const std::optional<Doc> person = person_in(request);
  if (!person) return failure(request, 401, "your session has ended; reload the page and sign in");
  if (!same_secret(field(request.headers, "x-csrf-token"), (*person)["csrf"].text())) {
    return failure(request, 403, "this page belongs to an earlier session; reload it");
  }
  if (request.path == "/api/progress" || request.path == "/api/selection") {
    const Visit visit = visit_by(*person, request);
    return json_reply(request.path == "/api/progress" ? progress_report(visit, options["requests"])
                                                      : selection_report(visit, options["terms"]));
  }
  options.set("/session", session_in(request));
  if (request.path == "/api/ballot") {
    check_log_allows(options["votes"]);
    return json_reply(gate_.call(writgate_gate_passkey_ballot, options));
  }
  if (request.path == "/api/vote") {
    check_log_allows(options["statements"]);
    return json_reply(gate_.call(writgate_gate_passkey_vote, options));
  }
  if (request.path != "/api/sign-out") return failure(request, 404, "there is no such call");
  HttpResponse reply = json_reply(
      gate_.call(writgate_gate_passkey_sign_out, Doc().set("/session", session_in(request))));
  reply.headers["Set-Cookie"] = cookie("") + "; Max-Age=0";
  return reply;
}

HttpResponse Site::sign_in(const Doc& options) const {
  const Doc answer = gate_.call(writgate_gate_passkey_sign_in, options);
  if (!answer["session"].exists()) return json_reply(answer);
  // The session goes only into the cookie, where no script can read it.
  HttpResponse reply = json_reply(Doc());
  reply.headers["Set-Cookie"] = cookie(answer["session"].text());
  return reply;
}

std::string Site::cookie(std::string_view session) const {
  return fmt::format("{}={}; Path=/; HttpOnly; SameSite=Lax{}", cookie_name_, session,
                     secure_ ? "; Secure" : "");
}

std::string Site::session_in(const HttpRequest& request) const {
  const std::string cookies = "; " + field(request.headers, "cookie");
  const std::string start = "; " + cookie_name_ + "=";
  const std::size_t at = cookies.find(start);
  if (at == std::string::npos) return "";
  const std::string rest = cookies.substr(at + start.size());
  return rest.substr(0, rest.find(';'));
}

std::optional<Doc> Site::person_in(const HttpRequest& request) const {
  try {
    return gate_.call(writgate_gate_passkey_session,
                      Doc().set("/origin", origin_).set("/session", session_in(request)));
  } catch (const Error& error) {
    if (error.status() != WRITGATE_REFUSED && error.status() != WRITGATE_INVALID) throw;
    return std::nullopt;
  }
}

}  // namespace writgate::console
