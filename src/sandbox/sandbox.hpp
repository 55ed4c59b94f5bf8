#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "json/value.hpp"
#include "schema/schema.hpp"

// Runs untrusted code under gVisor, as docs/sandbox.md describes.
namespace wg::sandbox {

inline constexpr std::uint64_t kMebibyte = 1 << 20;
inline constexpr std::size_t kMaxFiles = 64;
inline constexpr std::size_t kMaxInputBytes = 64 * kMebibyte;  // with the files

struct Limits {
  Duration timeout = std::chrono::seconds(5);
  std::uint64_t memory = 256 * kMebibyte;
  std::uint64_t cpus = 1;
  std::uint64_t processes = 64;  // and threads
  std::uint64_t output = kMebibyte;
  std::uint64_t tmp = 16 * kMebibyte;
};

struct Job {
  std::vector<std::string> command;
  std::string_view input;
  std::map<std::string, std::string> files;  // contents, by path under the working folder
  Limits limits;
};

enum class Status { ok, timeout, memory, failed, invalid_output };
std::string_view name_of(Status status);

struct Result {
  Status status = Status::failed;
  std::optional<json::Value> output;      // only when ok
  std::optional<std::int64_t> exit_code;  // only when failed
  std::string message;                    // why it is not ok
  std::string error_excerpt;              // the end of standard error, inert line by line

  [[nodiscard]] json::Value to_json() const;
};

// Throws Fault::invalid for a wrong job, and Fault::sandbox where code cannot be confined.
// It waits for the code, so the caller must hold no ForkGuard.
[[nodiscard]] Result run(const Job& job, const schema::Schema& output);

}  // namespace wg::sandbox
