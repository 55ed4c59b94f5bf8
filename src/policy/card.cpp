#include "policy/card.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "json/canonical.hpp"
#include "policy/keys.hpp"
#include "policy/reads.hpp"

namespace wg::policy {

struct CardLayout {
  // Words with expressions between them.
  struct Phrase {
    std::vector<std::string> words;  // one more than `values`
    std::vector<cel::Program> values;
  };
  struct Change {
    std::optional<cel::Program> each;
    Phrase name;
    std::optional<cel::Program> old_value;
    std::optional<cel::Program> new_value;
  };

  std::optional<Phrase> title;
  std::optional<cel::Program> amount;
  std::optional<cel::Program> currency;
  std::vector<Change> changes;
};

namespace {

constexpr std::size_t kLongestPhrase = 256;
constexpr std::size_t kMostCardChanges = 32;
constexpr std::size_t kLongestInPhrase = 80;

bool is_currency_code(std::string_view text) {
  return text.size() == 3 && std::ranges::all_of(text, [](char c) { return c >= 'A' && c <= 'Z'; });
}

// The agent may have chosen a value. So one that is more than a plain word is quoted, and cannot
// pass for the policy's own words.
std::string in_phrase(const json::Value& value) {
  const auto is_plain = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           std::string_view("_-.:@/+").find(c) != std::string_view::npos;
  };
  const bool is_word =
      value.is_string() && !value.string().empty() && std::ranges::all_of(value.string(), is_plain);
  const std::string whole = value.is_string() ? value.string() : json::canonical(value);
  std::size_t end = std::min(whole.size(), kLongestInPhrase);
  while ((static_cast<unsigned char>(whole[end]) & 0xC0U) == 0x80) --end;  // within a character
  const std::string text = whole.substr(0, end) + (end < whole.size() ? "…" : "");
  return value.is_string() && !is_word ? json::canonical(text) : text;
}

class CardReader {
 public:
  CardReader(Definitions& definitions, const TypedSchema& args, const TypedSchema& facts,
             const std::vector<cel::Path>& volatile_facts)
      : source_(definitions.source()),
        constants_(*definitions.constants()),
        volatile_facts_(volatile_facts),
        environment_(definitions.constants(), definitions.origin()) {
    environment_.declare("args", args.type);
    environment_.declare("facts", facts.type);
  }

  CardLayout read(const Node& node) {
    const Mapping fields(source_, node, R"("card")", keys::kCard);
    CardLayout card;
    if (fields.has("title")) card.title = phrase(fields, "title");
    card.amount = expression(fields, "amount", cel::Expect::decimal);
    card.currency = currency(fields);
    for (const Node* change : fields.list("changes", kMostCardChanges)) {
      card.changes.push_back(read_change(*change));
    }
    return card;
  }

 private:
  // `text` starts at the byte `start` of the node.
  std::optional<cel::Program> compile(const Node& node, std::size_t start, std::string_view text,
                                      cel::Expect type) {
    static const Words kUnbound{"agent", "resource", "now", "user", "tenant", "history", "writ"};
    cel::Compiled compiled = cel::compile(text, environment_, type);
    for (cel::Diagnostic& fault : compiled.diagnostics) {
      const bool is_field = fault.offset > 0 && text[fault.offset - 1] == '.';
      if (!is_field && is_among(text.substr(fault.offset, fault.length), kUnbound)) {
        fault.message = "a card reads only args, facts and constants, which an approval binds";
      }
      source_.error(offset_within(source_, node, start + fault.offset), std::move(fault.message));
    }
    if (!compiled.program) return std::nullopt;
    for (const cel::Path& path : compiled.program->paths()) {
      for (const cel::Path& unbound : volatile_facts_) {
        if (!is_within(path, unbound) && !is_within(unbound, path)) continue;
        source_.error(offset_within(source_, node, start),
                      fmt::format("a card cannot show {}: it is volatile, so an approval would "
                                  "stand though it had changed",
                                  fmt::join(unbound, ".")));
      }
    }
    return std::move(compiled.program);
  }

  std::optional<cel::Program> expression(const Mapping& fields, std::string_view key,
                                         cel::Expect type) {
    const Node* node = fields.find(key, json::Kind::string);
    return node != nullptr ? compile(*node, 0, node->text, type) : std::nullopt;
  }

  CardLayout::Phrase phrase(const Mapping& fields, std::string_view key) {
    const std::string text = fields.text(key, kLongestPhrase);
    CardLayout::Phrase made;
    std::size_t at = 0;
    for (std::size_t open = 0; (open = text.find_first_of("{}", at)) != std::string::npos;) {
      const Node& node = *fields.find(key);
      const std::size_t close = text.find_first_of("{}", open + 1);
      if (text[open] != '{' || close == std::string::npos || text[close] != '}') {
        source_.error(offset_within(source_, node, open),
                      "braces go in pairs around one expression, as in {args.order_id}");
        break;
      }
      const std::string inner = text.substr(open + 1, close - open - 1);
      if (auto value = compile(node, open + 1, inner, cel::Expect::json)) {
        made.words.push_back(text.substr(at, open - at));
        made.values.push_back(std::move(*value));
      }
      at = close + 1;
    }
    made.words.push_back(text.substr(at));
    return made;
  }

