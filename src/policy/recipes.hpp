#pragma once

#include "cel/environment.hpp"
#include "policy/definitions.hpp"
#include "policy/program.hpp"

// Texts that stay the same from one policy to the next for as long as a part of it means the same.
namespace wg::policy {

// A digest of the schema without its titles, descriptions and examples.
std::string meaning_of(const schema::Schema& schema);
// A digest of what decides whether two values are the same: formats, defaults and sets.
std::string spelling_of(const schema::Schema& schema);

// The expression in one spelling, and the values of the constants that it names.
json::Value recipe_of(const cel::Program& expression, const cel::Constants& constants);
json::Value recipe_of(const Quantity& quantity, const cel::Constants& constants);
json::Value recipe_of(const ResourceTemplate& resource);

// Sets the capability's `digest`, `target_recipe` and `judged`. `written` is its part of the file.
void sum_up(Capability& capability, const Node& written, const Definitions& definitions,
            const TypedSchema& args, const TypedSchema& facts);

}  // namespace wg::policy
