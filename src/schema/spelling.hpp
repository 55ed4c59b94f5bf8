#pragma once

#include <string>
#include <string_view>

// One spelling for each value of a format. Each takes text that the format accepts, and gives text
// that is only for comparing.
namespace wg::schema::spelling {

std::string instant(std::string_view text);
std::string time_of_day(std::string_view text);
std::string duration(std::string_view text);
std::string lower_case(std::string_view text);
std::string ip_address(std::string_view text);
std::string network(std::string_view text);
std::string email(std::string_view text);
std::string uri(std::string_view text);

}  // namespace wg::schema::spelling
