#include "tool_result.hpp"

#include <fmt/format.h>

#include "mcp.hpp"

namespace writgate::serve::mcp {
namespace {

constexpr std::string_view kRepeatNote =
    "That is the result of an earlier call, which this one repeats. It was not run again.";

std::string_view headline(const Outcome& outcome) {
  const Kind kind = outcome.kind();
  if (kind == Kind::needs_approval) {
    return "Not done yet: it waits for a person's approval. Tell the user so.";
  }
  if (kind == Kind::queued)
    return "Not done yet: it is allowed, and waits its turn. Tell the user so.";
  if (kind == Kind::in_doubt) {
    return "It may or may not have happened. Do not try another way; a person has to check.";
  }
  if (kind != Kind::busy) return kind == Kind::denied ? "Denied." : "Rejected.";
  return outcome.retry_after()
             ? "Not known to be done: this request, or another on the same thing, is under way."
             : "Not done: an earlier write on the same thing is in doubt, and a person has to "
               "check.";
}

}  // namespace

std::string describe(const Progress& progress, const Settings& settings) {
  const Outcome& outcome = progress.outcome;
  std::string text(headline(outcome));
  for (const auto& [code, rule, message] : outcome.reasons()) {
    text += fmt::format("\n- {}: {}", rule.value_or(code), message);
  }
  if (const auto wait = outcome.retry_after(); wait && outcome.kind() == Kind::denied) {
    text += fmt::format("\nIt may be allowed in {} seconds.", wait->count());
  }
  if (outcome.find("request")) text += "\nRequest: " + outcome.request();
  if (outcome.kind() == Kind::needs_approval && !settings.console.empty()) {
    text += "\nApprovers can answer at " + link_to(settings, outcome.request());
  }
  if (progress.waits() || outcome.kind() == Kind::in_doubt) {
    text += "\nFor 7 days, the same call with the same arguments only asks how this one stands.";
  }
  return text;
}

Members tool_error(std::string_view text) {
  return Members().json("content", '[' + text_block(text) + ']').json("isError", "true");
}

Members tool_result(const Progress& progress, const Settings& settings, bool for_older_client) {
  const Node outcome = progress.outcome;
  const Node result = outcome["result"];
  const std::string_view state = outcome["state"].text();
  const auto route = settings.routes.find(progress.capability);
  Members members;
  std::string blocks;
  const auto add = [&](std::string_view block) {
    blocks.append(blocks.empty() ? "" : ",").append(block);
  };
  bool is_error = state.empty() ? !progress.waits() : state != "done";

  if (state.empty()) {
    add(text_block(describe(progress, settings)));
  } else if (route != settings.routes.end() && route->second.call.is_tool() &&
             is_array(result["content"])) {
    const std::string_view content = result["content"].json();
    add(content.substr(1, content.size() - 2));
    is_error = is_error || result["isError"].is_true();
    if (const Node data = result["structuredContent"];
        for_older_client ? is_object(data) : data.exists()) {
      members.json("structuredContent", data.json());
    }
  } else {
    // Text alone, since structured content would take money through a client's floats.
    const std::string_view text = result.json() == "null" ? "" : result.text();
    add(text_block(is_error ? fmt::format("Failed, and nothing was changed.\n{}", text)
                            : std::string(text.empty() ? "Done." : text)));
  }
  if (!state.empty() && progress.is_repeat) add(text_block(kRepeatNote));
  if (progress.args_differ) {
    add(
        text_block("This call counts as a retry of that one, but its own arguments were not used. "
                   "That one had: " +
                   progress.args));
  }

  Members meta;
  for (const std::string name : {"outcome", "request", "state", "receipt"}) {
    if (outcome[name].exists()) meta.text("writgate/" + name, outcome[name].text());
  }
  members.json("content", '[' + blocks + ']').json("isError", is_error ? "true" : "false");
  return members.json("_meta", meta.str());
}

}  // namespace writgate::serve::mcp
