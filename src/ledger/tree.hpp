#pragma once

#include "ledger/rows.hpp"
#include "log/merkle.hpp"

// The log's Merkle tree in the store: its peaks in the head, and a row for each subtree of 256
// leaves or more. Smaller subtrees are hashed from their records when a proof needs them.
namespace wg::ledger {

// Adds the line to the tree, whose peaks and size are in `head`.
void grow_tree(store::Draft& rows, Head& head, std::string_view line);
Digest head_root(const Head& head);
// Borrows `rows`. Throws Fault::not_found for a subtree whose records or row are gone.
log::SubtreeReader subtrees_of(store::Reader& rows);

}  // namespace wg::ledger
