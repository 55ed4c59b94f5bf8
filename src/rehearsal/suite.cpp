#include "rehearsal/suite.hpp"

#include <filesystem>

#include "base/file.hpp"
#include "base/text.hpp"
#include "policy/mapping.hpp"

namespace wg::rehearsal {
namespace {

namespace fs = std::filesystem;

std::string read_text(const std::string& path) {
  return read_file(path, policy::Source::kMaxBytes);
}

// `stem` with the ending of `like`, or with another of YAML's or JSON's if only that exists.
std::string sibling(const std::string& stem, const fs::path& like, std::string_view what) {
  const std::string expected = stem + like.extension().string();
  for (const std::string& path : {expected, stem + ".yaml", stem + ".yml", stem + ".json"}) {
    if (path != like.string() && file_exists(path)) return path;
  }
  fail(Fault::not_found, "cannot find the {} of {}: there is no {}", what, inert(like.string()),
       inert(expected));
}

std::string policy_beside(const fs::path& cases, policy::Source& source, const policy::Node& root) {
  if (const policy::Node* named = root.find("policy")) {
    policy::expect(source, *named, json::Kind::string, "\"policy\"");
    source.finish();
    return cases.parent_path() / named->text;
  }
  fs::path stem = fs::path(cases).replace_extension();
  if (stem.extension() != ".test") {
    source.stop(root.offset, "name the policy's file here, as in \"policy: policy.yaml\"");
  }
  return sibling(stem.replace_extension(), cases, "policy");
}

}  // namespace

Suite open_suite(const std::string& path, const std::string& cases_path) {
  std::string policy_file = path;
  std::string cases_file = cases_path;
  if (cases_file.empty()) {
    const fs::path stem = fs::path(path).replace_extension();
    policy::Source source(read_text(path), path,
                          stem.extension() == ".test" ? Fault::invalid : Fault::policy);
    const policy::Document document(source);
    if (stem.extension() == ".test" || document.root().find("cases") != nullptr) {
      cases_file = path;
      policy_file = policy_beside(path, source, document.root());
    }
  }
  auto policy = policy::load(read_text(policy_file), policy_file);
  if (cases_file.empty()) {
    cases_file = sibling(fs::path(path).replace_extension(".test"), path, "test cases");
  }
  policy::Source source(read_text(cases_file), cases_file, Fault::invalid);
  Cases cases = read_cases(source, policy::Document(source).root(), *policy);
  return {std::move(policy), cases_file, std::move(source), std::move(cases)};
}

}  // namespace wg::rehearsal
