#pragma once

#include <string>
#include <string_view>

#include "schema/schema.hpp"

// Between a capability's `args` and a model: what the model is shown, and what it sends back. An
// agent that has only the catalog compiles its `input_schema` as Mode::closed and Origin::stored.
namespace wg::schema {

enum class ToolForm {
  plain,   // for OpenAI, Anthropic, Gemini's `parametersJsonSchema` and MCP
  strict,  // for OpenAI's `strict: true`, where every member is required and null leaves one out
};

// The schema as a tool's parameters, for any schema. The root is an object with no choice, nothing
// is a `$ref`, and what a provider has no keyword for is said in a description. So it may admit
// more than `schema` does, which the gate then refuses.
json::Value tool_parameters(const Schema& schema, ToolForm form = ToolForm::plain);

// The arguments to sign, from those that a model sent for parameters in `form`. At any depth,
// - null for an optional member that cannot be null is dropped;
// - text where the schema allows none is read as JSON: "4.50", "true", "{\"a\": 1}";
// - what `tool_parameters` renamed or wrapped is put back.
// Plain arguments that pass stay as they are. It never throws and never rounds: what it cannot
// convert is left for the gate to refuse, with a message that the model can act on.
json::Value arguments_from_model(const Schema& schema, const json::Value& sent,
                                 ToolForm form = ToolForm::plain);

// A capability's name as every provider takes it for a tool. One that has to change ends in a hash
// of the capability's, so that it means the same capability under every policy.
std::string tool_name(std::string_view capability);

}  // namespace wg::schema
