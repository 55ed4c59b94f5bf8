#include "notices.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "../http/stop.hpp"
#include "bytes.hpp"
#include "lines.hpp"
#include "user.hpp"

namespace writgate::serve {
namespace {

constexpr std::chrono::seconds kDeliveryTime{15};
constexpr std::size_t kMaxPlaceSize = std::size_t{8} << 20;

// The searches of the log that an event comes from.
struct Feed {
  const char* name;
  const char* event;
  const char* filter;
};
constexpr std::array<Feed, 3> kFeeds{{{"waiting", "waiting", R"({"outcome": "needs_approval"})"},
                                      {"votes", "decided", R"({"type": "approval"})"},
                                      {"closures", "decided", R"({"type": "closure"})"}}};

void replace_file(const std::filesystem::path& file, std::string_view text) {
  const std::string draft = fmt::format("{}.{}", file.string(), random_id());
  std::error_code unused;
  std::filesystem::create_directories(file.parent_path(), unused);
  const http::Descriptor written(
      ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  const bool kept = written.get() >= 0 && write_all(written, text, {}) == text.size() &&
                    ::fsync(written.get()) == 0 && ::rename(draft.c_str(), file.c_str()) == 0;
  const int cause = errno;
  if (!kept) {
    ::unlink(draft.c_str());
    throw Error(
        WRITGATE_STORE,
        fmt::format("cannot write in {}: {}; set \"state\" to a folder that serve may write",
                    inert_text(file.parent_path().string()),
                    std::generic_category().message(cause)));
  }
  const http::Descriptor folder(::open(file.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  ::fsync(folder.get());
}

}  // namespace

Notifier::Notifier(Gate& gate, const Settings& settings, const NoticeSettings& receiver)
    : gate_(gate),
      settings_(settings),
      receiver_(receiver),
      client_(receiver.endpoint.url, receiver.endpoint.authorities, std::size_t{64} << 10) {
  const Doc info = gate.call(writgate_gate_info);
  gate_id_ = info["gate"].text();
  const std::string name = sha256_hex(gate_id_ + client_.url().origin() + client_.url().target);
  file_ = fmt::format("{}/notices-{}.json", settings.state, name.substr(0, 16));
  if (std::filesystem::exists(file_)) {
    auto kept = parse_json(read_file(file_, kMaxPlaceSize));
    if (!kept || !is_object(*kept)) {
      throw Error(WRITGATE_STORE,
                  fmt::format("{} is damaged; without it, notices start from now", file_));
    }
    place_ = std::move(*kept);
  }
  for (const Feed& feed : kFeeds) {
    if (receiver.events.contains(feed.event) && !number_of(place_[feed.name])) {
      place_.set_json(fmt::format("/{}", feed.name), info["size"].json());
    }
  }
  save();
}

void Notifier::save() {
  if (place_.json() == saved_) return;
  replace_file(file_, place_.json());
  saved_ = place_.json();
}

void Notifier::send_news() {
  try {
    const Doc log = gate_.call(writgate_gate_log_state);
    for (const Feed& feed : kFeeds) {
      if (!receiver_.events.contains(feed.event)) continue;
      send_records(feed.name, feed.filter, number_of(log["size"]).value_or(0));
    }
    if (receiver_.events.contains("in_doubt")) send_doubts();
    if (receiver_.events.contains("checkpoint")) send_checkpoint(log["checkpoint"]);
  } catch (const std::exception&) {
    save();
    throw;
  }
  save();
}

void Notifier::send_records(const std::string& feed, std::string_view filter, double log_size) {
  // After a restore, the log is shorter than it was.
  const double start = std::min(number_of(place_[feed]).value_or(0), log_size);
  place_.set_json('/' + feed, fmt::format("{:.0f}", start));
  Doc options = Doc::parse(filter);
  for (bool more = start < log_size; more;) {
    options.set_json("/from", place_[feed].json());
    const Doc page = gate_.call(writgate_gate_log_search, options);
    for (const Node& record : page["records"]) {
      place_.set_json('/' + feed, record["index"].json());
      if (http::is_stopping()) return;
      if (feed == "waiting") {
        deliver(about_request(record, "request.waiting", "waits for approval"));
        continue;
      }
      const std::string_view vote = record["decision"].text();
      Notice notice = about_request(record, "request.decided",
                                    vote == "approve"   ? "has an approval"
                                    : vote == "decline" ? "was declined"
                                                        : "has ended unanswered");
      notice.data.text("decision", vote.empty() ? record["reasons"][0]["code"].text() : vote);
      deliver(notice);
    }
    place_.set_json('/' + feed, page["next"].json());
    more = page["more"].is_true();
  }
}

// A write falls in doubt when its lease ends, which makes no record.
void Notifier::send_doubts() {
  const std::vector<std::string> before = words_in(place_["doubts"]);
  const std::set<std::string> told(before.begin(), before.end());
  std::vector<std::string> open;
  Doc options = Doc::parse(R"({"state": "in_doubt"})");
  for (bool more = true; more;) {
    const Doc page = gate_.call(writgate_gate_requests, options);
    for (const Node& card : page["requests"]) {
      open.push_back(text_of(card["request"]));
      if (told.contains(open.back())) continue;
      if (http::is_stopping()) return;
      deliver(about_request(card, "request.in_doubt", "is in doubt: it may or may not have run"));
      if (!place_["doubts"].exists()) place_.set_json("/doubts", "[]");
      place_.set("/doubts/-", open.back());
    }
    options.set_json("/from", page["next"].json());
    more = page["more"].is_true();
  }
  place_.set_json("/doubts", json_list(open));
}

void Notifier::send_checkpoint(const Node& checkpoint) {
  if (!checkpoint["note"].exists() || checkpoint["root"].text() == place_["checkpoint"].text())
    return;
  Notice notice{
      .type = "log.checkpoint",
      .occasion = text_of(checkpoint["root"]),
      .time = text_of(checkpoint["time"]),
      .text = fmt::format("The log has a checkpoint of {} records.", checkpoint["size"].text())};
  for (const char* name : {"note", "size", "root"}) notice.data.json(name, checkpoint[name].json());
  deliver(notice);
  place_.set("/checkpoint", checkpoint["root"].text());
}

// It takes only the names that the operator chose, so holds no argument, user or fact.
Notifier::Notice Notifier::about_request(const Node& source, std::string type,
                                         std::string_view news) const {
  const std::string_view request = source["request"].text();
  std::string text = fmt::format("{} by {} {} ({}).", source["capability"].text(),
                                 source["agent"].text(), news, request);
  replace_all(text, "&", "&amp;");  // Slack's markup
  replace_all(text, "<", "&lt;");
  replace_all(text, ">", "&gt;");
  Notice notice{
      .type = std::move(type),
      .occasion = fmt::format("{} {} {}", request, source["index"].text(), source["time"].text()),
      .time = text_of(source["time"]),
      .text = std::move(text)};
  for (const char* name : {"request", "agent", "capability", "deadline"}) {
    if (source[name].exists()) notice.data.json(name, source[name].json());
  }
  if (const std::string link = link_to(settings_, request); !link.empty()) {
    notice.data.text("url", link);
    notice.text += ' ' + link;
  }
  return notice;
}

void Notifier::deliver(const Notice& notice) {
  const std::string id =
      "msg_" + sha256_hex(gate_id_ + notice.type + notice.occasion).substr(0, 32);
  const std::string now = std::to_string(std::time(nullptr));
  Members body;
  body.text("type", notice.type).text("timestamp", notice.time).text("text", notice.text);
  body.json("data", Members(notice.data).text("gate", gate_id_).str());
  const std::string signature =
      hmac_sha256(receiver_.key, fmt::format("{}.{}.{}", id, now, body.str()));
  const http::Exchange exchange =
      client_.send({"POST",
                    client_.url().target,
                    {{"Content-Type", "application/json"},
                     {"User-Agent", "writgate"},
                     {"webhook-id", id},
                     {"webhook-timestamp", now},
                     {"webhook-signature", "v1," + to_base64(signature)}},
                    body.str()},
                   http::Clock::now() + kDeliveryTime);
  const bool answered =
      exchange.end == http::Exchange::answered || exchange.end == http::Exchange::too_large;
  if (answered && exchange.response.status / 100 == 2) {
    ++delivered_;
    return;
  }
  ++failed_;
  throw std::runtime_error(answered ? fmt::format("it answered HTTP {}", exchange.response.status)
                                    : exchange.problem);
}

}  // namespace writgate::serve
