#include "fuzz/targets.hpp"
#include "import/draft.hpp"

namespace wg::fuzz {

void openapi_target(std::string_view input) {
  namespace importer = writgate::importer;
  const auto all = [](const std::string& /*name*/) { return true; };
  importer::Source source;
  try {
    const auto tree = importer::Tree::from_yaml(std::string(input));
    source = tree.kind == importer::Tree::list ? importer::read_tools(tree.items, "api", all)
                                               : importer::read_openapi(tree, "api", all);
  } catch (const writgate::serve::Mistake& mistake) {
    promise(is_inert(mistake.what()), "a message is inert text");
  }
  const importer::Draft draft = importer::draft_policy(source, "api", {});
  for (const auto& [name, cause] : draft.summary.skipped) {
    promise(is_inert(name) && is_inert(cause), "a message is inert text");
  }
  if (draft.routes.items.empty()) return;
  const std::string policy = draft.policy.yaml();
  promise(writgate::Doc::from(writgate_policy_check, policy.data(), policy.size(), "", 0).ok(),
          "what is imported loads");
  promise(importer::Tree::from_yaml(draft.routes.yaml()).json() == draft.routes.json(),
          "its routes read back");
  for (const importer::Tree& capability : draft.policy["capabilities"].items) {
    promise(capability["effect"].scalar == "read" || capability["mode"].scalar == "propose",
            "every write waits for approval");
  }
}

}  // namespace wg::fuzz
