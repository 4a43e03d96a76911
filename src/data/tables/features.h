#pragma once

#include <span>
#include <string>

#include "data/tables/cells.h"
#include "data/tables/columns.h"

// From a table's cells to the values of samples. All throw InputError.
namespace paceline {

inline constexpr size_t kMaxCategories = 1000;

/// Whether so many texts among so many cells are more likely names or notes than categories.
inline bool mostly_differ(size_t texts, size_t cells) {
  constexpr size_t kFewCategories = 20;
  return texts > kFewCategories && 2 * texts > cells;
}

/// A category or class, composed, and without the ".0" that some programs give every number.
std::string plain_name(std::string_view cell);

/// Finds each input's categories, and what stands in for its empty cells, among `rows`. The layout
/// is in the order of the file.
void fit_columns(TableLayout& layout, const TableFile& table, const Cells& cells,
                 std::span<const uint32_t> rows);

/// Whether all the inputs' numbers are whole and from 0 to 255.
bool holds_only_bytes(const Match& match, const Cells& cells, int threads);

/// Gives `samples`, which has its shape and element type, its values.
void encode_rows(const Match& match, const TableFile& table, const Cells& cells, int threads,
                 Dataset& samples);

}  // namespace paceline
