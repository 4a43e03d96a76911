#pragma once

#include "cpu/cpu.h"
#include "cpu/kernels/kernels.h"
#include "cpu/layout.h"

/// How each conv or dense layer is computed. It follows from shapes alone, never from timing.
namespace paceline::cpu {

/// How a layer finds its gradients, which decides how its weights are stored.
enum class Method {
  /// Matrix products over all of the output's gradient, plain or Winograd's.
  kDense,
  /// Under a max pool: products over lists of the non-zero gradients.
  kSparse,
  /// A first layer under a pool of four places: each lane picks its winner's pixel.
  kWinner,
  /// A dense layer of few outputs: lanes are its inputs.
  kNarrow,
  /// Like kDense, for a large layer: each thread has some of the weights for the whole batch.
  kWide,
};

/// A conv or dense node, and what it runs with.
struct MethodChoice {
  const Node& node;
  const Layout& input;
  const Kernels& kernels;
  const Tuning& tuning;
  Precision precision;
  int batch_size;
  int threads;

  Method method() const;
  /// The cheapest form of Winograd's algorithm, or null if none is worth it.
  const WinogradKernels* winograd() const;
  /// Whether plain products would be in bf16.
  bool bf16() const;
};

}  // namespace paceline::cpu
