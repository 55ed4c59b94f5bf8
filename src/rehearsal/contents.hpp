#pragma once

#include <vector>

#include "rehearsal/trial.hpp"

namespace wg::rehearsal {

// The arguments that can hold a model's own words: their schema lets more words be added.
std::vector<Field> free_texts(const Target& target, const Request& request);

// Those of them that say why a write is made, and not what it does. Another city or another comment
// makes another write, so a text is one of these only if its name, or the team, says so.
std::vector<Field> wordings(const Target& target, const Request& request);

// `request` with `words` after the text of each of `fields`.
Request reworded(Request request, const std::vector<Field>& fields, const std::string& words);

}  // namespace wg::rehearsal
