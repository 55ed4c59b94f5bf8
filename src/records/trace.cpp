#include "records/trace.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace wg::records {
namespace {

// "VERSION-TRACE-PARENT-FLAGS"
constexpr std::size_t kTraceIdAt = 3;
constexpr std::size_t kTraceIdSize = 32;
constexpr std::size_t kTraceparentSize = 55;

bool is_lower_hex(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_trace_or_span_id(std::string_view text) {
  return is_lower_hex(text) && text.find_first_not_of('0') != std::string_view::npos;
}

}  // namespace

std::string traceparent_in(std::string_view header) {
  if (header.size() < kTraceparentSize) return "";
  const std::string_view version = header.substr(0, 2);
  // A later version may add fields.
  const bool ends =
      header.size() == kTraceparentSize || (version != "00" && header[kTraceparentSize] == '-');
  const bool is_valid = ends && is_lower_hex(version) && version != "ff" && header[2] == '-' &&
                        is_trace_or_span_id(header.substr(kTraceIdAt, kTraceIdSize)) &&
                        header[35] == '-' && is_trace_or_span_id(header.substr(36, 16)) &&
                        header[52] == '-' && is_lower_hex(header.substr(53, 2));
  return is_valid ? std::string("00").append(header.substr(2, kTraceparentSize - 2)) : "";
}

Tag trace_label(const crypto::Secret& secret, std::string_view trace) {
  if (!traceparent_in(trace).empty()) {
    trace = trace.substr(kTraceIdAt, kTraceIdSize);
  } else if (trace.size() != kTraceIdSize || !is_trace_or_span_id(trace)) {
    fail(Fault::invalid, "{} is not a traceparent, or a trace id of 32 lower-case hex digits",
         quote(trace));
  }
  return secret.tag({"trace", trace});
}

}  // namespace wg::records