  std::optional<cel::Program> currency(const Mapping& fields) {
    const Node* node = fields.find("currency", json::Kind::string);
    if (node == nullptr) return std::nullopt;
    if (!fields.meant("amount")) fields.error("currency", R"(a currency needs an "amount")");
    const bool is_code = is_currency_code(node->text) && !constants_.find(node->text);
    auto program =
        compile(*node, 0, is_code ? json::canonical(node->text) : node->text, cel::Expect::json);
    if (program && program->type().kind() != cel::Kind::string &&
        program->type().kind() != cel::Kind::error) {
      source_.error(node->offset,
                    R"("currency" must be a code such as EUR, or give a string, not )" +
                        program->type().name());
    }
    return program;
  }

  CardLayout::Change read_change(const Node& node) {
    const Mapping fields(source_, node, "a change", keys::kCardChange);
    fields.require({"name", "old", "new"});
    CardLayout::Change change{expression(fields, "each", cel::Expect::anything)};
    cel::Environment without_item = environment_;
    if (fields.meant("each")) {
      const cel::Type type = change.each ? change.each->type() : cel::Type();
      if (type.kind() != cel::Kind::list && type.kind() != cel::Kind::error) {
        fields.error("each", R"("each" must give a list, not )" + type.name());
      }
      environment_.declare("item", type.kind() == cel::Kind::list ? type.element() : cel::Type());
    }
    change.name = phrase(fields, "name");
    change.old_value = expression(fields, "old", cel::Expect::json);
    change.new_value = expression(fields, "new", cel::Expect::json);
    environment_ = std::move(without_item);
    return change;
  }

  Source& source_;
  const cel::Constants& constants_;
  const std::vector<cel::Path>& volatile_facts_;
  cel::Environment environment_;
};

class CardFiller {
 public:
  // With `only`, no other argument may be read.
  CardFiller(const json::Value& args, const json::Value& facts,
             const std::vector<std::string>* only)
      : slots_{&args, &facts, std::monostate()}, has_facts_(!facts.is_null()), only_(only) {}

  json::Object fill(const CardLayout& layout) {
    json::Object card;
    if (auto title = layout.title ? spell(*layout.title) : std::nullopt) card.set("title", *title);
    if (layout.amount && can_read(*layout.amount)) {
      if (const auto amount = layout.amount->decimal(slots_).value) card.set("amount", *amount);
    }
    if (const auto currency = value_of(layout.currency);
        currency && card.find("amount") != nullptr) {
      card.set("currency", in_phrase(*currency));
    }
    for (const CardLayout::Change& change : layout.changes) add_changes(change);
    if (!changes_.empty()) card.set("changes", std::move(changes_));
    if (left_out_ > 0) card.set("more_changes", left_out_);
    return card;
  }

 private:
  // What is merely not known must not be taken for absent, as has() would take it.
  [[nodiscard]] bool can_read(const cel::Program& program) const {
    if (has_facts_) return true;
    return std::ranges::all_of(program.paths(), [&](const cel::Path& path) {
      if (path[0] != "args") return path[0] != "facts";
      return only_ == nullptr || (path.size() > 1 && std::ranges::count(*only_, path[1]) > 0);
    });
  }

  [[nodiscard]] std::optional<json::Value> value_of(
      const std::optional<cel::Program>& program) const {
    return program && can_read(*program) ? program->json(slots_).value : std::nullopt;
  }

  [[nodiscard]] std::optional<std::string> spell(const CardLayout::Phrase& phrase) const {
    std::string text = phrase.words[0];
    for (std::size_t i = 0; i < phrase.values.size(); ++i) {
      const auto value = value_of(phrase.values[i]);
      if (!value) return std::nullopt;
      text += in_phrase(*value) + phrase.words[i + 1];
    }
    return text;
  }

  void add_changes(const CardLayout::Change& change) {
    if (!change.each) return add_change(change);
    const json::Value list = value_of(change.each).value_or(json::Array());
    for (const json::Value& item : list.array()) {
      slots_.back() = &item;
      add_change(change);
    }
    slots_.back() = std::monostate();
  }

  void add_change(const CardLayout::Change& change) {
    if (!can_read(change.old_value.value()) || !can_read(change.new_value.value())) return;
    const auto name = changes_.size() < kMaxListed ? spell(change.name) : std::nullopt;
    if (!name) {
      left_out_ += has_facts_ ? 1 : 0;
      return;
    }
    json::Object shown{{"name", *name}};
    if (auto value = value_of(change.old_value)) shown.set("old", std::move(*value));
    if (auto value = value_of(change.new_value)) shown.set("new", std::move(*value));
    changes_.emplace_back(std::move(shown));
  }

  std::array<cel::Input, 3> slots_;  // args, facts and item
  bool has_facts_;
  const std::vector<std::string>* only_;
  json::Array changes_;
  std::uint64_t left_out_ = 0;
};

}  // namespace

std::shared_ptr<const CardLayout> read_card(Definitions& definitions, const Mapping& capability,
                                            const TypedSchema& args, const TypedSchema& facts,
                                            const std::vector<cel::Path>& volatile_facts) {
  const Node* node = capability.find("card", json::Kind::object);
  if (node == nullptr) return nullptr;
  return std::make_shared<const CardLayout>(
      CardReader(definitions, args, facts, volatile_facts).read(*node));
}

json::Object show_card(const Capability& capability, const json::Value& args,
                       const json::Value& facts) {
  const auto& layout = capability.program->card;
  return layout ? CardFiller(args, facts, nullptr).fill(*layout) : json::Object();
}

json::Object show_public_card(const Capability& capability, const json::Value& public_args) {
  const auto& layout = capability.program->card;
  const json::Value no_facts;
  return layout ? CardFiller(public_args, no_facts, &capability.public_args).fill(*layout)
                : json::Object();
}

}  // namespace wg::policy
