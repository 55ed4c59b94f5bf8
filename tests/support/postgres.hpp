#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/file.hpp"

namespace wg::testing {

// A private PostgreSQL server, for one thread at a time. postgres.py runs it, and says what each
// call does. A call that fails throws Fault::internal.
class Postgres {
 public:
  // Its folder goes under `parent`, or under the system's temporary folder.
  explicit Postgres(const std::string& parent = "");
  Postgres(const Postgres&) = delete;
  Postgres& operator=(const Postgres&) = delete;
  ~Postgres();
  // One for the whole program, started when first needed. Leave it running and as it was.
  static Postgres& shared();

  std::string folder() { return call({"folder"}); }
  void start(std::vector<std::string> settings = {});
  void stop() { call({"stop"}); }
  void crash() { call({"stop", "immediate"}); }
  void put_aside() { call({"put_aside"}); }
  void go_back() { call({"go_back"}); }
  std::string new_schema() { return call({"new_schema"}); }
  std::string url(const std::string& schema, const std::string& role = "keeper") {
    return call({"url", schema, role});
  }
  std::string pooled_url(const std::string& schema, const std::string& role = "keeper") {
    return call({"pooled_url", schema, role});
  }
  std::string new_store() { return call({"new_store"}); }
  std::string new_store_on_clock(const std::string& file) {
    return call({"new_store_on_clock", file});
  }
  void grant_to_host(const std::string& schema) { call({"grant_to_host", schema}); }
  std::string sql(const std::string& text, const std::string& schema = "public",
                  const std::string& role = "admin") {
    return call({"sql", text, schema, role});
  }

 private:
  std::string call(const std::vector<std::string>& method_and_arguments);

  Descriptor line_;
  pid_t keeper_ = 0;
};

// Whether tests of the gate keep its state in the shared server, as WRITGATE_STORE=postgresql asks.
bool gates_use_postgres();

// Where a test's new gate keeps its state: SQLite in its folder, or a new store in that server.
std::string new_store_setting();

}  // namespace wg::testing
