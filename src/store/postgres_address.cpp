#include "store/postgres_address.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/postgres_library.hpp"

namespace wg::store {
namespace {

[[noreturn]] void refuse_url(std::string_view cause) {
  fail(Fault::invalid,
       "the store's URL {}; write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE",
       cause);
}

// libpq would take the rest of a password that holds a bare "@" or "/" for a host or a database,
// and then quote it in an error.
void check_user_part(std::string_view rest) {
  const std::size_t at = rest.rfind('@');
  if (at != std::string_view::npos && rest.find_first_of("@/?") != at) {
    refuse_url("is ambiguous: in a name or a password, @ is %40, / is %2F and ? is %3F");
  }
}

class ParsedUrl {
 public:
  // libpq's own message would quote the URL.
  explicit ParsedUrl(const std::string& url)
      : options_(libpq().PQconninfoParse(url.c_str(), nullptr), libpq().PQconninfoFree) {
    if (!options_) refuse_url("has an unknown parameter, or a %, &, = or [ that needs %-encoding");
  }
  std::string_view operator()(std::string_view keyword) const {
    const PQconninfoOption* option = options_.get();
    while (option->keyword != nullptr && option->keyword != keyword) ++option;
    return option->val != nullptr ? option->val : "";
  }

 private:
  std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options_;
};

// Removes the parameter `schema`, which libpq does not know, and returns its value as SQL names it.
std::string take_schema(std::string& url) {
  constexpr std::string_view kName = "schema=";
  std::size_t before = url.find('?');
  while (before != std::string::npos && url.compare(before + 1, kName.size(), kName) != 0) {
    before = url.find('&', before + 1);
  }
  if (before == std::string::npos) return "";
  const std::size_t start = before + 1 + kName.size();
  const std::size_t end = std::min(url.find('&', start), url.size());
  const ParsedUrl decoded("postgresql://?options=" + url.substr(start, end - start));
  url.erase(end < url.size() ? before + 1 : before, end - before);
  if (decoded("options").empty()) refuse_url("has an empty schema");
  // The store's SQL gives "@" a meaning of its own.
  if (decoded("options").find('@') != std::string_view::npos) refuse_url("has a schema with an @");
  std::string quoted = "\"";
  for (const char letter : decoded("options")) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace

bool names_a_server(std::string_view location) {
  constexpr std::array kSigns{"://", "postgres:", "postgresql:", "password=", "dbname="};
  return std::any_of(kSigns.begin(), kSigns.end(),
                     [&](const char* sign) { return location.find(sign) != std::string::npos; });
}

PostgresAddress::PostgresAddress(std::string location) : url(std::move(location)) {
  if (!url.starts_with("postgresql://") && !url.starts_with("postgres://")) {
    refuse_url("does not start with postgresql://");
  }
  if (inert(url) != url) refuse_url("holds a line break or another invisible character");
  check_user_part(std::string_view(url).substr(url.find("//") + 2));

  schema = take_schema(url);
  const ParsedUrl value_of(url);
  const std::string_view port = value_of("port");
  if (port.find_first_not_of("0123456789,") != std::string_view::npos) {
    refuse_url("has a port that is not a number");
  }
  label = inert(fmt::format("postgresql://{}{}{}/{}", value_of("host"), port.empty() ? "" : ":",
                            port, value_of("dbname")));
}

}  // namespace wg::store
