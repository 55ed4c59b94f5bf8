#include "policy/card.hpp"

#include <random>

#include "policy/samples.hpp"

using namespace wg;
using namespace wg::policy;
using namespace wg::testing;

namespace {

std::string with_card(const std::string& card) {
  return pay_with("    rules:\n", R"(    public: [amount]
    facts:
      properties:
        balance: {type: number}
        age: {type: integer}
        owners: {type: object, additionalProperties: {type: string}}
      required: [balance, age, owners]
    volatile: [facts.age]
    card: )" + card + "\n    rules:\n");
}

json::Value card_shown(
    const std::string& card, const json::Value& args,
    const json::Value& facts = J(R"({"balance": 104.5, "age": 1, "owners": {}})")) {
  return show_card(*load(with_card(card), "p.yaml")->find("pay"), args, facts);
}

const char* const kWholeCard = R"({title: "Pay {args.account}", amount: args.amount / 100,
      currency: EUR, changes: [{name: Balance, old: facts.balance, new: facts.balance - 1}]})";

}  // namespace

TEST_CASE("a card has a title, an amount, and old values beside new") {
  CHECK(card_shown(kWholeCard, J(R"({"account": 7, "amount": 1250})")) ==
        J(R"({"title": "Pay 7", "amount": 12.5, "currency": "EUR",
              "changes": [{"name": "Balance", "old": 104.5, "new": 103.5}]})"));
  CHECK(show_card(*load(pay_text(), "p.yaml")->find("pay"), J(R"({"account": 7, "amount": 1})"),
                  J("{}"))
            .empty());
}

TEST_CASE("a card leaves out what it cannot work out, and what is not known") {
  const json::Value args = J(R"({"account": 7, "amount": 1250})");
  CHECK(card_shown(R"({title: "Part {1 / (args.account - 7)}", changes: [{name: Owner,
      old: "facts.owners['x']", new: args.account}]})",
                   args) == J(R"({"changes": [{"name": "Owner", "new": 7}]})"));
  CHECK(card_shown(kWholeCard, args, nullptr) ==
        J(R"({"title": "Pay 7", "amount": 12.5, "currency": "EUR"})"));
  CHECK(json::Value(show_public_card(*load(with_card(kWholeCard), "p.yaml")->find("pay"),
                                     J(R"({"amount": 1250})"))) ==
        J(R"({"amount": 12.5, "currency": "EUR"})"));
}

TEST_CASE("a card lists a change for each item") {
  const auto billing = load(billing_text(), "billing.yaml");
  const json::Value card =
      show_card(*billing->find("set_prices"),
                J(R"({"items": [{"sku": "s1", "price": 79.9}, {"sku": "s2", "price": 5}]})"),
                J(R"({"prices": {"s1": 104.5}})"));
  CHECK(card.at("changes") ==
        J(R"([{"name": "s1", "old": 104.5, "new": 79.9}, {"name": "s2", "new": 5}])"));
}

TEST_CASE("an agent's words in a title are one plain word, or quoted and short") {
  const auto policy =
      load(with_card(R"({title: "{has(args.region) ? args.region : ''}"})"), "p.yaml");
  const std::vector<std::string> pieces{"a", "7", " ", "\"", "\\", "\n", "é", "{", "-"};
  std::mt19937_64 random(seed());
  for (int round = 0; round < 300; ++round) {
    std::string words;
    for (auto count = random() % (round % 2 == 0 ? 4 : 200); count > 0; --count) {
      words += pieces[random() % pieces.size()];
    }
    CAPTURE(words);
    const json::Value card = show_card(
        *policy->find("pay"), json::Object{{"account", 1}, {"amount", 1}, {"region", words}},
        J(R"({"balance": 1, "age": 1})"));
    const std::string& title = card.at("title").string();
    const bool is_word = !words.empty() && words.find_first_not_of("a7-") == std::string::npos;
    // It is one JSON string, so no quote inside it ends it early.
    const std::string read = is_word ? title : J(title).string();
    CHECK(read.size() <= 83);
    CHECK((read == words ||
           (read.ends_with("…") && words.starts_with(read.substr(0, read.size() - 3)))));
  }
}

TEST_CASE("a card shows only what an approval binds") {
  for (const auto& [card, problem] : std::vector<std::pair<std::string, std::string>>{
           {R"({title: "For {user.id}"})", "a card reads only args, facts and constants"},
           {"{amount: facts.age}", "a card cannot show facts.age: it is volatile"},
           {R"({title: "Pay {args.account"})", "braces go in pairs"},
           {R"({title: "Pay {args.acount}"})", "acount"},
           {R"({title: "In {args.region}"})", "may be absent"},
           {"{currency: EUR}", R"(a currency needs an "amount")"},
           {"{amount: args.amount, currency: args.account}", "must be a code such as EUR"},
           {"{changes: [{name: a, old: args.amount}]}", "new"},
           {"{changes: [{each: args.amount, name: a, old: item, new: item}]}", "must give a list"},
           {"{titel: Pay}", "title"}}) {
    CHECK_CONTAINS(load_error(with_card(card)), problem);
  }
}

TEST_CASE("every write of the example policies has a card") {
  for (const std::string& example : kExamples) {
    const auto policy = load(project_file(example + ".yaml"), example);
    CAPTURE(example);
    for (const auto& [name, capability] : policy->capabilities) {
      CHECK((capability.effect == Effect::read || capability.program->card != nullptr));
    }
  }
}
