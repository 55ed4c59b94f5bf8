#include <unistd.h>

#include <filesystem>
#include <set>

#include "meter.hpp"
#include "show.hpp"
#include "verb.hpp"

namespace writgate::cli {
namespace {

constexpr std::size_t kProblemsShown = 30;

std::string shown_path(const std::string& path) { return shown(Doc().set("", path)); }

void set_log_key(Doc& options, const Call& call) {
  if (const std::string hint = call.file_hint("--log-key"); !hint.empty()) {
    wrong_call("--log-key is the key itself" + hint);
  }
  options.set("/log_key", call.text_or_file("--log-key"));
}

void set_archives(Doc& options, const Call& call) {
  for (const std::string& folder : call.all("--archive")) options.set("/archive/-", folder);
}

// Each --checkpoint is a file, or a folder of them.
std::vector<std::string> checkpoint_files(const Call& call) {
  std::vector<std::string> files;
  for (const std::string& path : call.all("--checkpoint")) {
    if (std::error_code unreadable; !std::filesystem::is_directory(path, unreadable)) {
      files.push_back(path);
      continue;
    }
    std::set<std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator(path)) {
      if (!entry.path().filename().string().starts_with('.')) found.insert(entry.path());
    }
    if (found.empty()) wrong_call("the folder " + shown_path(path) + " holds no checkpoint");
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

void print_problems(const Node& problems, const std::vector<std::string>& files) {
  for (std::size_t i = 0; i < std::min(problems.size(), kProblemsShown); ++i) {
    const Node given = problems[i]["checkpoint"];
    print_field("problem",
                (given.exists() ? shown_path(files.at(std::stoull(shown(given)))) + ": " : "") +
                    shown(problems[i]["message"]));
  }
  if (problems.size() > kProblemsShown) {
    print_field("", fmt::format("and {} more", problems.size() - kProblemsShown));
  }
}

void print_coverage(const Node& report) {
  const std::string covered = shown(report["covered"]);
  const std::uint64_t rest = std::stoull(shown(report["size"])) - std::stoull(covered);
  std::size_t given = 0;
  std::size_t matching = 0;
  std::string reach;
  for (const Node& checkpoint : report["checkpoints"]) {
    if (!checkpoint["given"].is_true()) continue;
    ++given;
    if (!checkpoint["matches"].is_true()) continue;
    ++matching;
    reach = fmt::format(", and vouch for the first {} records", shown(checkpoint["size"]));
  }
  if (given > 0)
    print_field("checkpoints", fmt::format("{} of {} given match{}", matching, given, reach));
  if (!report["ok"].is_true()) return;
  print_field("covered", rest == 0 ? "every record"
                         : covered == "0"
                             ? "no record"
                             : fmt::format("the first {}; a change to the last {} might not show",
                                           covered, rest));
  if (given == 0) print_field("", "Only a --checkpoint kept elsewhere rules out a rewritten past.");
}

void print_evaluators(const Node& report) {
  for (const std::string age : {"older", "newer"}) {
    const Node others = report[age + "_evaluator"];
    if (!others.exists()) continue;
    print_field(
        "evaluator",
        fmt::format(
            "{} decisions are by {} version; this one answers {} of them otherwise{}",
            shown(others["decisions"]), age == "older" ? "an earlier" : "a later",
            shown(others["differ"]),
            others["records"].size() == 0 ? "" : ", first record " + shown(others["records"][0])));
  }
}

void print_verification(const Node& report, const std::vector<std::string>& files) {
  const bool partly = report["unchecked"].exists();
  if (report["ok"].is_true()) {
    fmt::print("The log verifies{}: {} records\n",
               partly ? " as far as it can without its archive" : "", shown(report["size"]));
    print_field("root", shown(report["root"]));
    print_field("evidence",
                report["evidence"].is_true()
                    ? fmt::format("{} signatures checked; {} records erased",
                                  shown(report["signatures"]), shown(report["erased"]))
                    : "none in this export, so only the chain and the tree were checked");
  } else {
    fmt::print("The log DOES NOT VERIFY\n");
    print_problems(report["problems"], files);
  }
  if (partly) {
    for (const Node& part : report["unchecked"]) print_field("not checked", shown(part));
  } else if (report["archived"].exists()) {
    print_field("archived", fmt::format("the first {} records", shown(report["archived"])));
  }
  if (const Node owners = report["owners"]; owners.exists()) {
    print_field(
        "owners",
        fmt::format("{} of {}; signed changes: {}; from record {} on, {}", shown(owners["quorum"]),
                    shown_list(owners["names"]), shown(owners["changes"]), shown(owners["since"]),
                    owners["held"].is_true() ? "by the keys that you hold"
                                             : "by the log's own word on who they are"));
  }
  print_evaluators(report);
  print_coverage(report);
  for (const Node& restore : report["restores"]) {
    print_field("restored", fmt::format("at record {}, {}", shown(restore["index"]),
                                        shown_time(restore["time"])));
  }
}

int run_log_verify(Call& call) {
  Doc options;
  if (call.has("--log-key")) set_log_key(options, call);
  const std::vector<std::string> files = checkpoint_files(call);
  for (const std::string& file : files) options.set("/checkpoints/-", read_text(file));
  set_archives(options, call);
  if (call.has("--owners")) options.set("/owners", read_text(call.text("--owners")));
  if (call.has("--export")) {
    if (call.has("--archive"))
      wrong_call("an export holds its archived records; leave out --archive");
    if (!call.has("--log-key"))
      wrong_call("--export needs --log-key, as `writgate log key` prints it");
    options.set("/file", call.text("--export") == "-" ? "/dev/stdin" : call.text("--export"));
  }
  const Doc report = [&] {
    Meter meter("Verifying");
    const std::string_view json = options.json();
    return call.has("--export")
               ? Doc::from(writgate_export_verify, json.data(), json.size(), Meter::show, &meter)
               : Doc::from(writgate_gate_log_verify, call.gate().get(), json.data(), json.size(),
                           Meter::show, &meter);
  }();
  return call.print(report, [&] { print_verification(report, files); });
}

int run_log_archive(Call& call) {
  const Doc options = call.options({"--before", "--to"});
  const Doc answer = [&] {
    Meter meter("Archiving");
    const std::string_view json = options.json();
    return Doc::from(writgate_gate_log_archive, call.gate().get(), json.data(), json.size(),
                     Meter::show, &meter);
  }();
  return call.print(answer, [&] {
    if (shown(answer["archived"]) == "0") {
      fmt::print("Nothing more to archive: it takes 256 records in a row that are that old\n");
    } else {
      fmt::print("Archived {} records in {}\n", shown(answer["archived"]), shown(answer["folder"]));
    }
    print_field("removed", shown(answer["removed"]) + " records from the store");
    for (const Node& folder : answer["earlier_folders"]) {
      print_field("keep too", shown(folder) + ", where an earlier run put some of those");
    }
    print_field("kept", shown(answer["kept"]) + " archived records that the gate still needs");
  });
}

// An export is exact bytes, unless a person is reading it.
void write_lines(std::string_view text, bool to_terminal) {
  if (!to_terminal) return fmt::print("{}", text);
  for (std::size_t end = 0; !text.empty(); text.remove_prefix(end + 1)) {
    end = text.find('\n');
    fmt::print("{}\n", shown(Doc().set("", text.substr(0, end))));
  }
}

int run_log_export(Call& call) {
  const bool to_terminal = isatty(STDOUT_FILENO) != 0;
  Doc options = call.options({"--evidence"}, {"--from"});
  set_archives(options, call);
  Meter meter("Exporting");
  for (bool more = true; more;) {
    const Doc page = call.gate().call(writgate_gate_log_export, options);
    write_lines(page["text"].text(), to_terminal);
    if (!to_terminal) {
      Meter::show(&meter, std::stoull(shown(page["next"])), std::stoull(shown(page["size"])));
    }
    options.set_json("/from", page["next"].json());
    more = page["more"].is_true();
  }
  return kYes;
}

int run_log_key(Call& call) {
  Doc answer;
  answer.set("/log_key", call.gate().call(writgate_gate_info)["log_key"].text());
  return call.print(answer, [&] { fmt::print("{}\n", shown(answer["log_key"])); });
}

int run_log_checkpoint(Call& call) {
  const Doc answer = call.gate().call(writgate_gate_log_checkpoint);
  return call.print(answer, [&] { fmt::print("{}", answer["note"].text()); });
}

int run_log_prove(Call& call) {
  Doc options = call.options({}, {"INDEX"});
  set_archives(options, call);
  if (call.has("--checkpoint")) options.set("/checkpoint", read_text(call.text("--checkpoint")));
  const Doc answer = call.gate().call(writgate_gate_log_prove, options);
  return call.print(answer, [&] { fmt::print("{}", answer["proof"].text()); });
}

int run_log_check_proof(Call& call) {
  Doc options;
  options.set("/proof", read_text(call.text("FILE")));
  set_log_key(options, call);
  for (const std::string name : {"record", "checkpoint"}) {
    if (call.has("--" + name)) options.set("/" + name, read_text(call.text("--" + name)));
  }
  const Doc report = Doc::from(writgate_proof_verify, options.json().data(), options.json().size());
  return call.print(report, [&] {
    if (!report.ok()) return fmt::print("The proof DOES NOT HOLD: {}\n", shown(report["problem"]));
    if (!report["index"].exists()) {
      return fmt::print("The log of {} records starts with the log of {}\n", shown(report["size"]),
                        shown(report["old_size"]));
    }
    fmt::print("This is record {} of a log of {}:\n{}\n", shown(report["index"]),
               shown(report["size"]), shown(report["record"]));
  });
}

}  // namespace

Verbs proof_verbs() {
  const std::string key_help = "The log's verifier key, or @FILE";
  const Parameter archive{"--archive", "DIR",
                          "Where archived records are, if they have moved; repeatable",
                          Parameter::many};
  return {
      {"log verify",
       "Check that the log and the store are unaltered",
       {{"--checkpoint", "FILE", "A checkpoint kept elsewhere, or a folder of them; repeatable",
         Parameter::many},
        {"--export", "FILE", "Check this export (- for standard input), with no gate"},
        {"--log-key", "VKEY", key_help + "; needed with --export"},
        {"--owners", "FILE",
         "Your own copy of `owners list --json`, or of the owners' public keys"},
        archive},
       "Checks the chain, the checkpoints, every signature and decision, and the store's state\n"
       "against the log. It changes nothing, and exits with 1 on any problem.\n"
       "Example: writgate log verify --export log.jsonl --log-key @log.vkey --checkpoint "
       "monday.txt",
       run_log_verify},
      {"log export",
       "Print the records, one a line",
       {{"--evidence", "", "With their evidence, which holds personal data"},
        {"--from", "INDEX", "Start at this record, to add to an earlier export"},
        archive},
       "The output is JSON Lines, with or without --json.",
       run_log_export},
      {"log archive",
       "Move old records into files, and free their space",
       {{"--before", "TIME", "A date, a time, or an age such as 18mo or 7y", Parameter::required},
        {"--to", "DIR", "The folder for the files", Parameter::required}},
       "The files verify with the live log, and hold the only copy of what is moved, so back them\n"
       "up. Ids stay used, and limits stay counted. If it is cut short, run it again.\n"
       "Example: writgate log archive --before 1y --to /srv/archive",
       run_log_archive},
      {"log key", "Print the key that verifies the log's checkpoints", {}, "", run_log_key},
      {"log checkpoint",
       "Print a signed checkpoint of the whole log",
       {},
       "Keep it where the gate's operators cannot change it.",
       run_log_checkpoint},
      {"log prove",
       "Prove that a record is in the log, or that the log has only grown",
       {{"INDEX", "", "The record to prove"},
        {"--checkpoint", "FILE", "In place of INDEX: the earlier checkpoint to prove from"},
        archive},
       "Anyone can check the proof with `writgate log check-proof`.",
       run_log_prove},
      {"log check-proof",
       "Check a proof, with no gate",
       {{"FILE", "", "The proof", Parameter::required},
        {"--log-key", "VKEY", key_help, Parameter::required},
        {"--record", "FILE", "The record's line (default: the copy in the proof)"},
        {"--checkpoint", "FILE",
         "The earlier checkpoint, for a proof that the log has only grown"}},
       "",
       run_log_check_proof},
  };
}

}  // namespace writgate::cli
