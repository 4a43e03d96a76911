#pragma once

#include "import/remarks.h"
#include "import/source.h"

namespace paceline::importing {

/// A .cfg file, with the .cnn file that it names.
Draft import_rudra(const Source& source);

}  // namespace paceline::importing
