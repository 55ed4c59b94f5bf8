#include "audit/migrate.hpp"

#include "capi/boundary.hpp"

using namespace wg;
using namespace wg::capi;

writgate_status writgate_store_migrate(const char* folder, size_t folder_size, const char* options,
                                       size_t options_size, writgate_progress progress,
                                       void* context, writgate_doc** answer,
                                       writgate_error** error) {
  return caught(error, [&] {
    auto& slot = output(answer);
    const json::Value parsed = json_in(options, options_size, "the options");
    const json::Fields fields(parsed, "the options", {"to"});
    return give(slot, audit::migrate(path_in(folder, folder_size, "the folder"),
                                     fields.string("to"), progress_in(progress, context)));
  });
}
