// The agent's side, without a model:
//   refund_agent sign KEY CAPABILITY ARGS [SECONDS_AGO]   prints an envelope
//   refund_agent read                                     prints a reply's parts, one a line
// It signs under the writ in TASK_WRIT, if that is set.
#include <cstdlib>
#include <ctime>
#include <iostream>
#include <iterator>
#include <vector>
#include <writgate/writgate.hpp>

namespace {

// A model would choose only the capability and its arguments. The rest is set by code.
void sign(const std::vector<std::string>& words) {
  const auto args = writgate::Value::parse(words.at(3));
  const std::string kind = words[2] == "open_review" ? "reviews/" : "orders/";
  writgate::Object claims{{"iss", "support-agent"},
                          {"sub", "u-1842"},
                          {"aud", "shop-api"},
                          {"policy", "shop"},
                          {"capability", words[2]},
                          {"args", args},
                          {"resource", kind + args["order_id"].string()}};
  if (const char* writ = std::getenv("TASK_WRIT")) claims.set("writ", writ);
  if (words.size() > 4) claims.set("iat", std::time(nullptr) - std::stol(words[4]));
  std::cout << writgate::Key::open(words[1]).sign_request(claims) << '\n';
}

void read_reply() {
  const auto reply =
      writgate::Outcome::parse(std::string(std::istreambuf_iterator<char>(std::cin), {}));
  const auto reasons = reply.reasons();
  const auto reason = reasons.empty() ? writgate::Outcome::Reason() : reasons.front();
  const auto result = reply.result();
  std::cout << reply["outcome"].string() << '\n'
            << (reply.find("request") ? reply.request() : "") << '\n'
            << reason.code << '\n'
            << reason.message << '\n'
            << (result ? result->text() : "") << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  words.at(0) == "sign" ? sign(words) : read_reply();
} catch (const std::exception& error) {
  std::cerr << "agent: " << error.what() << '\n';
  return 2;
}
