#include "sandbox/sandbox.hpp"

#include <charconv>

#include "base/file.hpp"
#include "base/text.hpp"
#include "capi/boundary.hpp"
#include "crypto/hash.hpp"
#include "gate/gate.hpp"
#include "json/canonical.hpp"
#include "ledger/ledger.hpp"

using namespace wg;
using namespace wg::capi;

namespace {

// A number of bytes, or text such as "256M", "256mb" or "1 GiB".
std::uint64_t size_in(const json::Fields& options, std::string_view name, std::uint64_t otherwise) {
  const json::Value* value = options.find(name);
  if (value == nullptr) return otherwise;
  if (!value->is_string()) return static_cast<std::uint64_t>(options.integer(name));
  std::string text = value->string();
  std::erase(text, ' ');
  for (char& letter : text) letter |= 0x20;  // digits have that bit already
  std::uint64_t count = 0;
  const auto [unit, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error == std::errc() && count < (std::uint64_t{1} << 40)) {
    if (*unit == '\0') return count;
    const std::size_t power = std::string_view("kmg").find(*unit);
    const std::string_view rest = unit + 1;
    if (power != std::string_view::npos && count < (1 << 30) &&
        (rest.empty() || rest == "b" || rest == "ib")) {
      return count << (10 * (power + 1));
    }
  }
  options.refuse(name, "must be a size such as 512K, 256M or 2G");
}

sandbox::Limits sandbox_limits_in(const json::Fields& options) {
  sandbox::Limits limits;
  if (options.find("timeout") != nullptr) {
    const auto timeout = parse_duration(options.string("timeout"));
    if (!timeout) options.refuse("timeout", "must be a duration such as 500ms or 5s");
    limits.timeout = *timeout;
  }
  limits.memory = size_in(options, "memory", limits.memory);
  limits.output = size_in(options, "max_output", limits.output);
  limits.tmp = size_in(options, "tmp", limits.tmp);
  if (options.find("cpus") != nullptr) limits.cpus = options.integer("cpus");
  if (options.find("processes") != nullptr) limits.processes = options.integer("processes");
  return limits;
}

std::map<std::string, std::string> sandbox_files_in(const json::Fields& options) {
  std::map<std::string, std::string> files;
  std::size_t room = sandbox::kMaxInputBytes;
  for (const std::string_view source : {"files", "copy"}) {
    const json::Value* given = options.find(source, json::Kind::object);
    if (given == nullptr) continue;
    for (const json::Member& file : given->object()) {
      if (!file.value.is_string()) options.refuse(source, "must map each name to a string");
      if (files.contains(file.name))
        fail(Fault::invalid, "the file {} is given twice", quote(file.name));
      const std::string& text = file.value.string();
      files[file.name] = source == "files"
                             ? text
                             : read_file(path_in(text.data(), text.size(), "a file's path"), room);
      room -= std::min(room, files[file.name].size());
    }
  }
  return files;
}

std::string hex_sha256(std::string_view bytes) { return to_hex(crypto::sha256(bytes).view()); }

// A digest gives away an input or an output that can be guessed, so those two are evidence.
std::uint64_t record_sandbox_run(gate::Gate& gate, const sandbox::Job& job,
                                 const sandbox::Result& result) {
  json::Object files;
  for (const auto& [name, content] : job.files) files.set(name, hex_sha256(content));
  const json::Object code{{"command", json::array_of(job.command)}, {"files", files}};
  const records::SandboxRun run{std::string(sandbox::name_of(result.status)),
                                crypto::sha256(json::canonical(code))};
  records::SandboxRun::Evidence evidence{crypto::sha256(job.input)};
  if (result.output) evidence.output = crypto::sha256(json::canonical(*result.output));

  // Only the log says which index a record got, and a label of its own finds it there.
  const std::string label = random_bytes(store::kLabelSize);
  gate.ledger().write([&](ledger::Writer& writer) {
    writer.append({run}, {records::to_members(evidence), label});
  });
  std::uint64_t index = 0;
  gate.ledger().inspect([&](const ledger::View& view) {
    view.rows.scan({.newest_first = true, .label = label}, [&](const store::EntryView& entry) {
      index = entry.index;
      return false;
    });
  });
  return index;
}

}  // namespace

// It holds a ForkGuard only before and after the run, so that fork() never waits for the code.
writgate_status writgate_sandbox_run(writgate_gate* gate, const char* options, size_t options_size,
                                     const char* input, size_t input_size, writgate_doc** result,
                                     writgate_error** error) {
  return caught(error, [&] {
    auto& slot = output(result);
    const json::Value parsed = json_in(options, options_size, "the options");
    const json::Fields fields(parsed, "the options",
                              {"command", "schema", "files", "copy", "timeout", "memory", "cpus",
                               "processes", "max_output", "tmp"});
    const sandbox::Job job{fields.strings("command"), bytes_in(input, input_size, "the input"),
                           sandbox_files_in(fields), sandbox_limits_in(fields)};
    const schema::Schema expected = [&] {
      const ForkGuard guard;
      return schema::Schema::compile(fields.require("schema", json::Kind::object),
                                     schema::Mode::closed, "the schema");
    }();

    const sandbox::Result ended = sandbox::run(job, expected);
    json::Value answer = ended.to_json();
    if (gate != nullptr) {
      const ForkGuard guard;
      answer.object().set("record", record_sandbox_run(gate_in(gate), job, ended));
    }
    give(slot, std::move(answer));
    return ended.status == sandbox::Status::ok ? WRITGATE_OK : WRITGATE_NO;
  });
}
