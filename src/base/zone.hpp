#pragma once

#include <cctz/time_zone.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wg {

// "UTC", or a zone of this machine's tzdata by its IANA name, such as "Europe/Paris".
std::optional<cctz::time_zone> load_zone(std::string_view name);
// The names of those zones, for a suggestion.
std::vector<std::string> zone_names();

}  // namespace wg
