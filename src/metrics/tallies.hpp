#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <forward_list>
#include <mutex>
#include <span>

#include "json/value.hpp"

// What the metrics are made of. Any thread may add to one, or read it, but not during `clear`.
namespace wg::metrics {

constexpr auto kRelaxed = std::memory_order_relaxed;

constexpr std::array<std::uint64_t, 18> kNanosecondBounds{
    25'000,      50'000,      100'000,       250'000,       500'000,        1'000'000,
    2'500'000,   5'000'000,   10'000'000,    25'000'000,    50'000'000,     100'000'000,
    250'000'000, 500'000'000, 1'000'000'000, 2'500'000'000, 10'000'000'000, 30'000'000'000};

class Histogram {
 public:
  Histogram() = default;  // of nanoseconds, shown as seconds
  explicit Histogram(std::span<const std::uint64_t> bounds) : bounds_(bounds), exponent_(0) {}

  void add(std::uint64_t value) {
    const auto bound = std::lower_bound(bounds_.begin(), bounds_.end(), value);
    counts_[bound - bounds_.begin()].fetch_add(1, kRelaxed);
    sum_.fetch_add(value, kRelaxed);
  }

  void clear() {
    for (auto& count : counts_) count.store(0, kRelaxed);
    sum_.store(0, kRelaxed);
  }

  // The count is the sum of the buckets, so that the two agree while others add.
  [[nodiscard]] json::Object to_json() const {
    json::Array buckets;
    std::uint64_t count = 0;
    for (std::size_t i = 0; i < bounds_.size(); ++i) {
      count += counts_[i].load(kRelaxed);
      buckets.emplace_back(json::Object{{"count", count}, {"le", scaled(bounds_[i])}});
    }
    return {{"buckets", std::move(buckets)},
            {"count", count + counts_[bounds_.size()].load(kRelaxed)},
            {"sum", scaled(sum_.load(kRelaxed))}};
  }

 private:
  [[nodiscard]] Decimal scaled(std::uint64_t value) const {
    return Decimal::parse(fmt::format("{}e{}", value, exponent_)).value();
  }

  std::span<const std::uint64_t> bounds_ = kNanosecondBounds;
  int exponent_ = -9;
  std::array<std::atomic<std::uint64_t>, kNanosecondBounds.size() + 1> counts_{};
  std::atomic<std::uint64_t> sum_ = 0;
};

// One counter for each set of labels, in a hash table that only grows.
class LabelledCounter {
 public:
  using Labels = std::array<std::string_view, 3>;
  explicit LabelledCounter(Labels names) : names_(names) {}

  void add(const Labels& labels) {
    std::size_t hash = 0;
    for (const auto label : labels) hash = hash * 31 + std::hash<std::string_view>()(label);
    std::atomic<Tally*>& chain = chains_[hash % chains_.size()];
    Tally* tally = find(chain, labels);
    (tally != nullptr ? tally->count : insert(chain, labels)).fetch_add(1, kRelaxed);
  }

  void clear() {
    for (Tally& tally : all_) tally.count.store(0, kRelaxed);
    others_.store(0, kRelaxed);
  }

  json::Array to_json() {
    std::vector<std::pair<Labels, std::uint64_t>> counts;
    if (const std::uint64_t count = others_.load(kRelaxed); count > 0) {
      counts.emplace_back(Labels{"(other)", "(other)", "(other)"}, count);
    }
    const std::lock_guard lock(mutex_);
    for (const Tally& tally : all_) counts.emplace_back(tally.view(), tally.count.load(kRelaxed));
    std::sort(counts.begin(), counts.end());
    json::Array list;
    for (const auto& [labels, count] : counts) {
      json::Object item{{"count", count}};
      for (std::size_t i = 0; i < names_.size() && !names_[i].empty(); ++i) {
        item.set(names_[i], labels[i]);
      }
      list.emplace_back(std::move(item));
    }
    return list;
  }

 private:
  // Only policies add labels, and a long life could see many.
  static constexpr std::size_t kMaxTallies = 4096;

  struct Tally {
    Tally(const Labels& given, Tally* rest)
        : labels{std::string(given[0]), std::string(given[1]), std::string(given[2])}, next(rest) {}
    [[nodiscard]] Labels view() const { return {labels[0], labels[1], labels[2]}; }

    const std::array<std::string, 3> labels;
    Tally* const next;
    std::atomic<std::uint64_t> count = 0;
  };

  static Tally* find(const std::atomic<Tally*>& chain, const Labels& labels) {
    Tally* tally = chain.load(std::memory_order_acquire);
    while (tally != nullptr && tally->view() != labels) tally = tally->next;
    return tally;
  }

  std::atomic<std::uint64_t>& insert(std::atomic<Tally*>& chain, const Labels& labels) {
    const std::lock_guard lock(mutex_);
    if (Tally* known = find(chain, labels)) return known->count;
    if (size_ == kMaxTallies) return others_;
    try {
      chain.store(&all_.emplace_front(labels, chain.load()), std::memory_order_release);
    } catch (const std::bad_alloc&) {
      return others_;  // a decision that is already durable must still reach its caller
    }
    ++size_;
    return all_.front().count;
  }

  const Labels names_;
  std::array<std::atomic<Tally*>, 256> chains_{};
  std::mutex mutex_;
  std::forward_list<Tally> all_;
  std::size_t size_ = 0;
  std::atomic<std::uint64_t> others_ = 0;
};

}  // namespace wg::metrics
