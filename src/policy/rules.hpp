#pragma once

#include <set>

#include "policy/definitions.hpp"
#include "policy/program.hpp"

namespace wg::policy {

inline constexpr std::size_t kMostRoles = 1000;
inline constexpr std::int64_t kMostApprovers = 16;

// Reads a capability's "history", "rules", "limits" and "subject". The limits are in limits.cpp.
class ConditionReader {
 public:
  ConditionReader(Definitions& definitions, Capability& capability, const TypedSchema& args,
                  const TypedSchema& facts, const ResourceTemplate& resource);

  // Also sets the capability's `limits`.
  Conditions read(const Mapping& fields);

  // Whether a rule or a limit asks for an approval, whether or not it loaded: with `by`, and
  // without.
  [[nodiscard]] bool names_approvers() const { return names_approvers_; }
  [[nodiscard]] bool needs_approvers() const { return needs_approvers_; }

 private:
  std::optional<cel::Program> compile(const Node& node, std::string_view text, cel::Expect type);
  // `timeless` is the key of an expression that must give the same answer from the log, or empty.
  std::optional<cel::Program> expression(const Node& node, cel::Expect type,
                                         std::string_view timeless = {});
  void check_reads(const Node& node, const cel::Program& program, std::string_view timeless);
  std::size_t declare(const Mapping& fields, std::string_view key, const std::string& name,
                      cel::Type type);
  std::string unique_id(const Mapping& fields);
  Reason reason(const Mapping& fields, Reason made);
  std::optional<Requirement> approvers(const Mapping& fields, bool asks_approval);
  void read_histories(const Mapping& fields);
  void read_rule(const Node& node);
  void read_subject(const Node& node);

  void read_limit(const Node& node);
  void read_each(const Mapping& fields, Meter& meter);
  Quantity quantity(const Mapping& fields, std::string_view key);
  void read_per(const Mapping& fields, Meter& meter);
  [[nodiscard]] const schema::Format* format_of(const cel::Node& part, const Meter& meter) const;
  [[nodiscard]] std::string counter_name(const Limit& limit, const Meter& meter) const;
  [[nodiscard]] std::string meter_recipe(const Meter& meter) const;

  Definitions& definitions_;
  Source& source_;
  Capability& capability_;
  const TypedSchema& args_;
  const TypedSchema& facts_;
  const ResourceTemplate& resource_;
  cel::Environment environment_;
  Conditions read_;
  std::set<std::string> ids_;
  std::size_t reason_bytes_ = 500;  // for those of no rule, such as read_only
  bool names_approvers_ = false;
  bool needs_approvers_ = false;
};

// Whether the expression reads the variable.
bool mentions(const cel::Node& node, std::string_view variable);

}  // namespace wg::policy
