#pragma once

#include <filesystem>

#include "data/format.h"

namespace paceline {

/// Whether it is named as CSV and TSV files are.
bool is_table_file(const std::filesystem::path& file);

/// The name of the one column that only the first of two tables has. Throws InputError.
std::optional<std::string> withheld_label(const std::filesystem::path& train,
                                          const std::filesystem::path& test,
                                          const DataSettings& settings);

/// Reads the rows of a CSV or TSV file as samples. Throws InputError.
StoredSplit read_table(const std::filesystem::path& file, const Request& request);

}  // namespace paceline
