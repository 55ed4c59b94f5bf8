#include <algorithm>

#include "fuzz/targets.hpp"
#include "serve/settings.hpp"
#include "serve/text.hpp"

namespace wg::fuzz {

// Its first line is a request, and the rest are the settings of `serve`.
void settings_target(std::string_view input) {
  namespace serve = writgate::serve;
  const auto [line, yaml] = split_line(input);
  serve::Settings settings;
  try {
    const serve::Tree tree = serve::Tree::from_yaml(std::string(yaml));
    if (tree.json().find("\"file\"") != std::string::npos) return;  // it would be opened
    settings = serve::Settings::read(tree, "/nowhere");
  } catch (const serve::Mistake& mistake) {
    promise(is_inert(mistake.what()), "a message is inert text");
  }
  const auto request = serve::parse_json(line);
  if (!request || !serve::is_object((*request)["args"])) return;
  for (const auto& [name, route] : settings.routes) {
    try {
      const serve::Outgoing call = serve::build_call(route.call, *request);
      if (route.call.is_tool()) continue;
      writgate::http::serialize(call.http);
      const std::string_view sent = call.http.path();
      promise(std::count(sent.begin(), sent.end(), '/') == std::ssize(route.call.segments),
              "no argument adds to a path's segments");
    } catch (const serve::Unsendable& refusal) {
      promise(is_inert(refusal.what()), "a message is inert text");
    }
  }
}

}  // namespace wg::fuzz
