#include "show.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace writgate::cli {
namespace {

void print_line(std::string_view label, std::string_view value) {
  fmt::print("  {:<11} {}\n", label, value);
}

}  // namespace

std::string shown(const Node& node) {
  const std::string_view json = node.inert();
  if (!json.starts_with('"')) return std::string(json);
  std::string text;
  for (std::size_t i = 1; i + 1 < json.size(); ++i) {
    if (json[i] == '\\' && (json[i + 1] == '"' || json[i + 1] == '\\')) ++i;
    text += json[i];
  }
  return text;
}

std::string shown_time(const Node& time) {
  return time.exists() ? shown(time).substr(0, 19) + "Z" : "";
}

std::string shown_list(const Node& array) {
  std::string text;
  for (const Node& item : array) text += (text.empty() ? "" : ", ") + shown(item);
  return text;
}

std::string reason_names(const Node& reasons) {
  std::string names;
  for (const Node& reason : reasons) {
    const std::string name = shown(reason[reason["rule"].exists() ? "rule" : "code"]);
    if ((" " + names).ends_with(" " + name)) continue;  // such as each of several invalid_args
    names += (names.empty() ? "" : " ") + name;
  }
  return names;
}

void print_field(std::string_view label, std::string_view value) {
  if (!value.empty()) print_line(label, value);
}

void print_members(std::string_view label, const Node& object) {
  for (std::size_t i = 0; i < object.size(); ++i) {
    const std::string_view name = object.name(i);
    // A JSON Pointer is a C string, so it cannot name such a member; the whole is shown instead.
    if (name.find('\0') != std::string_view::npos) return print_line(label, object.inert());
    print_line(i == 0 ? label : "",
               fmt::format("{}: {}", shown(Doc().set("", name)), object[name].inert()));
  }
}

void print_totals(const Node& totals) {
  std::string_view label = "totals";
  for (const Node& total : totals) {
    print_field(std::exchange(label, ""),
                fmt::format("{}{}: {} so far + {} now, limit {} ({}{})", shown(total["limit"]),
                            shown(total["key"]), shown(total["total"]), shown(total["amount"]),
                            shown(total["max"]), shown(total["window"]),
                            total["all_tenants"].is_true() ? ", all tenants" : ""));
  }
}

void print_reasons(const Node& reasons) {
  std::string_view label = "because";
  for (const Node& reason : reasons) {
    const std::string rule = reason["rule"].exists() ? " " + shown(reason["rule"]) : "";
    print_line(std::exchange(label, ""),
               fmt::format("{} [{}{}]", shown(reason["message"]), shown(reason["code"]), rule));
  }
}

void print_writ(const Node& writ) {
  if (!writ.exists()) return;
  print_field("task", writ["words"].exists() ? writ["words"].inert() : "");
  for (const Node& link : writ["links"]) {
    const std::string parties =
        link["to"].exists()
            ? "handed to the key " + shown(link["to"])
            : fmt::format(
                  "from {} to {}{}",
                  writ["issuer"].exists() ? shown(writ["issuer"]) : "the key " + shown(link["key"]),
                  shown(writ["agent"]),
                  writ["user"].exists() ? ", for " + shown(writ["user"]) : "");
    print_field("writ", fmt::format("{}, {}, until {}{}", shown(link["id"]), parties,
                                    shown_time(link["expires"]),
                                    link["revoked"].json() == "true" ? ", revoked" : ""));
    print_members("  grants", link["grant"]);
    print_members("  used", link["used"]);
  }
}

std::string shown_operator(const Node& by) { return shown(by) + " (typed, not signed)"; }

void print_proposal(const Node& answer) {
  fmt::print(
      "Nothing has changed yet. {0} more of the owners must sign the change {1}:\n"
      "  writgate change sign {1} --key KEY\n",
      shown(answer["needs"]), shown(answer["change"]));
}

void print_hold(const Node& held) {
  if (!held.exists()) return;
  print_field(
      "held by",
      shown(held["by"]) + (held["until"].exists() ? ", until " + shown_time(held["until"]) : ""));
}

void print_outcome(const Node& outcome) {
  fmt::print("{}\n", shown(outcome["outcome"]));
  print_field("request", shown(outcome["request"]));
  print_field("policy", shown(outcome["policy"]));
  print_reasons(outcome["reasons"]);
  print_hold(outcome["held"]);
  print_field("changed", shown_list(outcome["changed"]));
  print_field("attempt", shown(outcome["attempt"]));
  print_field("args", outcome["args"].inert());
  print_field("deadline", shown_time(outcome["deadline"]));
  if (outcome["retry_after"].exists())
    print_field("retry in", shown(outcome["retry_after"]) + " s");
  print_field("state", shown(outcome["state"]));
  print_field("result", outcome["result"].inert());
  print_field("receipt", shown(outcome["receipt"]));
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.at(0).size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i)
      line += fmt::format("{:<{}}", row[i], widths[i] + 2);
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

}  // namespace writgate::cli
