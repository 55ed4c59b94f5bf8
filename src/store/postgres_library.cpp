#include "store/postgres_library.hpp"

#include <dlfcn.h>

#include "base/error.hpp"

namespace wg::store {
namespace {

void* require_loaded(void* found) {
  if (found != nullptr) return found;
  fail(Fault::store, "a PostgreSQL store needs libpq 14 or later (the package libpq5): {}",
       dlerror());
}

Libpq load_libpq() {
  void* library = require_loaded(dlopen("libpq.so.5", RTLD_NOW | RTLD_LOCAL));
#define WG_LIBPQ_LOAD(name) \
  reinterpret_cast<decltype(Libpq::name)>(require_loaded(dlsym(library, #name))),
  return {WG_LIBPQ_FUNCTIONS(WG_LIBPQ_LOAD)};
#undef WG_LIBPQ_LOAD
}

}  // namespace

const Libpq& libpq() {
  static const Libpq loaded = load_libpq();
  return loaded;
}

}  // namespace wg::store
