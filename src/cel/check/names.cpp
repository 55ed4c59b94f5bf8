#include "cel/check/names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace wg::cel {
namespace {

std::string dotted_name(const Node& node) {
  return node.op == Op::variable ? node.name : dotted_name(node.children[0]) + "." + node.name;
}

void become(Node& node, Op op, std::string name, const Type& type) {
  node.op = op;
  node.name = std::move(name);
  node.type = type;
  node.named = op == Op::constant;
  node.children.clear();
}

}  // namespace

std::string_view type_value_name(Kind kind) {
  if (kind == Kind::null) return "null_type";
  if (kind == Kind::timestamp) return "google.protobuf.Timestamp";
  if (kind == Kind::duration) return "google.protobuf.Duration";
  if (kind == Kind::optional) return "optional_type";
  if (kind == Kind::ip) return "net.IP";
  if (kind == Kind::cidr) return "net.CIDR";
  if (kind == Kind::url) return "kubernetes.URL";
  return kind_name(kind == Kind::object ? Kind::map : kind);
}

bool Names::resolve(Node& node) const {
  const Node* first = &node;
  while (first->op == Op::select && !first->optional) first = first->children.data();
  if (first->op != Op::variable) return false;

  const auto local = std::find_if(locals_.rbegin(), locals_.rend(),
                                  [&](const auto& known) { return known.name == first->name; });
  if (local != locals_.rend()) {
    if (first != &node) return false;
    become(node, Op::local, node.name, local->type);
    node.slot = static_cast<std::size_t>(locals_.rend() - local - 1);
    return true;
  }

  const std::string name = dotted_name(node);
  if (name.starts_with('.')) return resolve_global(name.substr(1), node);
  for (std::string scope = compilation_.environment.container(); !scope.empty();) {
    if (resolve_global(scope + "." + name, node)) return true;
    const std::size_t dot = scope.rfind('.');
    scope.resize(dot == std::string::npos ? 0 : dot);
  }
  return resolve_global(name, node);
}

bool Names::resolve_global(const std::string& name, Node& node) const {
  const auto& variables = compilation_.environment.variables();
  for (std::size_t slot = 0; slot < variables.size(); ++slot) {
    if (variables[slot].name != name) continue;
    become(node, Op::variable, name, variables[slot].type);
    node.slot = slot;
    return true;
  }
  const Constants* constants = compilation_.environment.constants();
  if (auto constant = constants != nullptr ? constants->find(name) : nullptr) {
    become(node, Op::constant, name, constant->type);
    node.value = load(constant->value, constant->type);
    compilation_.holdings.constants.push_back(std::move(constant));
    return true;
  }
  for (int kind = static_cast<int>(Kind::null); kind <= static_cast<int>(Kind::url); ++kind) {
    const std::string_view type = type_value_name(static_cast<Kind>(kind));
    if (type != name) continue;
    // A policy may have a constant `net`, with a member IP.
    if (kind > static_cast<int>(Kind::map) && is_known(type.substr(0, type.find('.')))) break;
    become(node, Op::constant, name, Type(Kind::type));
    node.value = {Kind::type, type};
    return true;
  }
  return false;
}

std::vector<std::string_view> Names::known() const {
  const Environment& environment = compilation_.environment;
  std::vector<std::string_view> names;
  if (environment.constants() != nullptr) names = environment.constants()->names();
  for (const auto& local : locals_) names.emplace_back(local.name);
  for (const auto& variable : environment.variables()) names.emplace_back(variable.name);
  return names;
}

bool Names::is_known(std::string_view name) const {
  const auto& variables = compilation_.environment.variables();
  const auto matches = [name](const auto& variable) { return variable.name == name; };
  const Constants* constants = compilation_.environment.constants();
  return (constants != nullptr && constants->find(name)) ||
         std::any_of(variables.begin(), variables.end(), matches) ||
         std::any_of(locals_.begin(), locals_.end(), matches);
}

std::string Names::explain_unknown(std::string_view name) const {
  const std::string message = fmt::format("unknown name {}", quote(name));
  for (const auto& variable : compilation_.environment.variables()) {
    if (variable.type.kind() == Kind::object && variable.type.field(name) != nullptr) {
      return fmt::format("{}; did you mean {}?", message,
                         quote(variable.name + "." + std::string(name)));
    }
  }
  std::vector<std::string_view> names = known();
  names.insert(names.end(), {"true", "false"});
  return message + suggestion(name, names);
}

void Names::enter(Node& node, const Type& type) {
  node.op = Op::local;
  node.type = type;
  node.slot = locals_.size();
  locals_.push_back({node.name, type});
}

}  // namespace wg::cel
