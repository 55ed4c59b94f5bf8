#include "schema/tool.hpp"

#include <mutex>
#include <unordered_map>

#include "capi/boundary.hpp"
#include "envelope/request.hpp"
#include "json/canonical.hpp"
#include "policy/claim.hpp"

using namespace wg;
using namespace wg::capi;

namespace {

// An agent adapts every call, and compiling a schema costs more than all the rest of one.
class ToolSchemas {
 public:
  schema::Schema compile(const json::Value& written) {
    std::string text = json::canonical(written);
    {
      const std::lock_guard lock(mutex_);
      if (const auto found = by_text_.find(text); found != by_text_.end()) return found->second;
    }
    schema::Schema compiled = schema::Schema::compile(
        written, schema::Mode::closed, "the input schema", {.origin = Origin::stored});
    const std::lock_guard lock(mutex_);
    if (by_text_.size() == kMaxSchemas || bytes_ > kMaxBytes) {
      by_text_.clear();
      bytes_ = 0;
    }
    bytes_ += text.size();
    by_text_.emplace(std::move(text), compiled);
    return compiled;
  }

 private:
  static constexpr std::size_t kMaxSchemas = 1024;
  static constexpr std::size_t kMaxBytes = std::size_t{4} << 20;

  std::mutex mutex_;
  std::unordered_map<std::string, schema::Schema> by_text_;
  std::size_t bytes_ = 0;
};

}  // namespace

writgate_status writgate_tool_adapt(const char* options, size_t options_size, writgate_doc** answer,
                                    writgate_error** error) {
  return guarded(error, [&] {
    static auto* const schemas = new ToolSchemas();  // other threads may outlive `main`
    auto& slot = output(answer);
    const json::Value parsed = json_in(options, options_size, "the options");
    const json::Fields fields(parsed, "the options",
                              {"name", "input_schema", "strict", "args", "resource", "user"});
    const auto form = fields.flag("strict") ? schema::ToolForm::strict : schema::ToolForm::plain;
    json::Object adapted{{"name", schema::tool_name(fields.string("name"))}};
    const json::Value* args = fields.find("args");
    if (const json::Value* written = fields.find("input_schema", json::Kind::object)) {
      const schema::Schema compiled = schemas->compile(*written);
      if (args != nullptr) {
        adapted.set("args", schema::arguments_from_model(compiled, *args, form));
        args = adapted.find("args");
      } else {
        adapted.set("parameters", schema::tool_parameters(compiled, form));
      }
    }
    if (args != nullptr && fields.find("resource") != nullptr) {
      std::optional<policy::User> user;
      if (fields.find("user") != nullptr) user = policy::User{.id = fields.string("user")};
      adapted.set("resource", policy::resource_to_claim(fields.string("resource"), *args, user,
                                                        envelope::kMaxResourceSize));
    }
    return give(slot, std::move(adapted));
  });
}
