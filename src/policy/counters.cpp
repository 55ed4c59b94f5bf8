#include "policy/counters.hpp"

#include <fmt/format.h>

#include <set>

#include "base/text.hpp"
#include "cel/syntax/lexer.hpp"
#include "json/canonical.hpp"
#include "policy/done_counters.hpp"
#include "policy/keys.hpp"
#include "policy/recipes.hpp"
#include "policy/window.hpp"

namespace wg::policy {
namespace {

constexpr std::size_t kMostHistorySources = 100;

class Linker {
 public:
  Linker(Source& source, const Drafts& drafts, Policy& policy)
      : source_(source), drafts_(drafts), policy_(policy) {}

  void link() {
    for (const auto& [name, draft] : drafts_) {
      if (draft.program == nullptr) continue;
      for (std::size_t i = 0; i < draft.program->meters.size(); ++i) link_limit(draft, i);
      for (History& history : draft.program->histories) link_history(draft, history);
    }
    for (const auto& [name, members] : budgets_) link_budget(name, members);
    for (const auto& [name, parts] : recipes_) {
      std::string& recipe = policy_.counters.find(name)->second.recipe;
      for (const std::string& part : parts) recipe.append(part).push_back('\n');
    }
  }

 private:
  struct Member {
    const Draft* draft;
    Meter* meter;
    std::string_view reads;  // its counter
  };

  std::string_view read_over(const std::string& name, const Window& window,
                             const std::string& label) {
    auto& [key, counter] = *policy_.counters.try_emplace(name, Counter{.label = label}).first;
    const auto same = [&](const Window& known) { return known.text() == window.text(); };
    if (std::none_of(counter.windows.begin(), counter.windows.end(), same))
      counter.windows.push_back(window);
    return key;
  }

  // False if the capability already adds just that.
  bool add_to(std::string_view name, const Capability& capability, const std::string& recipe) {
    const bool trial = capability.mode == Mode::read_only;
    if (!recipes_[name].insert(fmt::format("{} {} {}", capability.name, trial, recipe)).second)
      return false;
    std::vector<std::string>& adders = policy_.counters.find(name)->second.capabilities;
    if (adders.empty() || adders.back() != capability.name) adders.push_back(capability.name);
    return true;
  }

  void add_meter(std::string_view name, const Draft& draft, Meter& meter) {
    if (add_to(name, *draft.capability, meter.recipe)) meter.adds_to.push_back(name);
    bool& respelled = policy_.counters.find(name)->second.respelled;
    respelled = respelled || (meter.per_resource && draft.program->resource.respells) ||
                std::any_of(meter.per.begin(), meter.per.end(),
                            [](const ScopePart& part) { return part.format != nullptr; });
  }

  void link_limit(const Draft& draft, std::size_t index) {
    const Limit& limit = draft.capability->limits[index];
    Meter& meter = draft.program->meters[index];
    const std::string_view counter = read_over(
        limit.counter, limit.window,
        meter.in_budget ? "the budget " + limit.budget
                        : fmt::format("{}: the limit {}", draft.capability->name, limit.id));
    if (meter.in_budget) {
      budgets_[limit.budget].push_back({&draft, &meter, counter});
    } else {
      add_meter(counter, draft, meter);
    }
  }

  void link_budget(std::string_view name, const std::vector<Member>& members) {
    const Member& first = members.front();
    std::set<std::string_view> counters;
    std::map<std::size_t, const schema::Format*> formats;  // by position
    for (const Member& member : members) {
      counters.insert(member.reads);
      const std::vector<ScopePart>& per = member.meter->per;
      for (std::size_t i = 0; i < per.size(); ++i) {
        if (per[i].format != nullptr) formats.emplace(i, per[i].format);
      }
      // A part that did not load is missing from its list.
      if (per.size() != first.meter->per.size() && source_.error_count() == 0) {
        source_.error(
            member.meter->offset,
            fmt::format(
                R"(the limits of the budget {} match their "per" by position, but this one has {} items, and {} of {} has {})",
                name, per.size(), first.meter->reason.rule, first.draft->capability->name,
                first.meter->per.size()));
      }
    }
    const Draft* previous = nullptr;
    for (const Member& member : members) {
      std::vector<ScopePart>& per = member.meter->per;
      for (const auto& [position, format] : formats) {
        if (position < per.size()) per[position].format = format;
      }
      if (std::exchange(previous, member.draft) == member.draft)
        member.draft->program->adds_up = true;
      for (const std::string_view counter : counters) {
        if (member.draft->capability->mode != Mode::read_only || counter == member.reads) {
          add_meter(counter, *member.draft, *member.meter);
        }
      }
    }
  }

