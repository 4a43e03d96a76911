#pragma once

#include <optional>
#include <vector>

#include "data/format.h"
#include "data/tables/table_file.h"

// Which column of a file is what. All throw InputError, which names a column that is not there.
namespace paceline {

/// For the file that is trained on: the uses that the settings give, and kNumber for all others.
TableLayout assign_columns(const TableFile& table, const DataSettings& settings);

/// A layout, and where each of its columns is in one file.
struct Match {
  TableLayout layout;
  /// Absent only for columns that the file need not have.
  std::vector<std::optional<size_t>> places;
  bool by_name = false;
};

Match in_file_order(TableLayout layout);

/// For any other file: by name if both have a header, and otherwise by place.
Match match_columns(const TableFile& table, const Form& form, const Request& request);

/// The one input of `train` that `test` lacks, as the test split of a competition lacks the label.
std::optional<std::string> withheld_column(const TableFile& train, const TableFile& test,
                                           const DataSettings& settings);

/// The shape of the grey square images that the layout's inputs are the pixels of, as in Kaggle's
/// digits, if they are.
std::optional<Shape> shape_of_pixels(const TableLayout& layout);

}  // namespace paceline
