#pragma once

#include <filesystem>

#include "data/format.h"

namespace paceline {

/// Whether some format recognises this folder, or one of the usual folders inside it.
bool holds_data(const std::filesystem::path& folder);

/// The splits of a folder, or of one file. Throws InputError, which says what was looked for, if
/// there are none.
SplitReaders find_splits(const std::filesystem::path& path);

}  // namespace paceline
