#pragma once

#include <vector>

#include "import/remarks.h"

namespace paceline::importing {

struct Ends {
  Shape input;
  Shape output;
};

/// Sets the model and the optimizer from the blocks of a .cnn file.
Ends import_cnn(const std::vector<Entry>& blocks, Draft& draft);

}  // namespace paceline::importing
