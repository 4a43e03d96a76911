#include "cpu/ops/op.h"

namespace paceline::cpu {
namespace {

/// A window along one axis: the part inside the input, and its length with the padding.
struct Span {
  int begin;
  int size;
  int padded_size;
};

Span span_of(const Window& window, int Extent::*axis, int index, int length) {
  const int begin = index * window.stride.*axis - window.before.*axis;
  const int end = std::min(begin + window.size.*axis, length + window.after.*axis);
  return {std::max(begin, 0), std::min(end, length) - std::max(begin, 0), end - begin};
}

/// Any max or average pool that is not fused into a conv.
class Pool final : public Op {
 public:
  explicit Pool(const OpSetup& setup)
      : kernels_(setup.kernels),
        input_(setup.inputs.front()),
        output_(setup.output),
        maximum_(setup.node.kind == NodeKind::kMaxPool) {
    const Layout& layout = input_->layout;
    const Window& window = setup.node.window;
    for (int row = 0; row < output_.layout.shape.height; ++row) {
      const Span down = span_of(window, &Extent::height, row, layout.shape.height);
      for (int column = 0; column < output_.layout.shape.width; ++column) {
        const Span across = span_of(window, &Extent::width, column, layout.shape.width);
        windows_.push_back({layout.offset(down.begin, across.begin), down.size, across.size,
                            1 / static_cast<float>(down.padded_size * across.padded_size)});
      }
    }
  }

  void forward(Context& context) override {
    for (int64_t sample = 0; sample < context.samples.size(); ++sample) {
      kernels_.pool(pooling(context, sample), cells(output_.values(context), sample));
    }
  }

  void backward(Context& context) override {
    const Place& gradient = input_->gradient;
    for (int64_t sample = 0; sample < context.samples.size(); ++sample) {
      input_.prepare_to_add(context, {sample, sample + 1});
      kernels_.pool_backward(pooling(context, sample), cells(output_.gradients(context), sample),
                             gradient.start(context) + sample * gradient.sample_size);
    }
  }

 private:
  Pooling pooling(const Context& context, int64_t sample) const {
    return {.maximum = maximum_,
            .windows = windows_,
            .channels = output_.layout.shape.channels,
            .input = input_->value.start(context) + sample * input_->value.sample_size,
            .row_pitch = input_->layout.row_pitch()};
  }

  Pixels cells(Pixels tile, int64_t sample) const {
    return tile.from(sample * output_.layout.shape.pixels());
  }

  const Kernels& kernels_;
  Input input_;
  const Port& output_;
  bool maximum_;
  std::vector<PoolWindow> windows_;
};

}  // namespace

std::unique_ptr<Op> make_pool(const OpSetup& setup) {
  return std::make_unique<Pool>(setup);
}

}  // namespace paceline::cpu
