#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "base/team.h"
#include "cpu/kernels/lookahead.h"
#include "data/augment.h"
#include "graph/graph.h"
#include "optim/rules.h"

/// The vector code, as a table of functions for each instruction set. Kernels know nothing of
/// layers or threads: ops describe their memory to them with tables of offsets, in floats.
namespace paceline::cpu {

/// The most vectors that any target's product handles at once.
constexpr int kMaxPanelVectors = 4;

/// A max pool over this many places is done while their products are still in registers.
constexpr int kFusedPool = 4;

/// Several products of one shape, whose operands lie at even distances. They share a call's cost.
struct Series {
  int count = 1;
  int64_t a_stride = 0;
  int64_t b_stride = 0;
  int64_t c_stride = 0;
};

/// One panel of a matrix product whose rows can lie anywhere, so that a convolution needs no copy:
///
///   c[c_rows[r] * c_scale + c_columns[v]] = sum over k of
///       a[a_rows[r] + a_steps[k]] * b[k * b_stride + v * lanes]
struct Product {
  const float* a = nullptr;
  const int32_t* a_rows = nullptr;
  const int32_t* a_steps = nullptr;
  const float* b = nullptr;
  int64_t b_stride = 0;
  float* c = nullptr;
  const int32_t* c_rows = nullptr;
  int64_t c_scale = 1;
  std::array<int32_t, kMaxPanelVectors> c_columns{};
  int rows = 0;
  int depth = 0;
  int vectors = 0;
  /// Where the sums start, if not at zero.
  const float* bias = nullptr;
  /// Adds to what `c` holds. Its rows may then overlap.
  bool accumulate = false;
  bool relu = false;
  /// If set, rows come in runs of kFusedPool, and `c` gets a row for each run: its maximum. The
  /// first row that has it is noted here, in a byte for each of c's columns.
  uint8_t* winners = nullptr;
  int winners_pitch = 0;
  Series series;
  /// Each word of `a` and `b` holds two bf16 numbers, and a step multiplies both; see RowPairs.
  bool pairs = false;
  /// If set, it is advanced in step with the arithmetic.
  Lookahead* lookahead = nullptr;
};

/// Rows of floats, taken two at a time to make one row of bf16 pairs.
struct RowPairs {
  /// The first row of each pair, and then the end. A row is paired with the next one, or with
  /// zeros if that starts a pair itself.
  std::span<const int32_t> firsts;
  const float* rows = nullptr;
  int64_t stride = 0;
  /// It is rounded up to whole vectors.
  int64_t width = 0;
};

/// A product of few columns, each of whose weights is one run, as is each row of `a`:
///
///   c[r][column] = bias[column] + sum over k of a[r][k] * b[column * length + k]
struct Dots {
  const float* a = nullptr;
  const int32_t* a_rows = nullptr;
  const float* b = nullptr;
  /// Whole vectors.
  int length = 0;
  const float* bias = nullptr;
  bool relu = false;
};

/// Lists of entries, as sets of bits. Entry i of list l has the value
/// values[value_starts[l] + i * step], and the offset offsets[offset_starts[l] + i * step].
struct SparseLists {
  /// `words` for each list.
  const uint64_t* bits = nullptr;
  int words = 0;
  int count = 0;
  const float* values = nullptr;
  const int32_t* value_starts = nullptr;
  const int32_t* offsets = nullptr;
  const int32_t* offset_starts = nullptr;
  int64_t step = 0;
};

/// For each list l, over a block of `rows` runs of `vectors`:
///
///   target[targets[l] + block] += sum over entries of value * source[offset + block]
struct SparseProduct {
  SparseLists lists;
  const float* source = nullptr;
  int64_t source_stride = 0;
  float* target = nullptr;
  const int32_t* targets = nullptr;
  int64_t target_stride = 0;
  int rows = 0;
  int vectors = 0;
};

/// Pixels, each a run of channels, wherever a table puts them.
struct Pixels {
  float* base = nullptr;
  const int32_t* offsets = nullptr;

