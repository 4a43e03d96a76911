#pragma once

#include "import/entry.h"
#include "import/source.h"

namespace paceline::importing {

/// The blocks of a .cfg or .cnn file, of which there is at least one.
std::vector<Entry> parse_blocks(const Source& source);

/// Whether the first line that is no comment opens a block.
bool starts_with_block(const Source& source);

}  // namespace paceline::importing
