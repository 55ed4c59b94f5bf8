#pragma once

#include <cstddef>
#include <functional>

namespace wg::audit {

enum class Cores { all, one };

// Calls `prepare` for each number below `count`, on any thread, and then `use` for it on this one,
// in order. Each call holds a ForkGuard. For Cores::all the caller must hold none, since it waits
// for threads that take their own. `prepare` must not throw.
void in_order(std::size_t count, Cores cores, const std::function<void(std::size_t)>& prepare,
              const std::function<void(std::size_t)>& use);

}  // namespace wg::audit
