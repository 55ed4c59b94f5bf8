// Parses the command line into a Call, and runs its verb. The only file that includes CLI11.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>

#include "verb.hpp"

namespace writgate::cli {
namespace {

Verbs all_verbs() {
  Verbs verbs;
  for (const auto& group : {
           gate_verbs,    key_verbs,     writ_verbs,    policy_verbs,   diff_verbs,
           rollout_verbs, owner_verbs,   request_verbs, approval_verbs, proof_verbs,
           search_verbs,  report_verbs,  upkeep_verbs,  migrate_verbs,  repair_verbs,
           sandbox_verbs, console_verbs, serve_verbs,   import_verbs,
       }) {
    for (Verb& verb : group()) verbs.push_back(std::move(verb));
  }
  return verbs;
}

const std::map<std::string, std::string> kGroupSummaries{
    {"clock", "Mend the gate's time"},
    {"key", "Make keys, and say whose they are"},
    {"writ", "Grant an agent only what one task needs"},
    {"policy", "Check, test and roll out policies"},
    {"owners", "Say whose signatures it takes to widen the gate"},
    {"change", "See and sign what waits for the owners"},
    {"log", "Verify, search and explain the log"},
    {"store", "Back up, restore or move the store"},
    {"sandbox", "Run generated code confined"},
    {"receipt", "Check an executor's receipt"},
};

// One key id in 64 starts with a dash. This byte in front keeps it from being read as an option.
constexpr char kShield = '\x01';

bool is_dashed_kid(const std::string& word) {
  return word.size() == 43 && word[0] == '-' && std::all_of(word.begin(), word.end(), [](char c) {
           return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '_';
         });
}

void add_common_options(CLI::App& app) {
  app.add_option("--gate", "The gate's folder (default: $WRITGATE_DIR)")->type_name("DIR");
  app.add_flag("--json")->description("Print one JSON document in place of text");
}

CLI::App* add_verb(CLI::App& top, const Verb& verb) {
  CLI::App* parent = &top;
  std::string name = verb.name;
  if (const auto space = name.find(' '); space != std::string::npos) {
    const std::string group = name.substr(0, space);
    const auto known = top.get_subcommands([&](CLI::App* app) { return app->get_name() == group; });
    if (known.empty()) {
      parent = top.add_subcommand(group, kGroupSummaries.at(group))->require_subcommand(1);
      add_common_options(*parent->footer(""));
    } else {
      parent = known[0];
    }
    name.erase(0, space + 1);
  }
  CLI::App* command = parent->add_subcommand(name, verb.summary)->footer(verb.details);
  for (const Parameter& parameter : verb.parameters) {
    if (parameter.name[0] == '-' && parameter.value.empty()) {
      command->add_flag(parameter.name)->description(parameter.help)->disable_flag_override();
      continue;
    }
    CLI::Option* option =
        command->add_option(parameter.name, parameter.help)->type_name(parameter.value);
    if (parameter.need == Parameter::required) option->required();
    if (parameter.need == Parameter::many) {
      option->expected(1, -1)->allow_extra_args(parameter.name[0] != '-')->take_all();
    }
  }
  add_common_options(*command);
  return command;
}

Call::Values values_of(const CLI::App* command) {
  Call::Values values;
  for (; command != nullptr; command = command->get_parent()) {
    for (const CLI::Option* option : command->get_options()) {
      if (option->count() == 0) continue;
      const auto [place, fresh] = values.try_emplace(option->get_name());
      if (!fresh || option->get_expected_max() == 0) continue;
      for (const std::string& word : option->results()) {
        place->second.push_back(word.starts_with(kShield) ? word.substr(1) : word);
      }
    }
  }
  if (const char* folder = std::getenv("WRITGATE_DIR"); folder != nullptr && *folder != '\0') {
    values.try_emplace("--gate", std::vector<std::string>{folder});
  }
  return values;
}

// A mistyped command is quoted back, and a URI in it may hold a PIN or a password.
std::string without_secrets(std::string message, const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    if (word.find("pin-value") == std::string::npos && word.find("://") == std::string::npos)
      continue;
    for (auto at = message.find(word); at != std::string::npos; at = message.find(word)) {
      message.replace(at, word.size(), "(a URI)");
    }
  }
  return message;
}

// The verbs that end with `word`, and the groups that it is the plural of.
std::string verbs_like(const std::string& word, const Verbs& verbs) {
  std::string found;
  const auto add = [&](const std::string& name) {
    found += fmt::format("{}`writgate {}`", found.empty() ? "" : " or ", name);
  };
  for (const Verb& verb : verbs) {
    if ((" " + verb.name).ends_with(" " + word)) add(verb.name);
  }
  for (const auto& [group, summary] : kGroupSummaries) {
    if (word == group + "s") add(group);
  }
  return found;
}

[[noreturn]] void refuse_words(const CLI::App& top, const Verbs& verbs, std::string cause) {
  const CLI::App* reached = &top;
  std::string command = top.get_name();
  while (!reached->get_subcommands().empty()) {
    reached = reached->get_subcommands()[0];
    command += " " + reached->get_name();
  }
  const bool lacks_verb = reached->get_require_subcommand_min() > 0;
  if (const std::vector<std::string> extra = top.remaining(true); !extra.empty()) {
    cause = "unexpected argument: " + extra[0];
    if (const std::string like = verbs_like(extra[0], verbs); lacks_verb && !like.empty()) {
      wrong_call(fmt::format("{}; did you mean {}?", cause, like));
    }
  } else if (lacks_verb) {
    fmt::print(stderr, "{}", top.help());
  }
  wrong_call(fmt::format("{}; see `{} --help`", cause, command));
}

int dispatch(const std::vector<std::string>& words) {
  CLI::App top("Writgate: a gate between AI agents and the APIs that they write to.", "writgate");
  top.footer("Exit status: 0 for yes, 1 for no, 2 for a wrong call or a malfunction.");
  top.set_version_flag("--version", writgate_version());
  top.require_subcommand(1);
  add_common_options(top);
  const Verbs verbs = all_verbs();
  std::vector<CLI::App*> commands;
  for (const Verb& verb : verbs) commands.push_back(add_verb(top, verb));

  // Words after "--" are shielded too, or CLI11 would split "[a,b]" in two.
  const auto dashes = std::find(words.begin(), words.end(), "--");
  std::vector<std::string> reversed;
  for (auto word = words.rbegin(); word != words.rend(); ++word) {
    const bool literal = word.base() - 1 > dashes;
    reversed.push_back(literal || is_dashed_kid(*word) ? kShield + *word : *word);
  }
  try {
    top.parse(reversed);
  } catch (const CLI::Success& request) {
    return top.exit(request);
  } catch (const CLI::ParseError& error) {
    refuse_words(top, verbs, error.what());
  }
  const auto chosen = std::find_if(commands.begin(), commands.end(),
                                   [](const CLI::App* command) { return command->parsed(); });
  Call call(values_of(*chosen));
  const int status = verbs[chosen - commands.begin()].run(call);
  // An `execute` that nobody could read must not look like success.
  if (std::fflush(stdout) != 0) throw Error(WRITGATE_STORE, "cannot write to standard output");
  return status;
}

int report(const std::vector<std::string>& words, writgate_status status, const std::string& what) {
  const std::string message = without_secrets(what, words);
  std::fflush(stdout);  // so that the error comes last where both streams go to one place
  std::fprintf(stderr, "%s%s\n", status == WRITGATE_POLICY ? "" : "writgate: ", message.c_str());
  try {
    if (std::find(words.begin(), words.end(), "--json") != words.end()) {
      fmt::print("{}\n",
                 Doc().set("/error", message).set_json("/status", std::to_string(status)).inert());
    }
  } catch (const std::exception&) {
    // The message quotes bytes that are not text, and standard error has it.
  }
  return status == WRITGATE_REFUSED ? kNo : kTrouble;
}

}  // namespace
}  // namespace writgate::cli

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  try {
    return writgate::cli::dispatch(words);
  } catch (const writgate::Error& error) {
    return writgate::cli::report(words, error.status(), error.what());
  } catch (const std::exception& error) {
    return writgate::cli::report(words, WRITGATE_INTERNAL, error.what());
  }
}
