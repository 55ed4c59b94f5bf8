#include <iostream>
#include <writgate/writgate.hpp>

int main(int argc, char** argv) {
  const char* user = R"({"id": "u-1842", "roles": ["support"]})";
  const char* facts = R"({"order": {"customer": "c-77", "status": "paid", "country": "FR",
                                    "currency": "EUR", "paid": 149, "refunded": 0}})";
  if (argc != 2) return 2;

  auto gate = writgate::Gate::open("gate");
  auto [request, outcome] = gate.verify(argv[1], user);
  if (!request) {
    std::cout << outcome->json() << '\n';
    return 1;
  }
  auto decision = gate.decide(*request, facts);
  if (!decision.execute()) {
    std::cout << decision.json() << '\n';
    return 1;
  }
  std::cout << "refunding " << decision["args"]["amount"].text() << '\n';
  std::cout << gate.complete(decision.request(), WRITGATE_DONE, "{}").json() << '\n';
}
