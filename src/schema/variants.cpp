#include "schema/variants.hpp"

namespace wg::schema {

std::vector<const Shape*> forms_of(const Shape& shape) {
  if (shape.alternatives.empty()) return {&shape};
  std::vector<const Shape*> forms;
  for (const Shape* alternative : shape.alternatives) {
    const std::vector<const Shape*> inner = forms_of(*alternative);
    forms.insert(forms.end(), inner.begin(), inner.end());
  }
  return forms;
}

json::Object tags_of(const Shape& form) {
  std::vector<json::Member> tags;
  for (const Property& property : form.properties) {
    json::Array values;
    bool listed = true;
    for (const Shape* option : forms_of(*property.shape)) {
      if (option->values) {
        values.insert(values.end(), option->values->begin(), option->values->end());
      } else if (option->types == kNull) {
        values.emplace_back();
      } else {
        listed = false;
      }
    }
    if (listed) tags.push_back({property.name, std::move(values)});
  }
  return json::Object(std::move(tags));
}

}  // namespace wg::schema
