#include "base/text.hpp"
#include "capi/boundary.hpp"
#include "json/canonical.hpp"
#include "json/pointer.hpp"

using namespace wg;
using namespace wg::capi;

namespace {

// `select` picks the string to lend from the value at `path`, or null.
template <typename Select>
const char* lend(const writgate_doc* doc, const char* path, size_t* size, Select select) noexcept {
  const std::string* text = nullptr;
  caught(nullptr, [&] {
    if (doc == nullptr || path == nullptr) return WRITGATE_NO;
    if (const json::Value* value = json::find_at(doc->value, path)) text = select(*value);
    return WRITGATE_OK;
  });
  if (size != nullptr) *size = text != nullptr ? text->size() : 0;
  return text != nullptr ? text->c_str() : nullptr;
}

const std::string* written_out(const writgate_doc& doc, const char* path, const json::Value& value,
                               bool as_inert) {
  std::string& text = doc.lent[(as_inert ? "i" : "j") + std::string(path)];
  if (text.empty()) text = as_inert ? inert(json::canonical(value)) : json::canonical(value);
  return &text;
}

writgate_status set_in_doc(writgate_doc* doc, const char* path, json::Value value) {
  json::set_at(required(doc, "the document").value, &required(path, "the path"), std::move(value));
  doc->lent.clear();
  return WRITGATE_OK;
}

}  // namespace

writgate_status writgate_doc_parse(const char* json, size_t json_size, writgate_doc** doc,
                                   writgate_error** error) {
  return caught(error, [&] {
    auto& slot = output(doc);
    slot = new writgate_doc{json_in(json, json_size, "the text")};
    return WRITGATE_OK;
  });
}

void writgate_doc_free(writgate_doc* doc) { delete doc; }

const char* writgate_doc_json(const writgate_doc* doc, const char* path, size_t* size) {
  return lend(doc, path, size,
              [&](const json::Value& value) { return written_out(*doc, path, value, false); });
}

const char* writgate_doc_text(const writgate_doc* doc, const char* path, size_t* size) {
  return lend(doc, path, size, [&](const json::Value& value) {
    return value.is_string() ? &value.string() : written_out(*doc, path, value, false);
  });
}

const char* writgate_doc_inert(const writgate_doc* doc, const char* path, size_t* size) {
  return lend(doc, path, size,
              [&](const json::Value& value) { return written_out(*doc, path, value, true); });
}

size_t writgate_doc_count(const writgate_doc* doc, const char* path) {
  size_t count = 0;
  lend(doc, path, nullptr, [&](const json::Value& value) {
    if (value.is_array()) count = value.array().size();
    if (value.is_object()) count = value.object().size();
    return nullptr;
  });
  return count;
}

const char* writgate_doc_name(const writgate_doc* doc, const char* path, size_t index,
                              size_t* size) {
  return lend(doc, path, size, [&](const json::Value& value) {
    return value.is_object() && index < value.object().size() ? &value.object().begin()[index].name
                                                              : nullptr;
  });
}

writgate_status writgate_doc_set_text(writgate_doc* doc, const char* path, const char* text,
                                      size_t text_size, writgate_error** error) {
  return caught(error, [&] {
    return set_in_doc(doc, path, text_in(text, text_size, &required(path, "the path")));
  });
}

writgate_status writgate_doc_set_json(writgate_doc* doc, const char* path, const char* json,
                                      size_t json_size, writgate_error** error) {
  return caught(error, [&] {
    return set_in_doc(doc, path, json_in(json, json_size, &required(path, "the path"), nullptr));
  });
}
