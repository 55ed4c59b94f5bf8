#include <fmt/format.h>

#include <algorithm>

#include "../http/url.hpp"
#include "../serve/target.hpp"
#include "../serve/text.hpp"
#include "schema.hpp"

namespace writgate::importer {
namespace {

constexpr std::string_view kFormType = "application/x-www-form-urlencoded";

// Headers that are the gate's or the operator's to set, and never an agent's.
const std::set<std::string> kNotArguments{"accept",          "accept-encoding", "authorization",
                                          "connection",      "content-length",  "content-type",
                                          "cookie",          "expect",          "host",
                                          "idempotency-key", "traceparent",     "transfer-encoding",
                                          "upgrade",         "user-agent"};

// What stands between the items of a list that is sent as one value, or "" if its name is repeated.
std::string separator_of(const Tree& parameter) {
  const bool is_swagger = !parameter.has("schema");
  const std::string& style = parameter[is_swagger ? "collectionFormat" : "style"].scalar;
  const bool repeats = parameter.has("explode") ? parameter["explode"].is_true()
                       : is_swagger             ? style == "multi"
                                    : style.empty() || style == "form" || style == "deepObject";
  if (repeats && parameter["in"].scalar != "header" && parameter["in"].scalar != "path") return "";
  if (style.starts_with("pipe")) return "a vertical bar";
  return style == "ssv" || style == "spaceDelimited" ? "a space"
         : style == "tsv"                            ? "a tab"
                                                     : "a comma";
}

class OperationReader {
 public:
  OperationReader(const Tree& document, const Tree& path, const Tree& method, Operation& operation)
      : document_(document),
        path_(resolved(document, path)),
        path_name_(path.name),
        method_(method),
        operation_(operation),
        // A default that was filled in would overwrite what a PATCH leaves alone.
        cleaner_(document, method.name != "patch") {}

  void read() {
    find_parameters();
    read_path();
    for (const Tree* parameter : parameters_) read_parameter(*parameter);
    read_body();
    if (query_.kind == Tree::list &&
        (method_.name.starts_with('p') && !operation_.call.has("body_from"))) {
      operation_.call.set("query", query_);
    }
    if (headers_.kind == Tree::map) operation_.call.set("headers", headers_);
    if (properties_.kind == Tree::map) operation_.args.set("properties", properties_);
    if (required_.kind == Tree::list) operation_.args.set("required", required_);
    operation_.is_open = cleaner_.left_open();
  }

 private:
  // An operation's own replace those of its path.
  void find_parameters() {
    for (const Tree* owner : {&path_, &method_}) {
      for (const Tree& listed : (*owner)["parameters"].items) {
        const Tree& parameter = resolved(document_, listed);
        if (!parameter.has("name"))
          operation_.problem = "a parameter is in another file, or has no name";
        std::erase_if(parameters_, [&](const Tree* other) {
          return (*other)["name"].scalar == parameter["name"].scalar &&
                 (*other)["in"].scalar == parameter["in"].scalar;
        });
        parameters_.push_back(&parameter);
      }
    }
  }

  Tree schema_of(const Tree& parameter) {
    Tree schema = cleaner_.clean(parameter.has("schema") ? parameter["schema"] : parameter);
    std::string words = plain_words(parameter["description"].scalar, 300);
    if (const std::string separator = separator_of(parameter);
        schema["type"].scalar == "array" && !separator.empty()) {
      schema = Tree().set("type", Tree::of("string"));
      words += fmt::format("{}Values with {} between them.", words.empty() ? "" : " ", separator);
    }
    return words.empty() || schema.kind != Tree::map ? schema
                                                     : schema.set("description", Tree::of(words));
  }

  void add_argument(const std::string& name, Tree schema, bool is_required) {
    names_.insert(name);
    properties_.set(name, std::move(schema));
    if (is_required) required_.add(Tree::of(name));
  }

