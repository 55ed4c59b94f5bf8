#pragma once

#include <string>
#include <string_view>

namespace wg::store {

// Whether `location` was meant for a server, however badly it is spelled. It may then hold a
// password, and must never be quoted or taken for a file's name.
[[nodiscard]] bool names_a_server(std::string_view location);

struct PostgresAddress {
  // Throws Fault::invalid, quoting nothing, unless `location` is a URL with only one reading.
  explicit PostgresAddress(std::string location);

  std::string url;     // for libpq: without the parameter `schema`
  std::string schema;  // quoted for SQL, or empty to follow the session's search_path
  std::string label;   // for messages: its hosts, ports and database alone
};

}  // namespace wg::store
