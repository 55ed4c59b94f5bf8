#include "results.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "parts.hpp"

namespace writgate::console {
namespace {

// All of it is safe to show: it has no control or invisible character.
struct Row {
  std::string index;
  std::string time;
  std::string event;
  std::string state;
  std::string request;
  std::string what;
  std::string resource;
  Amount amount;
  std::string who;
  std::string signed_by;  // owners
  std::string user;
  std::string tenant;
  std::string why;
  std::string evidence;  // "erased" or "tampered", if it is gone
  std::string title;
  std::string changes;
  Html aside;  // what only the page says
};

std::string first_of(const Node& record, std::initializer_list<const char*> members) {
  for (const char* member : members) {
    if (!shown(record[member]).empty()) return shown(record[member]);
  }
  return "";
}

std::string names_of(const Node& array) {
  std::string names;
  for (const Node& name : array) names += (names.empty() ? "" : ", ") + shown(name);
  return names;
}

std::string refusals_in(const Node& summary) {
  const Node refusals = summary["refusals"];
  std::string counts;
  for (std::size_t i = 0; i < refusals.size(); ++i) {
    counts += fmt::format("{}{} × {}", counts.empty() ? "" : ", ",
                          grouped(count_of(refusals[refusals.name(i)])),
                          shown(Doc().set("/code", refusals.name(i))["code"]));
  }
  return counts;
}

// For the row of an approval.
void note_if_ended(Row& row, const Node& review) {
  if (review["changed"].exists() && row.time < review["time"].text()) {
    row.aside = changes_in_words(review["changed"]);
  } else if (review["outdated"].is_true()) {
    row.aside = "its resource changed";
  }
  if (!row.aside.empty()) row.why = "this approval ended";
}

std::string changes_in_line(const Node& card) {
  std::string line;
  for (const Change& change : changes_of(card)) {
    line += fmt::format("{}{}: {} to {}", line.empty() ? "" : "; ", change.name,
                        change.was.value_or("not set"), change.is.value_or("not set"));
  }
  const std::uint64_t more = count_of(card["more_changes"]);
  return more == 0 ? line : fmt::format("{}; {}", line, counted(more, "more change"));
}

class RowMaker {
 public:
  RowMaker(const Visit& visit, const std::vector<Node>& records, bool by_request)
      : visit_(visit), by_request_(by_request), reviews_(visit.reviews_for(records)) {}

  // None for a request that this person may not see.
  std::optional<Row> operator()(const Node& record) {
    Row row{.index = shown(record["index"]),
            .time = shown(record["time"]),
            .event = shown(Doc().set("/event", event_of(record))["event"]),
            .request = shown(record["request"]),
            .what = subject_of(record),
            .resource = shown(record["resource"]),
            .amount = Amount::of(record),
            .who = first_of(record, {"approver", "by", "agent"}),
            .signed_by = names_of(record["signed_by"]),
            .user = shown(record["user"]),
            .tenant = shown(record["tenant"]),
            .why = reason_names(record["reasons"]) + refusals_in(record)};
    if (record["approvals"].exists()) row.why = "approved";
    const bool is_persons = record["decision"].exists() || record["type"].text() == "resolution" ||
                            (record["type"].text() == "closure" && record["erased"].is_true());
    if (is_persons) row.who = first_of(record, {"approver", "by"});
    if (record["type"].text() == "result") row.who = "the executor";
    for (const char* gone : {"erased", "tampered"}) {
      if (record[gone].is_true()) row.evidence = gone;
    }
    if (row.request.empty()) return row;

    const auto found = reviews_.find(row.request);
    if (found == reviews_.end()) return std::nullopt;
    const Node& review = found->second;
    // A later envelope with the same id may have been turned away for other arguments.
    if (by_request_) row.amount = Amount::of(review);
    const Node card = by_request_ || !record["outcome"].exists() ? review["card"] : record["card"];
    row.title = shown(card["title"]);
    row.changes = changes_in_line(card);
    row.state = progress_of(review);
    if (by_request_) {
      row.event = "";
      row.what = shown(review["capability"]);
      row.resource = shown(review["resource"]);
      row.who = shown(review["agent"]);
      row.why = reason_names(review["reasons"]);
      if (row.state == "held") row.why = "held by " + shown(review["held"]["by"]);
      if (record["type"].text() == "carry") {
        row.aside =
            html("Carried over at this time. It dates from {}.", clock_time(review["time"]));
      }
    } else if (row.event == "approve") {
      note_if_ended(row, review);
    }
    return row;
  }

