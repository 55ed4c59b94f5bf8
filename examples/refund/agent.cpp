// The agent's side, without a model:
//   refund_agent sign KEY CAPABILITY ARGS [SECONDS_AGO]   prints an envelope
//   refund_agent read                                     prints a reply's parts, one a line
#include <ctime>
#include <iostream>
#include <iterator>
#include <vector>
#include <writgate/writgate.hpp>

namespace {

// A model would choose only the capability and its arguments. The rest is set by code.
void sign(const std::vector<std::string>& words) {
  writgate::Doc claims;
  claims.set("/iss", "support-agent").set("/sub", "u-1842").set("/aud", "shop-api");
  claims.set("/policy", "shop").set("/capability", words.at(2)).set_json("/args", words.at(3));
  const std::string kind = words[2] == "open_review" ? "reviews/" : "orders/";
  claims.set("/resource", kind + std::string(claims["args"]["order_id"].text()));
  if (words.size() > 4)
    claims.set_json("/iat", std::to_string(std::time(nullptr) - std::stol(words[4])));
  std::cout << writgate::Key::open(words.at(1)).sign_request(claims.json()) << '\n';
}

void read_reply() {
  const auto reply =
      writgate::Doc::parse(std::string(std::istreambuf_iterator<char>(std::cin), {}));
  for (const writgate::Node& part :
       {reply["outcome"], reply["request"], reply["reasons"][0]["code"],
        reply["reasons"][0]["message"], reply["result"]}) {
    std::cout << part.text() << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  words.at(0) == "sign" ? sign(words) : read_reply();
} catch (const std::exception& error) {
  std::cerr << "agent: " << error.what() << '\n';
  return 2;
}
