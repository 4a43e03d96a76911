#pragma once

#include <filesystem>

#include "data/format.h"

namespace paceline {

/// Whether it is named as CSV and TSV files are.
bool is_table_file(const std::filesystem::path& file);

/// Reads the rows of a CSV or TSV file as samples. Throws InputError.
StoredSplit read_table(const std::filesystem::path& file, const Request& request);

}  // namespace paceline