  float* operator[](int64_t pixel) const { return base + offsets[pixel]; }
  Pixels from(int64_t pixel) const { return {base, offsets + pixel}; }
  Pixels from_channel(int64_t channel) const { return {base + channel, offsets}; }
};

/// How much of its Pixels a kernel covers. Channels past the last fill its vector with zeros.
struct Area {
  int pixels = 0;
  int channels = 0;
};

/// Where a gradient goes.
struct Sink {
  Pixels pixels;
  bool accumulate = false;
};

/// A max pool over runs of `size` pixels.
struct WindowRuns {
  int size = 1;
  Pixels places;
  /// For each run, a byte per channel, in whole vectors.
  uint8_t* winners = nullptr;
};

/// The most cells that one word of bits can list.
constexpr int kMaxMarkedCells = 64;

/// Where the non-zero gradients of some pooled cells are.
struct Marks {
  /// A word for each channel, in whole vectors, with a bit for each cell.
  uint64_t* by_channel = nullptr;
  /// `words` for each place, with a bit for each channel that it won. They must start at zero.
  uint64_t* by_place = nullptr;
  int words = 0;
  /// Laid out like the gradients: the patch of each one's winner.
  int32_t* winning_patches = nullptr;
};

/// The weight gradient of a conv with few input channels, under a pool of four places.
struct WinnerProduct {
  const float* input = nullptr;
  /// Four for each cell: where the patch of each of its places starts.
  const int32_t* patches = nullptr;
  /// Where each of a filter's `depth` inputs lies in a patch.
  const int32_t* steps = nullptr;
  int depth = 0;
  Area cells;
  Pixels cell_gradients;
  const uint8_t* winners = nullptr;
  /// In panels of `depth` rows; see Panels.
  float* weight_gradient = nullptr;
  int panel_width = 0;
  /// Room for the cells' channels, and four times the input that they span plus a vector.
  float* scratch = nullptr;
};

/// Square tiles of a conv's places.
struct WinogradTiles {
  /// For each tile, the offsets of its input's rows, then those of its columns.
  const int32_t* edges = nullptr;
  /// For each tile, the numbers of its places, row by row; -1 where it sticks out.
  const int32_t* places = nullptr;
  /// The place that is pixel 0.
  int first_place = 0;
  int count = 0;
};

/// Transformed tiles: base[point * stride + tile * pitch + channel].
struct Points {
  float* base = nullptr;
  int64_t stride = 0;
  int pitch = 0;
};

/// The transforms of Winograd's F(tile x tile, kernel x kernel). Filters are transformed as a
/// single tile, with one run of `pitch` weights for each tap.
struct WinogradKernels {
  int tile;
  int kernel;
  void (*input)(WinogradTiles, const float* x, Points);
  /// Adds to `gradient`.
  void (*input_backward)(WinogradTiles, Points, float* gradient);
  void (*output)(WinogradTiles, Points, const float* bias, bool relu, Pixels y);
  /// Under a 2x2 max pool: `y` has a pixel for each cell, and `winners` are as in WindowRuns.
  /// Null for an odd tile.
  void (*pooled_output)(WinogradTiles, Points, const float* bias, bool relu, Pixels y,
                        uint8_t* winners);
  void (*output_backward)(WinogradTiles, Pixels gradient, Points);
  void (*filters)(const float* taps, int64_t tap_stride, Points);
  /// Adds to `taps`, and leaves the points at zero.
  void (*filters_backward)(Points, float* taps, int64_t tap_stride);

  int span() const { return tile + kernel - 1; }
};

/// The part of a pool's window that lies inside its input.
struct PoolWindow {
  int32_t offset;
  int32_t rows;
  int32_t columns;
  /// An average's 1 / count.
  float weight;
};

/// A pool over one sample.
struct Pooling {
  bool maximum = false;
  std::span<const PoolWindow> windows;
  int channels = 0;
  const float* input = nullptr;
  int64_t row_pitch = 0;
  /// Of a maximum: for each window, the offset of each channel's winner, in whole vectors.
  int32_t* winners = nullptr;
  /// If set, a channel's values are compared after multiplying them by the sign of its entry.
  const float* signs = nullptr;
};

/// Batch norm as y = activation((x - mean) * scale + shift), with a value of each per channel.
struct Affine {
  const float* mean = nullptr;
  const float* scale = nullptr;
  const float* shift = nullptr;
  Activation activation = Activation::kNone;
};

struct SampleLoss {
  float loss = 0;
  bool correct = false;
};

/// Runs of stored values, back to back, that become (value - centre) * scale.
struct InputRuns {
  std::span<const int32_t> targets;
  int length = 0;
  /// `length` of each.
  const float* centre = nullptr;
  const float* scale = nullptr;
};

/// An image of floats inside a frame of zeros, one pixel wide before it and two after it, so that
/// any spot within a pixel of the image has four neighbours to blend.
struct FramedImage {
  /// Its first pixel.
  float* start = nullptr;
  Shape shape;

