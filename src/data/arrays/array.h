#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/arrays/number_type.h"
#include "data/content.h"
#include "data/format.h"

namespace paceline {

/// What IDX, NumPy's and Rudra's files hold: a row of values for each sample.
struct Array {
  struct Axis {
    int64_t size = 0;
    /// In bytes.
    int64_t stride = 0;
  };

  /// For messages: the file, and in an archive the key.
  std::string name;
  /// Empty if it is in the caller's memory.
  std::filesystem::path file;
  /// Its kind may also be 'U' or 'S', for NumPy's text.
  NumberType type;
  std::vector<Axis> axes;
  Content content;
  /// Where that is known, and need not be guessed.
  std::optional<bool> channels_first;

  int64_t rows() const { return axes.front().size; }
  int64_t row_values() const;
  /// Such as "60000x28x28".
  std::string dimensions() const;
  /// Whether it is N×C×H×W, as PyTorch has images.
  bool has_channels_first() const;
};

/// Sets the axes of an array that has its name and type, and returns the bytes that it takes.
/// Throws InputError if it is empty or beyond the limits.
int64_t set_sizes(Array& array, const std::vector<int64_t>& sizes, bool fortran_order = false);

/// Throws InputError unless the content has the `promised` size.
void require_length(const Array& array, int64_t promised);

/// N×D features, or N×H×W, N×H×W×C or N×C×H×W images. Bytes and floats that are already in
/// order stay in place. Other types become floats, which must be finite.
StoredSplit samples_of(Array array, const Request& request);

/// Gives `split` the labels in `array`: numbers, text, one-hot rows, or rows of QMNIST.
void add_labels(StoredSplit& split, const Array& array, Labels wanted);

}  // namespace paceline