  // Null, with the reason reported, if the history could never count the capability's requests.
  const Draft* source_of(const Draft& reader, const History& history, const std::string& name) {
    const std::vector<const Node*>& listed =
        reader.written->find("history")->find(history.name)->find("of")->items;
    const std::size_t offset = (*std::find_if(listed.begin(), listed.end(), [&](const Node* item) {
                                 return item->text == name;
                               }))->offset;
    const auto found = drafts_.find(name);
    if (found == drafts_.end()) {
      Words known;
      for (const auto& entry : drafts_) known.push_back(entry.first);
      source_.error(
          offset, fmt::format("there is no capability {}{}", quote(name), suggestion(name, known)));
      return nullptr;
    }
    const Draft& of = found->second;
    if (of.program == nullptr) return nullptr;
    if (history.same.user && of.capability->unattended) {
      source_.error(
          offset, fmt::format("{} is unattended, so its requests never have the same user", name));
    } else if (history.same.resource && !may_meet(reader.program->resource, of.program->resource)) {
      source_.error(
          offset, fmt::format("{} acts on {}, which is never the same resource as {}", name,
                              quote(of.capability->resource), quote(reader.capability->resource)));
    }
    return &of;
  }

  void link_history(const Draft& draft, History& history) {
    std::vector<const Draft*> sources;
    bool writes = false;
    for (const std::string& name : history.of) {
      const Draft* of = source_of(draft, history, name);
      if (of == nullptr ||
          (of->capability->mode == Mode::read_only && draft.capability->mode != Mode::read_only)) {
        continue;
      }
      sources.push_back(of);
      writes = writes || of->capability->effect == Effect::write;
    }
    link_tallies(draft, history, history.counter, sources);
    if (writes) {
      link_tallies(draft, history, history.done_counter, sources);
    } else {
      history.done_counter.clear();
    }
  }

  void link_tallies(const Draft& draft, const History& history, const std::string& name,
                    const std::vector<const Draft*>& sources) {
    const std::string_view counter =
        read_over(name, history.window,
                  fmt::format("{}: the history {}", draft.capability->name, history.name));
    recipes_[counter].insert(policy_.tenants ? "by tenant" : "for all");
    for (const Draft* of : sources) {
      if (add_to(counter, *of->capability,
                 history.same.resource ? json::canonical(recipe_of(of->program->resource)) : "")) {
        of->program->tallies.push_back({counter, history.same});
      }
    }
  }

  Source& source_;
  const Drafts& drafts_;
  Policy& policy_;
  std::map<std::string_view, std::vector<Member>> budgets_;
  std::map<std::string_view, std::set<std::string>> recipes_;  // by counter
};

}  // namespace

std::string shared_counter(json::Array name, Mode mode) {
  if (mode == Mode::read_only) name.emplace_back("trial");
  return json::canonical(std::move(name));
}

History read_history(Source& source, const Entry& entry, const Capability& capability) {
  History history{entry.key->text};
  if (!cel::is_identifier(history.name)) {
    source.error(
        entry.key->offset,
        fmt::format("a rule could not read history.{}; use letters, digits and _ in its name",
                    inert(history.name)));
  }
  const Mapping fields(source, *entry.value, "a history", keys::kHistory, entry.key);
  fields.require({"of", "within"});
  history.of = fields.sorted_names("of", kMostHistorySources);
  history.window = read_window(source, fields, "within");
  Same& same = history.same;
  for (const Node* node : fields.texts("same", 8)) {
    const std::string& word = node->text;
    if (!is_among(word, keys::kSame)) {
      source.error(node->offset,
                   fmt::format(R"("same" cannot hold {}{})", quote(word), hint(word, keys::kSame)));
    } else if (word == "user" && capability.unattended) {
      source.error(node->offset, "an unattended capability has no user");
    } else {
      (word == "agent"  ? same.agent
       : word == "user" ? same.user
       : word == "writ" ? same.writ
                        : same.resource) = true;
    }
  }
  const json::Object shared{
      {"agent", same.agent}, {"user", same.user}, {"resource", same.resource}, {"writ", same.writ}};
  history.counter =
      shared_counter({"history", shared, json::array_of(history.of)}, capability.mode);
  history.done_counter =
      shared_counter({kDoneHistory, shared, json::array_of(history.of)}, capability.mode);
  return history;
}

void link_counters(Source& source, const Drafts& drafts, Policy& policy) {
  Linker(source, drafts, policy).link();
}

}  // namespace wg::policy
