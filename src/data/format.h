#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "data/dataset.h"
#include "data/form.h"
#include "paceline/error.h"
#include "recipe/settings.h"

namespace paceline {

/// What to make of the labels.
enum class Labels {
  kClasses,
  kTargets,
  /// Targets if they look like measurements, otherwise classes.
  kEither,
  kSkip
};

/// What is done to image files before they are resized.
struct ImageEdits {
  bool invert = false;
  /// Moves and scales the shape in each to look like these.
  std::optional<Ink> centre_like;
};

/// How one split is to be read.
struct Request {
  Labels labels = Labels::kClasses;
  DataSettings settings;
  /// Absent for the training split, which settles it.
  std::optional<Form> form;
  /// Those of training, if there is a form.
  Classes classes;
  ImageEdits edits;
  int threads = 1;

  std::optional<Shape> shape() const { return form ? form->shape : settings.shape; }
  /// The image that rows of so many values stand for, if they do.
  std::optional<Shape> image_in_rows(int64_t values) const;
};

/// One split as its files number the classes.
struct StoredSplit {
  /// Its labels are indices into `classes`.
  Dataset samples;
  /// Those that occur in this split, sorted.
  Classes classes;
  /// As in Form.
  bool from_rows = false;
  TableLayout table;
};

/// The samples are sound, but have no labels, like the test split of a competition.
class MissingLabels : public InputError {
 public:
  using InputError::InputError;
};

using SplitReader = std::function<StoredSplit(const Request&)>;

enum class Part { kTrain, kValidation, kTest };

/// What a format recognises at a path. Nothing has been read yet. A lone file counts as `train`.
struct SplitReaders {
  SplitReader train;
  SplitReader validation;
  SplitReader test;
  /// Whether the other splits can be read without the training split's Form, and so beside it.
  bool independent = false;
  /// Whether `train` only stands for all that is at the path, which is named as no split.
  bool whole = false;
  /// The files of `train` and `test`, if those are tables.
  std::optional<std::filesystem::path> table;
  std::optional<std::filesystem::path> test_table;
  /// If `train` is of image files: the shape that it gives them unless one is asked for.
  std::function<Shape()> typical_shape;
  /// Of what is at the path but will not be read.
  std::vector<std::string> warnings;

  bool any() const { return train || validation || test; }
  SplitReader& operator[](Part part) {
    return part == Part::kTrain ? train : part == Part::kTest ? test : validation;
  }
};

// Unlike std::filesystem's own, these do not throw where a path cannot be examined.
bool is_file(const std::filesystem::path& path);
bool is_folder(const std::filesystem::path& path);
/// It goes by the listing where that tells, which saves a system call for each file.
bool is_folder_entry(const std::filesystem::directory_entry& entry);

/// A folder's entries in bytewise order, without hidden ones or those that systems leave behind.
/// Empty if it is no folder. Throws InputError if it cannot be read.
std::vector<std::filesystem::directory_entry> visible_entries(const std::filesystem::path& folder);

/// Whether `holds` is true of one of those. It stops at the first, in any order.
bool any_visible_entry(const std::filesystem::path& folder,
                       const std::function<bool(const std::filesystem::directory_entry&)>& holds);

/// In lower case and without any ".gz" after it, such as ".csv".
std::string extension_of(const std::filesystem::path& file);

}  // namespace paceline
