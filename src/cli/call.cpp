#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <iostream>
#include <sstream>
#include <system_error>

#include "show.hpp"
#include "verb.hpp"

namespace writgate::cli {
namespace {

std::string member_path(const std::string& parameter) {
  std::string path = "/" + parameter.substr(parameter.find_first_not_of('-'));
  for (char& c : path) c = c == '-' ? '_' : static_cast<char>(std::tolower(c));
  return path;
}

}  // namespace

void wrong_call(const std::string& message) { throw Error(WRITGATE_INVALID, message); }

std::string read_input(const std::string& path, std::size_t limit) {
  const auto close_file = [](FILE* file) { std::fclose(file); };
  const std::unique_ptr<FILE, decltype(close_file)> opened(
      path == "-" ? nullptr : std::fopen(path.c_str(), "rbe"), close_file);
  FILE* file = path == "-" ? stdin : opened.get();
  std::string content;
  std::array<char, 65536> block;
  while (file != nullptr && content.size() <= limit) {
    const std::size_t count = std::fread(block.data(), 1, block.size(), file);
    if (count == 0) break;
    content.append(block.data(), count);
  }
  if (file == nullptr || std::ferror(file) != 0) {
    wrong_call(fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)));
  }
  return content;
}

std::string read_text(const std::string& path) {
  std::string text = read_input(path);
  const std::string name = path == "-" ? "standard input" : shown(Doc().set("", path));
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    wrong_call(name + " was saved as UTF-16; save it as UTF-8");
  }
  try {
    Doc().set("", text);
  } catch (const Error& error) {
    if (error.status() != WRITGATE_INVALID) throw;
    wrong_call(name + " is not UTF-8 text of at most 8 MiB");
  }
  return text;
}

std::string Call::text(const std::string& name) const {
  const std::vector<std::string> given = all(name);
  return given.empty() ? "" : given.back();
}

std::vector<std::string> Call::all(const std::string& name) const {
  return has(name) ? values_.at(name) : std::vector<std::string>();
}

std::string Call::text_or_file(const std::string& name) const {
  std::string value = text(name);
  return value.starts_with('@') ? read_text(value.substr(1)) : value;
}

std::string Call::file_hint(const std::string& name) const {
  std::error_code unreadable;
  return std::filesystem::is_regular_file(text(name), unreadable)
             ? fmt::format("; to read that file, write {} @FILE", name)
             : "";
}

std::string Call::json(const std::string& name) const {
  std::string json = text_or_file(name);
  try {
    (void)Doc::parse(json);
  } catch (const Error& error) {
    if (error.status() != WRITGATE_INVALID) throw;
    wrong_call(fmt::format("{}: {}{}", name, error.what(), file_hint(name)));
  }
  return json;
}

Doc Call::options(const std::vector<std::string>& texts,
                  const std::vector<std::string>& numbers) const {
  Doc options;
  for (const std::string& name : texts) {
    if (!has(name)) continue;
    if (values_.at(name).empty()) {
      options.set_json(member_path(name), "true");
    } else {
      options.set(member_path(name), text(name));
    }
  }
  for (const std::string& name : numbers) {
    if (!has(name)) continue;
    const std::string digits = text(name);
    if (digits.empty() || digits.size() > 18 ||
        digits.find_first_not_of("0123456789") != std::string::npos) {
      wrong_call(name + " must be a whole number");
    }
    options.set_json(member_path(name), std::to_string(std::stoll(digits)));
  }
  return options;
}

void Call::add_list(Doc& options, const std::string& name) const {
  std::istringstream list(text(name));
  for (std::string item; std::getline(list >> std::ws, item, ',');) {
    options.set(member_path(name) + "/-", item.substr(0, item.find_last_not_of(' ') + 1));
  }
}

std::string Call::folder() const {
  if (!has("--gate")) wrong_call("name the gate's folder with --gate DIR, or in WRITGATE_DIR");
  return text("--gate");
}

Gate& Call::gate() {
  if (!gate_) gate_ = Gate::open(folder());
  return *gate_;
}

std::optional<Key> Call::key() const {
  return has("--key") ? std::optional(Key::open(text("--key"))) : std::nullopt;
}

bool Call::confirm(const std::string& question) const {
  if (has("--yes") || has("--json") || isatty(STDIN_FILENO) == 0) return true;
  std::fflush(stdout);
  fmt::print(stderr, "{} [y/N] ", question);
  std::string answer;
  std::getline(std::cin, answer);
  return answer == "y" || answer == "Y" || answer == "yes";
}

int Call::print(const Doc& answer, const std::function<void()>& for_people) const {
  if (has("--json")) {
    fmt::print("{}\n", answer.inert());
  } else {
    for_people();
  }
  return answer.ok() ? kYes : kNo;
}

}  // namespace writgate::cli
