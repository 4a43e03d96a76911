#include "cpu/ops/wide_dense.h"

#include <cmath>
#include <optional>

namespace paceline::cpu {
namespace {

class WideDense final : public Op {
 public:
  explicit WideDense(const OpSetup& setup) : geometry_(setup), forward_(setup, geometry_) {
    if (setup.node.needs_gradient) backward_.emplace(setup, geometry_);
  }

  void forward(Context& context) override { forward_.run(context); }

  void gather_backward(Context& context) override {
    const ConvGeometry& g = geometry_;
    const Pixels gradients = g.output.gradients(context);
    g.kernels.activate_backward(g.output.area(context), g.activation, g.output.values(context),
                                gradients, {gradients}, g.bias_gradient(context));
  }

  void backward(Context& context) override { backward_->run(context); }

  std::string method(bool /*backward*/) const override { return geometry_.bf16 ? kBf16Method : ""; }

 private:
  WideGeometry geometry_;
  WideForward forward_;
  std::optional<WideBackward> backward_;
};

/// In columns.
int64_t largest_share(const Panels& panels, int parts) {
  int64_t largest = 0;
  for (int part = 0; part < parts; ++part) {
    const Range share = share_of(panels.count(), part, parts);
    largest = std::max(
        largest, std::min(share.end * panels.width, panels.columns) - share.begin * panels.width);
  }
  return largest;
}

}  // namespace

ThreadGrid ThreadGrid::for_panels(int threads, const Panels& first, const Panels& second,
                                  double surcharge) {
  ThreadGrid best;
  double least = INFINITY;
  for (int ways = 1; ways <= threads; ++ways) {
    if (threads % ways != 0) continue;
    const auto items =
        static_cast<double>(largest_share(first, threads / ways) * largest_share(second, ways));
    const double cost = items * (1 + surcharge * std::log2(ways));
    if (cost >= least) continue;
    least = cost;
    best = {threads / ways, ways};
  }
  return best;
}

WideGeometry::WideGeometry(const OpSetup& setup)
    : ConvGeometry(setup),
      input_pitch(input->layout.sample_pitch()),
      output_pitch(output.layout.sample_pitch()),
      chunk(std::min<int64_t>(
          {kMaxRows, setup.batch_size, INT32_MAX / std::max(input_pitch, output_pitch)})),
      input_rows(strided(chunk, input_pitch)),
      output_rows(strided(chunk, output_pitch)),
      // Sharing the panels takes a second sweep for the input's gradient. Without one it is even
      // better, since the forward pass shares them too.
      owners(ThreadGrid::for_panels(setup.threads, filters.by_output(), filters.by_input(),
                                    input->needs_gradient ? 0.15 : -0.01)) {}

std::unique_ptr<Op> make_wide_dense(const OpSetup& setup) {
  return std::make_unique<WideDense>(setup);
}

}  // namespace paceline::cpu
