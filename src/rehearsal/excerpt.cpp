#include "rehearsal/excerpt.hpp"

#include "base/fork.hpp"
#include "json/canonical.hpp"

namespace wg::rehearsal {

std::shared_ptr<const policy::Policy> excerpt(const policy::Policy& whole,
                                              json::Object capabilities) {
  const ForkGuard guard;
  json::Object content{{"policy", whole.name}, {"version", whole.version}};
  content.set("capabilities", std::move(capabilities));
  if (const json::Value* constants = whole.content.find("constants"))
    content.set("constants", *constants);
  return policy::load(json::canonical(content), whole.label());
}

}  // namespace wg::rehearsal