 private:
  std::string subject_of(const Node& record) {
    if (record["type"].text() == "key") {
      if (!keys_) keys_ = visit_.call(writgate_gate_key_list);
      std::string owner;
      for (const Node& key : (*keys_)["keys"]) {
        if (key["kid"].text() == record["key"].text()) owner = shown(key["owner"]);
      }
      std::string role = shown(record["role"]);
      std::ranges::replace(role, '_', ' ');
      return fmt::format("{}: {} key {}", shown(record["action"]), role,
                         owner.empty() ? shown(record["key"]) : "of " + owner);
    }
    if (record["type"].text() == "owners") {
      return fmt::format("any {} of {}", shown(record["quorum"]), names_of(record["names"]));
    }
    if (record["type"].text() == "revocation") return "writ " + shown(record["writ"]);
    if (record["records"].exists()) return counted(record["records"].size(), "record");
    return record["outcome"].exists() ? shown(record["capability"])
                                      : first_of(record, {"capability", "policy", "status"});
  }

  const Visit& visit_;
  bool by_request_;
  const Visit::Reviews reviews_;
  std::optional<Doc> keys_;
};

Html row_markup(const Row& row, const Node& record) {
  std::string what = row.title;
  if (what.empty()) what = row.what.empty() ? "request" : row.what;
  const auto small = [](const Html& words) {
    return when(!words.empty(), html(" <small>{}</small>", words));
  };
  const bool says_more = !row.state.empty() && plain_words(row.state) != plain_words(row.event);
  return html(
      "<tr><td>{}<td>{}{}<td>{}{}{}<td class=number>{}<td>{}{}{}<td class=cause>{}{}{}{}</tr>",
      clock_time(record["time"]), when(!row.event.empty(), badge(row.event)),
      when(says_more, html("{}{}", when(!row.event.empty(), ", now "), badge(row.state))),
      row.request.empty() ? Html(row.what)
                          : html(R"(<a href="/requests/{}">{}</a>)", row.request, what),
      when(!row.resource.empty(), html(" <code>{}</code>", row.resource)), small(row.changes),
      row.amount.text(),
      row.request.empty() && record["by"].exists() ? author_of(record) : Html(row.who),
      when(!row.user.empty(), html(" <small>for {}</small>", row.user)),
      when(!row.tenant.empty(), html(" <small>tenant {}</small>", row.tenant)), row.why,
      small(row.aside), when(row.evidence == "erased", html(" <small>erased</small>")),
      when(row.evidence == "tampered", html(R"( <span class="badge bad">Tampered with</span>)")));
}

// A spreadsheet takes a cell that starts with one of these for a formula.
std::string csv_cell(const std::string& text) {
  const std::size_t first = text.find_first_not_of(' ');
  const bool is_formula = first != std::string::npos &&
                          std::string_view("=+-@").find(text[first]) != std::string_view::npos;
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

}  // namespace

Html results_table(const Visit& visit, const std::vector<Node>& records, bool by_request) {
  RowMaker row_of(visit, records, by_request);
  Html rows;
  for (const Node& record : records) {
    if (const std::optional<Row> row = row_of(record)) rows += row_markup(*row, record);
  }
  return when(!rows.empty(),
              html("<div class=card><table class=records><thead><tr><th>Time<th>{}<th>What"
                   "<th class=number>Amount<th>Who<th>Why</thead>{}</table></div>",
                   by_request ? "State" : "Event", rows));
}

std::string results_csv(const Visit& visit, const std::vector<Node>& records, bool by_request) {
  // Without the byte order mark, Excel does not read it as UTF-8.
  std::string text =
      "\xef\xbb\xbfrecord,time,event,state,request,what,resource,amount,currency,who,user,tenant,"
      "why,evidence,signed_by,title,changes,warning\r\n";
  const std::string warning = log_failure(visit);
  RowMaker row_of(visit, records, by_request);
  for (const Node& record : records) {
    const std::optional<Row> row = row_of(record);
    if (!row) continue;
    for (const std::string& cell :
         {row->index, row->time, row->event, row->state, row->request, row->what, row->resource}) {
      text += csv_cell(cell) + ',';
    }
    text += row->amount.number;  // only digits, with a point and a sign
    for (const std::string& cell :
         {row->amount.currency, row->who, row->user, row->tenant, row->why, row->evidence,
          row->signed_by, row->title, row->changes, warning}) {
      text += ',' + csv_cell(cell);
    }
    text += "\r\n";
  }
  return text;
}

}  // namespace writgate::console
