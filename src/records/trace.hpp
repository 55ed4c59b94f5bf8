#pragma once

#include "crypto/secret.hpp"

// W3C Trace Context, which ties a request's records to the trace of the call that made them.
namespace wg::records {

// The header's value in the form of version 00, or "" if it is not valid, since a receiver ignores
// such a header.
std::string traceparent_in(std::string_view header);

// What a trace's records are found by. Takes a traceparent, or a trace id alone, and throws
// Fault::invalid for anything else.
Tag trace_label(const crypto::Secret& secret, std::string_view trace);

}  // namespace wg::records
