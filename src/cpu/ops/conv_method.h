#pragma once

#include <memory>
#include <string>

#include "cpu/ops/conv_geometry.h"

namespace paceline::cpu {

/// A way to compute one pass of a conv, a chunk of the tile's cells at a time.
class ConvMethod {
 public:
  virtual ~ConvMethod() = default;

  /// For plans; empty for plain matrix products.
  virtual std::string name() const = 0;
  virtual Chunking chunking() const = 0;
  virtual int64_t scratch_size() const = 0;
  /// See Op::derive. It may use the scratch from its start.
  virtual void derive(Context& /*context*/) const {}
  /// Comes before the chunks of `cells`, which lie in one group and all get this same scratch.
  virtual void begin(Context& /*context*/, Range /*cells*/, float* /*scratch*/) const {}
};

/// Some cells of the tile in hand.
struct Chunk {
  Range cells;
  /// Forward, where the products of their places go. Backward, the gradients before the
  /// activation: of the cells, or of their places for a SlicedGradient.
  Pixels pixels;
  float* scratch = nullptr;
};

class ConvForward : public ConvMethod {
 public:
  /// Whether `multiply` also does the pool, and so fills cells in place of places.
  virtual bool pools() const = 0;
  /// With the bias, and a ReLU if asked.
  virtual void multiply(Context& context, const Chunk& chunk, bool relu) const = 0;
};

class ConvGradient : public ConvMethod {
 public:
  /// Adds the chunk's part to the gradients of the weights and the input.
  virtual void add(Context& context, const Chunk& chunk) const = 0;
  /// See Op::finish_backward.
  virtual void finish(Context& /*context*/) const {}
};

/// The weights from some input channels, which start a vector, to one panel of outputs.
struct Slice {
  Range channels;
  int64_t panel = 0;
};

/// The most channels in a slice, so that its sums stay in the L2 cache.
constexpr int64_t kSliceChannels = 64;

/// A method that can also serve a wide conv, whose weights' gradient `add` then leaves out.
class SlicedGradient : public ConvGradient {
 public:
  /// Adds the chunk's part to the learner's own gradients. Only the slice's columns of the chunk's
  /// pixels are filled.
  virtual void add_to_slice(Context& context, const Chunk& chunk, const Slice& slice) const = 0;
  /// After the whole batch.
  virtual void finish_slice(Context& /*context*/, const Slice& /*slice*/) const {}
};

std::unique_ptr<ConvForward> make_direct_forward(const ConvGeometry& geometry,
                                                 const OpSetup& setup);
std::unique_ptr<ConvForward> make_narrow_forward(const ConvGeometry& geometry);
std::unique_ptr<ConvForward> make_winograd_forward(const ConvGeometry& geometry,
                                                   const OpSetup& setup);

std::unique_ptr<SlicedGradient> make_dense_gradient(const ConvGeometry& geometry,
                                                    const OpSetup& setup);
std::unique_ptr<ConvGradient> make_narrow_gradient(const ConvGeometry& geometry);
std::unique_ptr<ConvGradient> make_sparse_gradient(const ConvGeometry& geometry);
std::unique_ptr<ConvGradient> make_winner_gradient(const ConvGeometry& geometry);
std::unique_ptr<SlicedGradient> make_winograd_gradient(const ConvGeometry& geometry,
                                                       const OpSetup& setup);

}  // namespace paceline::cpu
