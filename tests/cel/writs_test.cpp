#include <array>
#include <random>

#include "cel/fixture.hpp"

namespace wg::cel {
namespace {

Compiled with_a_writ(std::string_view source) {
  Environment environment;
  environment.declare("writ", Type(Kind::writ));
  environment.declare("text", Type::string());
  return compile(source, environment, Expect::anything);
}

// Empty for an error.
std::optional<bool> names(std::string_view words, std::string_view text) {
  static const Program kNames = with_a_writ("writ.names(text)").program.value();
  const std::array<Input, 2> inputs{words, text};
  return kNames.boolean(inputs).value;
}

using Pairs = std::vector<std::pair<std::string_view, std::string_view>>;

TEST_CASE("words name a text that stands whole in them") {
  for (const auto& pair : Pairs{{"ord_1", "ord_1"},
                                {"Refund ord_1.", "ord_1"},
                                {"Not ord_12 but ord_1, please", "ord_1"},
                                {"Write to <bo@x.co>!", "bo@x.co"},
                                {"Is it 'bo@x.co'?", "bo@x.co"},
                                {"Invite Ann Lee\r\nand Bo", "Ann Lee"},
                                {"Pay $100.", "100"},
                                {"Pay 100€", "100"},
                                {"Close #42", "42"},
                                {"Écris à «Zoë»", "Zoë"},
                                {"请退款ord_1谢谢", "ord_1"}}) {
    CHECK_MESSAGE(names(pair.first, pair.second) == true, pair.first);
  }
}

TEST_CASE("a piece of an address, id or number is not named") {
  for (const auto& pair : Pairs{{"Write to bo@x.com", "bo@x.co"},
                                {"Write to bo@x.co.uk", "bo@x.co"},
                                {"Write to jim.bo@x.co", "bo@x.co"},
                                {"Write to o'bo@x.co", "bo@x.co"},
                                {"Write to bo@x.co", "x.co"},
                                {"Refund ord_12", "ord_1"},
                                {"Refund ord_1-b", "ord_1"},
                                {"Refund ORD_1", "ord_1"},
                                {"Delete /srv/app/tmp", "/srv/app"},
                                {"Pay 1,100", "100"},
                                {"Pay 1\u202f100", "100"},
                                {"Pay 100.50", "100"},
                                {"Pay 0.50", "50"},
                                {"Pay .50", "50"},
                                {"Add -5", "5"},
                                {"Invite Zoe\u0308", "Zoe"},
                                {"退款给王小明", "王小"},
                                {"Pay Bo", ""},
                                {"Pay  Bo", " "},
                                {"Pay - Bo", "-"},
                                {"", "Bo"},
                                {"", ""}}) {
    CHECK_MESSAGE(names(pair.first, pair.second) == false, pair.first << " / " << pair.second);
  }
}

TEST_CASE("of all the pieces of an address, only the whole is named") {
  std::mt19937_64 random(testing::seed());
  for (int round = 0; round < 100; ++round) {
    std::string address = "a";
    for (int i = 0; i < 4; ++i) {
      if (random() % 2 == 0) address += std::string_view(".@-_+/:'")[random() % 8];
      address += std::string_view("ab01")[random() % 4];
    }
    const std::string words = "Use " + address + (round % 2 == 0 ? "." : ", now");
    for (std::size_t from = 0; from < address.size(); ++from) {
      for (std::size_t size = 1; from + size <= address.size(); ++size) {
        const std::string piece = address.substr(from, size);
        CHECK_MESSAGE(names(words, piece) == (piece == address), words << " / " << piece);
      }
    }
  }
}

TEST_CASE("a search of a writ's words pays its steps") {
  CHECK(names(std::string(40'000, 'a'), std::string(20'000, 'a')) == std::nullopt);
}

TEST_CASE("nothing but names() reads a writ") {
  for (const char* source : {"writ.words", "writ.contains(text)", "writ == text", "size(writ)",
                             "string(writ)", "writ.names(1)", "text.names(text)"}) {
    CHECK_FALSE_MESSAGE(with_a_writ(source).program, source);
  }
}

}  // namespace
}  // namespace wg::cel
