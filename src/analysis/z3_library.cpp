#include "analysis/z3_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

namespace wg::analysis {
namespace {

void* require_loaded(void* found) {
  if (found != nullptr) return found;
  throw Unsolved(fmt::format("it needs Z3 (the package libz3-4): {}", dlerror()));
}

Z3 load_z3() {
  void* library = require_loaded(dlopen("libz3.so.4", RTLD_NOW | RTLD_LOCAL));
#define WG_Z3_LOAD(name) \
  reinterpret_cast<decltype(Z3::name)>(require_loaded(dlsym(library, #name))),
  return {WG_Z3_FUNCTIONS(WG_Z3_LOAD)};
#undef WG_Z3_LOAD
}

}  // namespace

const Z3& z3() {
  static const Z3 loaded = load_z3();
  return loaded;
}

}  // namespace wg::analysis
