#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "data/dataset.h"

namespace paceline {

/// One split as its files number the classes.
struct StoredSplit {
  /// Its labels are indices into `classes`.
  Dataset samples;
  /// Those that occur in this split, sorted.
  Classes classes;
};

enum class Labels { kRead, kSkip };

using SplitReader = std::function<StoredSplit(Labels)>;

/// What a format recognises at a path. Nothing has been read yet. A lone file counts as `train`.
struct SplitReaders {
  SplitReader train;
  SplitReader test;

  bool any() const { return train || test; }
};

/// Gives `samples` the classes of their numeric labels, in numeric order and named by number.
StoredSplit with_numeric_labels(Dataset samples, const std::vector<int64_t>& numbers);

// Unlike std::filesystem's own, these do not throw where a path cannot be examined.
bool is_file(const std::filesystem::path& path);
bool is_folder(const std::filesystem::path& path);

}  // namespace paceline