  int row_pitch() const { return (shape.width + 3) * shape.channels; }
};

struct Kernels {
  std::string_view name;
  /// Floats in a vector.
  int lanes;
  /// The most vectors that `product` takes.
  int panel_vectors;

  void (*product)(const Product&);
  void (*dots)(Area, const Dots&, Pixels c);
  /// Null unless this processor multiplies bf16 pairs faster than floats.
  void (*pair_rows)(const RowPairs&, float* to, int64_t to_stride);
  /// to[column * to_stride + row] = from[row * from_stride + column]. It reads and writes whole
  /// vectors, and fills each row of `to` up with zeros.
  void (*transpose)(const float* from, int64_t from_stride, float* to, int64_t to_stride, int rows,
                    int columns);
  /// `runs.places` has no base, and the offsets of the patches.
  void (*mark_nonzero)(Area, Pixels gradient, WindowRuns runs, Marks);
  void (*sparse_product)(const SparseProduct&);
  void (*winner_product)(const WinnerProduct&);
  std::array<WinogradKernels, 7> winograd;

  /// y = the maximum of each run, noting the first place that has it.
  void (*pool_runs)(Area, WindowRuns, bool relu, Pixels y);
  /// Gives each run's winner the gradient, and its other places zero.
  void (*unpool_runs)(Area, Pixels gradient, WindowRuns, int winners_pitch);
  void (*pool)(const Pooling&, Pixels y);
  /// Adds to `input_gradient`, which is laid out like the input.
  void (*pool_backward)(const Pooling&, Pixels gradient, float* input_gradient);

  /// y = activation(x + addend), where `addend` may have no base.
  void (*activate)(Area, Activation, Pixels x, Pixels addend, Pixels y);
  /// The gradient before an activation. `known` is its output, but GELU's input, and is not read
  /// for kNone. Adds the result's sums per channel to `sums`, unless that is null.
  void (*activate_backward)(Area, Activation, Pixels known, Pixels gradient, Sink, float* sums);
  /// Of one sample. The backward pass is the same.
  void (*dropout)(Area, DropoutMask, float scale, Pixels x, Sink);

  /// Adds up d = x - (the first pixel) and its square.
  void (*moments)(Area, Pixels x, float* sums, float* squares);
  void (*normalise)(Area, Affine, Pixels x, Pixels y);
  /// Replaces `gradient` by g, the one before the activation, and adds up g and g * (x - mean).
  void (*gradient_moments)(Area, Affine, Pixels x, Pixels gradient, float* sums, float* products);
  /// dx = (g - offset - (x - mean) * slope) * scale. A `gradient` with no base stands for zeros.
  void (*normalise_backward)(Area, Affine, const float* offset, const float* slope, Pixels x,
                             Pixels gradient, Sink);

  /// In the order of Loss. Writes `weight` times the loss's gradient.
  std::array<SampleLoss (*)(const float* outputs, int classes, int label, float smoothing,
                            float weight, float* gradient),
             2>
      losses;

  void (*read_bytes)(const InputRuns&, const uint8_t* stored, float* sample);
  void (*read_floats)(const InputRuns&, const float* stored, float* sample);
  /// Writes an image of shape `size`, in the order of a stored one.
  void (*warp)(const FramedImage&, const Warp&, Shape size, float* distorted);

  /// Adds up `count` floats of `parts` arrays that lie `stride` apart, in order.
  void (*sum_parts)(const float* first, int64_t stride, int parts, float* total, size_t count);
  /// `count` is whole vectors.
  double (*sum_squares)(const float* values, size_t count);
  /// See update_range.
  void (*update)(const Update&, float* weights, const float* gradients, size_t begin, size_t count);

  /// Keeps the multipliers busy with nothing else, and returns the operations done.
  double (*saturate)(int64_t rounds, bool pairs);
};

/// The tables that this processor can run, best first.
std::vector<const Kernels*> supported_kernels();

}  // namespace paceline::cpu
