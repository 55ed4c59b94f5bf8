#pragma once

#include <fmt/format.h>

#include "settings.hpp"

// The kinds of value in the settings. Each reader throws Mistake, and quotes nothing secret.
namespace writgate::serve::setting {

template <typename... Args>
[[noreturn]] void refuse(Place place, fmt::format_string<Args...> format, Args&&... args) {
  throw Mistake(place, fmt::format(format, std::forward<Args>(args)...));
}

// `tree` is a mapping, whose keys are among `known` and include `required`.
void check_keys(const Tree& tree, const std::vector<std::string_view>& known,
                const std::vector<std::string_view>& required = {});
// Each gives nothing for a key that is left out.
const std::vector<Tree>& members(const Tree& tree);
const std::vector<Tree>& items(const Tree& tree);
std::vector<std::string> words(const Tree& tree);
bool flag(const Tree& tree);

std::string word(const Tree& tree);
std::string one_of(const Tree& tree, const std::vector<std::string_view>& choices);
std::string pointer(const Tree& tree);
int count(const Tree& tree, int most);
std::chrono::milliseconds duration(const Tree& tree);
std::string header_name(const Tree& member);

// `upstreams` are those that it may name.
Target target(const Tree& tree, const std::map<std::string, UpstreamSettings>& upstreams,
              bool is_call, std::string_view other_key = "");

}  // namespace writgate::serve::setting
