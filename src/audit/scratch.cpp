#include "audit/scratch.hpp"

#include "base/fork.hpp"

namespace wg::audit {

Scratch::Scratch() {
  const ForkGuard guard;
  store_ = store::open_scratch(store::Users::one_thread);
  begin();
}

Scratch::~Scratch() {
  const ForkGuard guard;
  draft_.reset();
  turn_.reset();
  store_.reset();
}

void Scratch::flush() {
  const ForkGuard guard;
  turn_->commit(draft_->batch());
  draft_.reset();
  turn_.reset();
  begin();
}

void Scratch::begin() {
  turn_ = store_->write();
  draft_.emplace(*turn_);
}

}  // namespace wg::audit
