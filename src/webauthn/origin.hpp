#pragma once

#include <string>
#include <string_view>

namespace wg::webauthn {

// Where a page is served from, spelled as a browser reports it.
struct Origin {
  std::string text;  // such as "https://approvals.example.com" or "http://localhost:7420"
  std::string host;  // the RP ID

  // Takes a URL as people type it. Throws Fault::invalid for one where no passkey can work.
  static Origin parse(std::string_view url);
};

}  // namespace wg::webauthn