  std::string add_path_argument(const std::string& own_name) {
    const auto declared =
        std::find_if(parameters_.begin(), parameters_.end(), [&](const Tree* one) {
          return (*one)["in"].scalar == "path" && (*one)["name"].scalar == own_name;
        });
    std::string words = own_name;
    std::replace(words.begin(), words.end(), '-', '_');  // so that a rule can name it
    std::string name = fresh_name(words, names_);
    add_argument(name,
                 declared != parameters_.end() ? schema_of(**declared) : Tree{.kind = Tree::map},
                 true);
    operation_.resource_args.push_back(name);
    return name;
  }

  // The resource is the path as far as its last parameter.
  void read_path() {
    const auto pattern = serve::Template::parse(path_name_);
    if (!pattern || !path_name_.starts_with('/') ||
        path_name_.find_first_of("#?") != std::string::npos) {
      operation_.problem = "its path is not a plain template";
      return;
    }
    std::string path;
    std::string resource;
    for (const auto& [is_name, text] : pattern->parts) {
      if (is_name) {
        const std::string place = '{' + add_path_argument(text) + '}';
        path += place;
        resource += (resource.ends_with('/') ? "" : "/") + place;
        operation_.resource = resource.substr(1);
        continue;
      }
      resource += text;
      for (const char c : text) {
        path += c > ' ' && c < 0x7f ? std::string(1, c) : http::percent_encoded({&c, 1});
      }
    }
    if (operation_.resource.empty())
      operation_.resource = path.size() > 1 ? path.substr(1) : "root";
    std::string method = method_.name;
    for (char& c : method) c = static_cast<char>(std::toupper(c));
    operation_.call.set("http", Tree::of(method + ' ' + path));
  }

  void read_parameter(const Tree& parameter) {
    const std::string& place = parameter["in"].scalar;
    const std::string& name = parameter["name"].scalar;
    const bool is_required = parameter["required"].is_true();
    if (place == "path" && parameter.has("style") && parameter["style"].scalar != "simple") {
      operation_.problem = "its path has a parameter of the style label or matrix";
    } else if (place == "header" && !kNotArguments.contains(http::lower_case(name))) {
      // An optional header, such as one to act as another account, is not for an agent to choose.
      if (!is_required) return;
      std::string words = http::lower_case(name);
      std::replace(words.begin(), words.end(), '-', '_');
      const std::string argument = fresh_name(words, names_);
      add_argument(argument, schema_of(parameter), true);
      headers_.set(name, Tree::of('{' + argument + '}'));
    } else if (place == "query" || place == "formData") {
      if (names_.contains(name)) {
        if (is_required) operation_.problem = "two of its parameters have one name";
        return;
      }
      Tree schema = schema_of(parameter);
      if (parameter.has("content") ||
          (schema["type"].scalar == "object" && parameter["style"].scalar != "deepObject")) {
        if (is_required) operation_.problem = "its query has an object that is not a deepObject";
        return;
      }
      add_argument(name, std::move(schema), is_required);
      if (place == "query") query_.add(Tree::of(name));
      if (place == "formData") operation_.call.set("body", Tree::of("form"));
      if (parameter["type"].scalar == "file") operation_.problem = "it takes a file";
    } else if (place == "body") {
      add_body(parameter["schema"], is_required);
    } else if (place == "cookie" && is_required) {
      operation_.problem = "it needs a cookie";
    }
  }

  void read_body() {
    if (!method_.has("requestBody") || operation_.is_read) return;
    const Tree& body = resolved(document_, method_["requestBody"]);
    for (const bool wants_form : {false, true}) {
      for (const Tree& content : body["content"].items) {
        const std::string type = http::media_type({{"content-type", content.name}});
        if (wants_form ? type != kFormType : !type.ends_with("json") && type != "*/*") continue;
        if (wants_form) operation_.call.set("body", Tree::of("form"));
        if (type.ends_with("+json")) headers_.set("Content-Type", Tree::of(type));
        return add_body(content["schema"], body["required"].is_true());
      }
    }
    operation_.problem = "its body is not JSON or a URL-encoded form, or is in another file";
  }

