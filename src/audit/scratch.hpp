#pragma once

#include <optional>

#include "store/draft.hpp"

namespace wg::audit {

// Rows of any number in bounded memory: what `flush` has written spills to a temporary file.
// Hold a ForkGuard to use it; it takes its own to open, flush and close.
class Scratch {
 public:
  Scratch();
  ~Scratch();

  store::Draft& rows() { return *draft_; }
  void flush();

 private:
  void begin();

  std::unique_ptr<store::Store> store_;
  std::unique_ptr<store::Transaction> turn_;
  std::optional<store::Draft> draft_;
};

}  // namespace wg::audit
