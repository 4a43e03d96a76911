#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/named/download.h"

namespace paceline {

const std::vector<NamedSet>& catalogue();
std::vector<std::string> named_set_names();

/// Null if no data set has this name.
const NamedSet* find_named_set(const std::string& name);

/// The folder that holds `set`: $PACELINE_DATA/NAME, NAME under `packages` or NAME in the user's
/// cache. If none does, it is first downloaded into the cache, from $PACELINE_MIRROR where that is
/// set. Throws RunError, which says how to supply the files by hand, if no mirror delivers.
std::filesystem::path locate(const NamedSet& set,
                             const std::filesystem::path& packages = "/usr/share/datasets");

/// The same by name. Throws InputError, which lists the names, for an unknown one.
std::filesystem::path fetch_named_set(const std::string& name);

}  // namespace paceline
