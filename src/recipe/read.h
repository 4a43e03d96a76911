#pragma once

#include "recipe/keys.h"
#include "recipe/value.h"

namespace paceline {

/// Checks `written` against the keys of `table`, and fills the settings that they are tied to.
/// Throws InputError.
void read_table(const Table& table, const Value& written);

}  // namespace paceline
