#pragma once

#include <atomic>

#include "../http/client.hpp"
#include "settings.hpp"
#include "text.hpp"

namespace writgate::serve {

// Tells one receiver what happens at a gate, as Standard Webhooks. Its place in the log is in a
// file, and moves on only once a notice has been taken.
class Notifier {
 public:
  // A new receiver starts at the log's end. Throws if that place cannot be kept.
  Notifier(Gate& gate, const Settings& settings, const NoticeSettings& receiver);

  // Sends all that is new. Throws at the first that is not taken, which the next call sends again.
  void send_news();

  [[nodiscard]] std::uint64_t delivered() const { return delivered_; }
  [[nodiscard]] std::uint64_t failed() const { return failed_; }

 private:
  struct Notice {
    std::string type;
    std::string occasion;  // tells it from others of its type, in every process alike
    std::string time;
    std::string text;
    Members data;
  };

  void send_records(const std::string& feed, std::string_view filter, double log_size);
  void send_doubts();
  void send_checkpoint(const Node& checkpoint);
  [[nodiscard]] Notice about_request(const Node& source, std::string type,
                                     std::string_view news) const;
  void deliver(const Notice& notice);
  void save();

  Gate& gate_;
  const Settings& settings_;
  const NoticeSettings& receiver_;
  http::Client client_;
  std::string gate_id_;
  std::string file_;
  Doc place_;  // {FEED: the next index, "doubts": those told, "checkpoint": the root told}
  std::string saved_;
  std::atomic<std::uint64_t> delivered_ = 0;
  std::atomic<std::uint64_t> failed_ = 0;
};

}  // namespace writgate::serve
