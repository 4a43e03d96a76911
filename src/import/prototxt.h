#pragma once

#include <optional>

#include "import/entry.h"
#include "import/source.h"

namespace paceline::importing {

/// A file in protobuf's text format. It keeps protobuf inside one file.
struct Prototxt {
  Entry root;
  /// The first field that caffe.proto lacks. It is left to the caller, who may know of a better
  /// message: a layer's type tells more than the name of its parameters.
  std::optional<Entry> unknown;

  void refuse_unknown() const;
};

Prototxt parse_solver(const Source& source);
Prototxt parse_net(const Source& source);

}  // namespace paceline::importing
