#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "policy/yaml.hpp"

// What yaml-cpp leaves to its caller, or lets pass. Only the reader uses these.
namespace wg::policy {

// The source's text, with JSON respelled so that yaml-cpp reads it. No value moves.
std::string as_yaml(Source& source);

// The offset of the value whose anchor, if it has one, stands at `offset`.
std::size_t skip_anchor(std::string_view text, std::size_t offset);

// Gives an unquoted scalar its kind, by the core schema of YAML 1.2 (section 10.3.2).
void resolve_plain(Source& source, Node& scalar);
void check_quoted(Source& source, Node& scalar);

// yaml-cpp's complaint, with the usual cure.
std::string explain_syntax(std::string_view text, std::size_t offset, const std::string& complaint);

}  // namespace wg::policy