  // A plain object's members become arguments. Any other body is the one argument "body".
  void add_body(const Tree& schema, bool is_required) {
    const Tree body = cleaner_.clean(schema);
    const std::vector<Tree>& members = body["properties"].items;
    const bool is_closed = body["additionalProperties"].scalar == "false";
    if (is_closed && members.empty()) return;
    const bool is_plain =
        method_.name.starts_with('p') && body.has("properties") && !body.has("anyOf") &&
        !body.has("allOf") && (is_closed || !body.has("additionalProperties")) &&
        std::none_of(members.begin(), members.end(),
                     [&](const Tree& member) { return names_.contains(member.name); });
    if (!is_plain) {
      const std::string name = fresh_name("body", names_);
      add_argument(name, body, is_required);
      operation_.call.set("body_from", Tree::of(name));
      return;
    }
    for (const Tree& member : members) {
      const std::vector<Tree>& required = body["required"].items;
      add_argument(member.name, member,
                   std::any_of(required.begin(), required.end(),
                               [&](const Tree& name) { return name.scalar == member.name; }));
    }
  }

  const Tree& document_;
  const Tree& path_;
  const std::string& path_name_;
  const Tree& method_;
  Operation& operation_;
  SchemaCleaner cleaner_;
  std::vector<const Tree*> parameters_;
  std::set<std::string> names_;
  Tree properties_;
  Tree required_;
  Tree query_;
  Tree headers_;
};

std::string address_in(const Tree& document) {
  if (document.has("host")) {
    const bool is_plain = document["schemes"].json() == R"(["http"])";
    return (is_plain ? "http://" : "https://") + document["host"].scalar +
           document["basePath"].scalar;
  }
  if (document["servers"].items.empty()) return "";
  const Tree& server = document["servers"].items[0];
  std::string url = server["url"].scalar;
  for (const Tree& variable : server["variables"].items) {
    serve::replace_all(url, '{' + variable.name + '}', variable["default"].scalar);
  }
  return url;
}

}  // namespace

Source read_openapi(const Tree& document, const std::string& upstream, const Choice& is_chosen) {
  if (!(document.has("openapi") || document.has("swagger")) ||
      document["paths"].kind != Tree::map) {
    throw serve::Mistake(document.place, R"(an OpenAPI file has the keys "openapi" and "paths")");
  }
  static const std::set<std::string> kMethods{"get", "head", "post", "put", "patch", "delete"};
  Source source{.url = address_in(document)};
  std::set<std::string> taken;
  for (const Tree& path : document["paths"].items) {
    for (const Tree& method : resolved(document, path).items) {
      if (!kMethods.contains(method.name) || method.kind != Tree::map) continue;
      const std::string& id = method["operationId"].scalar;
      Operation operation{
          .name = fresh_name(id.empty() ? method.name + path.name : id, taken),
          .description = method[method.has("summary") ? "summary" : "description"].scalar,
          .is_read = method.name == "get" || method.name == "head",
          .overwrites = method.name != "post"};
      if (!is_chosen(operation.name)) continue;
      operation.call.set("upstream", Tree::of(upstream));
      OperationReader(document, path, method, operation).read();
      source.operations.push_back(std::move(operation));
    }
  }
  source.notes = {"Each GET is a read, and needs no approval. Check that none changes anything.",
                  "A resource is named by its path. If the API takes two spellings of one id, let "
                  "that argument's pattern match only one."};
  std::vector<std::string_view> shared;
  for (const Operation& operation : source.operations) {
    if (operation.is_read || !operation.resource_args.empty() || !operation.problem.empty())
      continue;
    shared.push_back(operation.name);
  }
  if (!shared.empty()) {
    source.notes.push_back(fmt::format(
        "These have no id in their path, so all their calls share one resource, and each that runs "
        "ends the approvals of those that wait. Add an argument that tells them apart to the "
        "resource: {}.",
        fmt::join(shared, ", ")));
  }
  return source;
}

}  // namespace writgate::importer
