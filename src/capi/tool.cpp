#include "schema/tool.hpp"

#include "capi/boundary.hpp"

using namespace wg;
using namespace wg::capi;

writgate_status writgate_tool_adapt(const char* options, size_t options_size, writgate_doc** answer,
                                    writgate_error** error) {
  return guarded(error, [&] {
    auto& slot = output(answer);
    const json::Value parsed = json_in(options, options_size, "the options");
    const json::Fields fields(parsed, "the options", {"name", "input_schema", "strict", "args"});
    const auto form = fields.flag("strict") ? schema::ToolForm::strict : schema::ToolForm::plain;
    json::Object adapted{{"name", schema::tool_name(fields.string("name"))}};
    if (const json::Value* written = fields.find("input_schema", json::Kind::object)) {
      const schema::Schema compiled = schema::Schema::compile(
          *written, schema::Mode::closed, "the input schema", {.origin = Origin::stored});
      if (const json::Value* args = fields.find("args")) {
        adapted.set("args", schema::arguments_from_model(compiled, *args, form));
      } else {
        adapted.set("parameters", schema::tool_parameters(compiled, form));
      }
    }
    return give(slot, std::move(adapted));
  });
}
