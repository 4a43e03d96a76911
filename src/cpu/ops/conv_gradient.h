#pragma once

#include <memory>

#include "cpu/ops/conv_geometry.h"

namespace paceline::cpu {

/// Some cells of the tile in hand, with their gradients before the activation.
struct CellGradients {
  Range cells;
  Pixels values;
  /// The scratch that is left.
  float* scratch = nullptr;
};

/// One Method of adding some cells' part to the gradients of a conv's weights and input.
class ConvGradient {
 public:
  virtual ~ConvGradient() = default;

  virtual const char* name() const = 0;
  /// The most cells for one call, and the scratch that it needs.
  virtual int64_t chunk_cells() const = 0;
  virtual int64_t scratch_size() const = 0;

  virtual void derive(Context& /*context*/) const {}
  virtual void add(Context& context, const CellGradients& gradients) const = 0;
};

std::unique_ptr<ConvGradient> make_dense_gradient(const ConvGeometry& geometry, Needs& needs);
std::unique_ptr<ConvGradient> make_sparse_gradient(const ConvGeometry& geometry);
std::unique_ptr<ConvGradient> make_winner_gradient(const ConvGeometry& geometry);

}  // namespace paceline::cpu
