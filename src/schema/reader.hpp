#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "schema/node.hpp"
#include "schema/references.hpp"

namespace wg::schema {

// Reads a schema into nodes. read.cpp walks the schema, and keywords.cpp knows each keyword.
class Reader {
 public:
  Reader(Mode mode, const Options& options, std::vector<Problem>& problems)
      : mode_(mode), options_(options), problems_(problems) {}

  std::deque<Node> run(const json::Value& source);

 private:
  struct Keyword {
    std::string_view name;
    std::optional<json::Kind> kind;
    unsigned applies_to;  // 0 for every type
    void (*read)(Reader& reader, Node& node, const json::Value& value);
  };
  static const std::vector<Keyword>& keywords();

  void report(std::string message, bool in_name = false);
  void report_item(std::size_t index, std::string message);
  const Node* read(const json::Value& source);
  void read_shared();
  const Node* read_at(std::string step, const json::Value& source);
  void read_keywords(Node& node, const json::Object& source);
  void report_unknown(Node& node, const json::Object& source);
  void applies_to(Node& node, unsigned types);
  static void restrict_types(Node& node, unsigned types);

  // Each reads one keyword, whose name is the last step of `path_`.
  void read_type(Node& node, const json::Value& value);
  void read_values(Node& node, json::Array values, bool listed);
  std::size_t read_count(const json::Value& value);
  void read_pattern(Node& node, const std::string& source);
  void read_format(Node& node, const std::string& name);
  void read_exclusive(std::optional<Bound>& bound, const json::Value& value, int sign);
  void read_encoding(Node& node, const std::string& name);
  void read_reference(Node& node, std::string uri);
  void read_pattern_members(Node& node, const json::Value& value);
  void read_unevaluated(const json::Value& value);
  void read_components(const json::Value& value);
  void read_required(Node& node, const json::Array& names);
  void read_dialect(std::string_view uri);
  Nodes read_list(const json::Value& value);
  std::map<std::string, const Node*> read_members(const json::Value& value);
  void read_items(Node& node, const json::Value& value);
  void read_additional_items(Node& node, const json::Value& value);

  Mode mode_;
  const Options& options_;
  std::vector<Problem>& problems_;
  std::vector<std::string> path_;
  bool older_dialect_ = false;
  bool has_components_ = false;
  bool rebased_ = false;  // below an inner `$id`, which changes what "#" means
  std::deque<Node> nodes_;
  std::vector<Reference> references_;
  std::unordered_map<std::string, std::shared_ptr<const Pattern>> patterns_;
};

}  // namespace wg::schema
