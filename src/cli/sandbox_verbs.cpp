#include <unistd.h>

#include <filesystem>

#include "verb.hpp"

namespace writgate::cli {
namespace {

// "PATH", which keeps its last name, or "NAME=PATH".
void add_copy(Doc& options, const std::string& given) {
  const std::size_t equals = std::filesystem::exists(given) ? std::string::npos : given.find('=');
  const bool named = equals != std::string::npos;
  const std::string name =
      named ? given.substr(0, equals) : std::filesystem::path(given).filename().string();
  if (options["copy"][name].exists())
    wrong_call(fmt::format("two files are named {}; use --file NAME=PATH", name));
  std::string pointer = "/copy/";
  for (const char c : name) pointer += c == '~' ? "~0" : c == '/' ? "~1" : std::string(1, c);
  options.set(pointer, named ? given.substr(equals + 1) : given);
}

int run_sandbox(Call& call) {
  Doc options =
      call.options({"--timeout", "--memory", "--max-output", "--tmp"}, {"--cpus", "--processes"});
  for (const std::string& word : call.all("COMMAND")) options.set("/command/-", word);
  for (const std::string& file : call.all("--file")) add_copy(options, file);
  const std::string schema = read_input(call.text("--schema"));
  try {
    options.set_json("/schema", schema);
  } catch (const Error& error) {
    wrong_call(fmt::format("{}: {}", call.text("--schema"), error.what()));
  }
  Gate* gate = call.has("--gate") ? &call.gate() : nullptr;
  const std::string input = isatty(STDIN_FILENO) != 0 ? "" : read_input("-", std::size_t{64} << 20);
  const Doc result = run_in_sandbox(options.json(), input, gate);
  fmt::print("{}\n", result.inert());
  return result.ok() ? kYes : kNo;
}

}  // namespace

Verbs sandbox_verbs() {
  return {
      {"sandbox run",
       "Run a command under gVisor, and let one JSON document out",
       {{"COMMAND", "", "The program and its arguments, after --", Parameter::many},
        {"--schema", "FILE", "The JSON Schema that the output must fit", Parameter::required},
        {"--file", "[NAME=]PATH", "Copy a file into the working folder", Parameter::many},
        {"--timeout", "TIME", "Wall time (default: 5s)"},
        {"--memory", "SIZE", "All memory, with /tmp and gVisor's own (default: 256M)"},
        {"--cpus", "N", "Processors (default: 1)"},
        {"--processes", "N", "Processes and threads (default: 64)"},
        {"--max-output", "SIZE", "Standard output (default: 1M)"},
        {"--tmp", "SIZE", "The size of /tmp (default: 16M)"}},
       "Passes standard input on, unless it is a terminal, and prints {\"status\", \"output\"}. "
       "With a\n"
       "gate, the run is recorded in its log.\n"
       "Example: writgate sandbox run --schema out.json --file calc.py -- python3 calc.py < "
       "in.json",
       run_sandbox},
  };
}

}  // namespace writgate::cli
