// tests/gate/records_test.cpp holds the allowances themselves. These hold what they are for.
#include <filesystem>
#include <future>

#include "faults/trial.hpp"

namespace wg::testing {
namespace {

using namespace std::chrono_literals;

constexpr int kFlooders = 4;

// Floods from several threads, while an honest host works through one customer after another.
class Flood {
 public:
  void run(int count, const std::function<void(int)>& send) {
    std::atomic<int> next = 0;
    std::vector<std::future<void>> flooders;
    flooders.reserve(kFlooders);
    for (int i = 0; i < kFlooders; ++i) {
      flooders.push_back(std::async(std::launch::async, [&] {
        for (int number = next++; number < count; number = next++) {
          send(number);
          if (number % (count / 5) == 0) serve_one_honestly();
        }
      }));
    }
    for (std::future<void>& flooder : flooders) flooder.get();
  }
  void expect(const std::string& envelope, const std::string& answer) {
    const std::string given = told(trial->send(envelope));
    if (given != answer) fail(Fault::internal, "{}, and not {}", given, answer);
  }

  // What the store holds, whatever its kind.
  [[nodiscard]] std::size_t stored_bytes() {
    std::size_t bytes = 0;
    trial->gate->ledger().inspect([&](ledger::View& view) {
      view.rows.each("", [&](const store::Row& row) {
        bytes += row.key.size() + row.value.size();
        return true;
      });
      view.rows.scan({.with_evidence = true}, [&](const store::EntryView& entry) {
        bytes += entry.line.size() + entry.labels.size() + entry.evidence.size();
        return true;
      });
    });
    return bytes;
  }
  // A write-ahead log that readers never let go of would grow with the flood.
  void check_files() {
    std::uintmax_t bytes = 0;
    for (const auto& file : std::filesystem::directory_iterator(trial->home)) {
      std::error_code gone;
      if (const std::uintmax_t size = file.file_size(gone); !gone) bytes += size;
    }
    CHECK(bytes < 2 * stored_bytes() + (std::uintmax_t{64} << 20));
    show_figure(fmt::format("  the gate's folder then holds {} KB", bytes / 1000));
  }

  TimedTrial trial;
  std::atomic<int> honest = 0;

 private:
  void serve_one_honestly() {
    const std::string answer = trial->attempt(honest++ * Trial::kPerCustomer);
    if (answer != "execute") fail(Fault::internal, "an honest refund was {}", answer);
  }
};

TEST_CASE_FIXTURE(Flood, "forged requests leave a fixed number of bytes, and honest ones go on") {
  const std::string genuine = trial->envelope(Trial::refund(0));
  const std::string other = trial->envelope(Trial::refund(1));
  const std::string forged = genuine.substr(0, genuine.rfind('.')) + other.substr(other.rfind('.'));
  const auto stranger = crypto::generate_memory_key(crypto::Algorithm::ed25519);
  const std::string unknown = envelope::sign(*stranger, envelope::kRequestType,
                                             trial->claims({.reason = std::string(10000, 'x')}));
  const std::size_t before = stored_bytes();
  const int count = extent(600, 100000);
  run(count, [&](int number) {
    if (number % 3 == 0) expect(forged, "rejected bad_signature");
    if (number % 3 == 1) expect(unknown, "rejected unknown_key");
    if (number % 3 == 2) expect(fmt::format("junk {}", number), "rejected malformed");
  });
  const std::size_t growth = stored_bytes() - before;
  CHECK(growth < 3 * 32000);  // each kind of refusal has its own allowance
  CHECK(trial->audit().unfinished == 0);
  CHECK(honest == 5);
  show_figure(fmt::format("{} forged requests on {}: {} KB stored", count, trial->store_name,
                          growth / 1000));
  check_files();
}

// A denial without a record leaves a memo, for as long as its envelope could be sent again.
TEST_CASE_FIXTURE(Flood, "denied requests under new ids grow the store by the allowance alone") {
  const auto rogue = trial->new_key(records::Role::agent, "rogue");
  const auto send = [&](const std::string& id, std::size_t size) {
    json::Value claims = trial->claims({.id = id, .reason = std::string(size, 'x')});
    claims.object().set("iss", "rogue");
    expect(envelope::sign(*rogue, envelope::kRequestType, claims), "denied agent_not_allowed");
  };
  const std::size_t before = stored_bytes();
  constexpr int kWaves = 5;
  constexpr auto kPause = 400s;
  const int each = extent(150, 10000);
  for (int wave = 0; wave < kWaves; ++wave) {
    trial.jump(kPause);
    // Large requests use the allowance up quickly, and to the byte.
    for (std::size_t size = 600000, i = 0; size > 3000; ++i) {
      const auto records = [&] {
        return trial->gate->ledger().inspect(
            [](const ledger::View& view) { return view.head.size; });
      };
      const std::uint64_t earlier = records();
      send(fmt::format("large-{}-{}", wave, i), size);
      if (records() == earlier) size /= 2;
    }
    run(each, [&](int number) { send(fmt::format("small-{}-{}", wave, number), 10); });
  }
  int memos = 0;
  trial->gate->ledger().inspect([&](ledger::View& view) {
    view.rows.each(ledger::kUnloggedPrefix, [&](const store::Row& /*row*/) { return ++memos > 0; });
  });
  CHECK(memos > each / 2);
  CHECK(memos < each * 2);
  const std::size_t growth = stored_bytes() - before;
  const std::size_t allowance = (1000 + (kWaves - 1) * kPause.count()) * 4096;
  CHECK(growth < allowance + 200000 + 100 * static_cast<std::size_t>(memos));
  CHECK(trial->audit().unfinished == 0);
  CHECK(honest == 5 * kWaves);
  show_figure(fmt::format("{} denied requests on {}: {} KB stored, of {} KB allowed; {} memos",
                          kWaves * each, trial->store_name, growth / 1000, allowance / 1000,
                          memos));
  check_files();
}

}  // namespace
}  // namespace wg::testing
