#pragma once

#include <memory>

#include "cpu/ops/conv_geometry.h"

namespace paceline::cpu {

/// A way to compute one pass of a conv, a chunk of the tile's cells at a time.
class ConvMethod {
 public:
  virtual ~ConvMethod() = default;

  /// For plans; empty for plain matrix products.
  virtual const char* name() const = 0;
  virtual Chunking chunking() const = 0;
  virtual int64_t scratch_size() const = 0;
  /// See Op::derive. It may use the scratch from its start.
  virtual void derive(Context& /*context*/) const {}
};

/// Some cells of the tile in hand.
struct Chunk {
  Range cells;
  /// Forward, where the products of their places go. Backward, their gradients before the
  /// activation.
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

std::unique_ptr<ConvForward> make_direct_forward(const ConvGeometry& geometry, Needs& needs);
std::unique_ptr<ConvForward> make_narrow_forward(const ConvGeometry& geometry);
std::unique_ptr<ConvForward> make_winograd_forward(const ConvGeometry& geometry,
                                                   const OpSetup& setup);

std::unique_ptr<ConvGradient> make_dense_gradient(const ConvGeometry& geometry, Needs& needs);
std::unique_ptr<ConvGradient> make_narrow_gradient(const ConvGeometry& geometry);
std::unique_ptr<ConvGradient> make_sparse_gradient(const ConvGeometry& geometry);
std::unique_ptr<ConvGradient> make_winner_gradient(const ConvGeometry& geometry);
std::unique_ptr<ConvGradient> make_winograd_gradient(const ConvGeometry& geometry,
                                                     const OpSetup& setup);

}  // namespace paceline::cpu
