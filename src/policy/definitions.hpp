#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "cel/environment.hpp"
#include "policy/mapping.hpp"
#include "schema/schema.hpp"

namespace wg::policy {

struct TypedSchema {
  std::optional<schema::Schema> schema;  // empty when it did not load
  cel::Type type;
  std::string meaning;   // a digest of all but its prose
  std::string spelling;  // a digest of what makes two of its values the same

  [[nodiscard]] const schema::Shape* root() const { return schema ? &schema->root() : nullptr; }
};

// What a policy's capabilities share while it loads: its constants, and each distinct schema.
class Definitions {
 public:
  Definitions(Source& source, const Mapping& policy, Origin origin);

  [[nodiscard]] Source& source() const { return source_; }
  [[nodiscard]] Origin origin() const { return origin_; }
  [[nodiscard]] bool tenants() const { return tenants_; }
  [[nodiscard]] const std::shared_ptr<cel::Constants>& constants() const { return constants_; }

  // The capability's "args" or "facts". Without the key, an object with no members.
  TypedSchema schema(const Mapping& capability, std::string_view key, schema::Mode mode);
  // Text for people, with each {constant} filled in.
  [[nodiscard]] std::string prose(const Mapping& mapping, std::string_view key,
                                  std::size_t max_bytes) const;

 private:
  void fill_bounds(json::Value& schema, const Node& node, bool of_names) const;
  void read_shared();
  // `node` is null for a schema that is not in the file.
  std::optional<schema::Schema> compile(const json::Value& value, const Node* node,
                                        schema::Mode mode);

  Source& source_;
  Origin origin_;
  bool tenants_;
  const Node* shared_node_;  // "schemas"
  json::Value shared_ = json::Object();
  std::shared_ptr<cel::Constants> constants_ = std::make_shared<cel::Constants>();
  std::map<std::pair<schema::Mode, std::string>, TypedSchema> schemas_;
};

}  // namespace wg::policy
