#pragma once

#include "store/store.hpp"

namespace wg::store {

std::unique_ptr<Store> open_sqlite(const std::string& path, Opening opening);

}  // namespace wg::store
