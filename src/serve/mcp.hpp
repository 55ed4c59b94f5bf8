#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

// What both sides of the Model Context Protocol share.
namespace writgate::serve::mcp {

// In this revision each request stands alone. The older ones start with `initialize`.
constexpr std::string_view kVersion = "2026-07-28";
constexpr std::array<std::string_view, 4> kOlderVersions{"2025-11-25", "2025-06-18", "2025-03-26",
                                                         "2024-11-05"};
bool is_older_version(std::string_view version);

constexpr const char* kVersionKey = "io.modelcontextprotocol/protocolVersion";
constexpr const char* kCapabilitiesKey = "io.modelcontextprotocol/clientCapabilities";
constexpr const char* kTasksKey = "io.modelcontextprotocol/tasks";

enum ErrorCode {
  kParseError = -32700,
  kInvalidRequest = -32600,
  kMethodNotFound = -32601,
  kInvalidParams = -32602,
  kInternalError = -32603,
  kHeaderMismatch = -32020,
  kMissingCapability = -32021,
  kUnsupportedVersion = -32022,
  kUrlElicitationRequired = -32042,  // of 2025-11-25
};

// Each of `id`, `result` and `data` is JSON.
std::string result_message(std::string_view id, std::string_view result);
std::string error_message(std::string_view id, int code, std::string_view message,
                          std::string_view data = "");
std::string text_block(std::string_view text);
std::string implementation();  // this program's name and version

// The value of an Mcp-Name or Mcp-Param header, which is in base64 if it is not plain.
std::string to_header(std::string_view value);
std::optional<std::string> from_header(std::string_view header);

// Finds the events of a text/event-stream, in a body that keeps growing.
class EventReader {
 public:
  // The data of the next whole event.
  std::optional<std::string> next(std::string_view body);

 private:
  std::size_t line_ = 0;      // where the unread line starts
  std::size_t searched_ = 0;  // how far that line is known to go
  std::string data_;
};

}  // namespace writgate::serve::mcp
