#include "cpu/ops/op.h"

namespace paceline::cpu {
namespace {

/// Any max or average pool that is not fused into a conv.
class Pool final : public Op {
 public:
  explicit Pool(const OpSetup& setup)
      : kernels_(setup.kernels),
        input_(setup.inputs.front()),
        output_(setup.output),
        maximum_(setup.node.kind == NodeKind::kMaxPool),
        signs_(setup.node.sign_parameter < 0
                   ? -1
                   : static_cast<int64_t>(setup.storage.slots[setup.node.sign_parameter].offset)),
        overlap_((setup.node.window.size.height - 1) / setup.node.window.stride.height) {
    const Layout& layout = input_->layout;
    const Window& window = setup.node.window;
    for (int row = 0; row < output_.layout.shape.height; ++row) {
      const Reach down = window.reach(&Extent::height, row, layout.shape.height);
      for (int column = 0; column < output_.layout.shape.width; ++column) {
        const Reach across = window.reach(&Extent::width, column, layout.shape.width);
        windows_.push_back({layout.offset(down.begin, across.begin), down.size, across.size,
                            1 / static_cast<float>(down.padded_size * across.padded_size)});
      }
    }
  }

  void forward(Context& context) override {
    for_samples(context.part_of(rows(context)), [&](int64_t sample, Range cells) {
      kernels_.pool(pooling(context, sample, cells), output_.all_values(context).from(cells.begin));
    });
  }

  void backward(Context& context) override {
    const Place& gradient = input_->gradient;
    input_.scatter(context, rows(context), overlap_, [&](Range part) {
      for_samples(part, [&](int64_t sample, Range cells) {
        input_.prepare_to_add(context, {sample, sample + 1});
        kernels_.pool_backward(pooling(context, sample, cells),
                               output_.all_gradients(context).from(cells.begin),
                               gradient.start(context) + sample * gradient.sample_size);
      });
    });
  }

 private:
  int64_t rows(const Context& context) const {
    return context.samples.size() * output_.layout.shape.height;
  }

  /// Calls `action(sample, its cells in these rows)`. Both count from the first sample in hand.
  template <class Action>
  void for_samples(Range rows, const Action& action) const {
    const Shape& shape = output_.layout.shape;
    for (int64_t row = rows.begin, sample = row / shape.height; row < rows.end; ++sample) {
      const int64_t end = std::min(rows.end, (sample + 1) * shape.height);
      action(sample, Range{std::exchange(row, end) * shape.width, end * shape.width});
    }
  }

  Pooling pooling(const Context& context, int64_t sample, Range cells) const {
    const Layout& layout = output_.layout;
    return {.maximum = maximum_,
            .windows = std::span(windows_).subspan(cells.begin - sample * layout.shape.pixels(),
                                                   cells.size()),
            .channels = layout.shape.channels,
            .input = input_->value.start(context) + sample * input_->value.sample_size,
            .row_pitch = input_->layout.row_pitch(),
            .winners = reinterpret_cast<int32_t*>(output_.winners.start(context)) +
                       cells.begin * layout.pitch,
            .signs = signs_ < 0 ? nullptr : context.weights + signs_};
  }

  const Kernels& kernels_;
  Input input_;
  const Port& output_;
  bool maximum_;
  /// The offset of Node::sign_parameter, or -1.
  int64_t signs_;
  /// How many further rows of windows cover some of a row's input.
  int64_t overlap_;
  std::vector<PoolWindow> windows_;
};

}  // namespace

std::unique_ptr<Op> make_pool(const OpSetup& setup) {
  return std::make_unique<Pool>(setup);
}

}  // namespace paceline::cpu
