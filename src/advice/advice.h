#pragma once

#include <filesystem>
#include <string>

#include "data/format.h"
#include "paceline/samples.h"

/// What `paceline init` knows of which recipes suit which data.
namespace paceline::advice {

/// A recipe as TOML with comments. What `given` sets, it keeps. `base`, unless empty, is a model to
/// fine-tune. `arrays`, unless null, take the place of the source. Throws InputError.
std::string write_recipe(const DataSettings& given, const Data* arrays, Labels labels,
                         const std::filesystem::path& base, int threads);

}  // namespace paceline::advice
