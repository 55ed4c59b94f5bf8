#include "meter.hpp"

#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>

namespace writgate::cli {

Meter::Meter(std::string activity)
    : activity_(std::move(activity)), on_terminal_(isatty(STDERR_FILENO) != 0) {}

Meter::~Meter() {
  if (shown_) std::fputs("\r\x1b[K", stderr);
}

std::int32_t Meter::show(void* meter, std::uint64_t done, std::uint64_t total) {
  auto& self = *static_cast<Meter*>(meter);
  const auto now = std::chrono::steady_clock::now();
  if (!self.on_terminal_ || now < self.due_) return 0;
  self.due_ = now + std::chrono::milliseconds(200);
  self.shown_ = true;
  std::fprintf(stderr, "\r%s: %" PRIu64 "%s", self.activity_.c_str(),
               total > 0 ? std::min(done, total) * 100 / total : done >> 20,
               total > 0 ? "%" : " MiB");
  return 0;
}

}  // namespace writgate::cli
