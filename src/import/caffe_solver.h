#pragma once

#include "import/remarks.h"
#include "import/source.h"

namespace paceline::importing {

/// A solver, with the net that it names or holds.
Draft import_caffe(const Source& source);

}  // namespace paceline::importing
