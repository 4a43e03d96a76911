#include "cpu/ops/op.h"

namespace paceline::cpu {
namespace {

/// An activation, or none, of one input or of the sum of two.
class Activate final : public Op {
 public:
  explicit Activate(const OpSetup& setup)
      : kernels_(setup.kernels),
        inputs_(setup.inputs),
        output_(setup.output),
        activation_(setup.node.activation) {}

  void forward(Context& context) override {
    kernels_.activate(output_.area(context), activation_, inputs_[0]->values(context),
                      inputs_.size() > 1 ? inputs_[1]->values(context) : Pixels{},
                      output_.values(context));
  }

  void backward(Context& context) override {
    const Port& known = activation_ == Activation::kGelu ? *inputs_[0].port : output_;
    for (const Input& input : inputs_) {
      if (!input->needs_gradient) continue;
      kernels_.activate_backward(output_.area(context), activation_, known.values(context),
                                 output_.gradients(context), input.sink(context), nullptr);
    }
  }

 private:
  const Kernels& kernels_;
  std::vector<Input> inputs_;
  const Port& output_;
  Activation activation_;
};

class Dropout final : public Op {
 public:
  Dropout(const OpSetup& setup, int64_t seed)
      : kernels_(setup.kernels),
        input_(setup.inputs.front()),
        output_(setup.output),
        seed_(seed),
        stream_(setup.node.stream),
        rate_(setup.node.layer.rate) {}

  void forward(Context& context) override {
    drop(context, input_->values(context), {output_.values(context)});
  }

  void backward(Context& context) override {
    drop(context, output_.gradients(context), input_.sink(context));
  }

 private:
  void drop(const Context& context, Pixels from, Sink to) const {
    const Batch& batch = *context.batch;
    const Shape& shape = output_.layout.shape;
    const Area area{static_cast<int>(shape.pixels()), shape.channels};
    const float scale = DropoutMask::scale(rate_);
    for (int64_t sample = 0; sample < context.samples.size(); ++sample) {
      const DropoutMask mask(seed_, batch.epoch, batch.position + context.samples.begin + sample,
                             stream_, rate_);
      const int64_t pixel = sample * area.pixels;
      kernels_.dropout(area, mask, scale, from.from(pixel), {to.pixels.from(pixel), to.accumulate});
    }
  }

  const Kernels& kernels_;
  Input input_;
  const Port& output_;
  int64_t seed_;
  int stream_;
  double rate_;
};

/// Copies an image into channel, row, column order. Dense layers do not need it, so it is rare.
class Flatten final : public Op {
 public:
  explicit Flatten(const OpSetup& setup) : input_(setup.inputs.front()), output_(setup.output) {}

  void forward(Context& context) override {
    const Pixels flat = output_.values(context);
    for (int64_t sample = 0; sample < context.samples.size(); ++sample) {
      std::fill_n(flat[sample], output_.layout.pitch, 0);
    }
    for_pairs(context, input_->values(context), flat, [](float from, float& to) { to = from; });
  }

  void backward(Context& context) override {
    input_.prepare_to_add(context, {0, context.samples.size()});
    for_pairs(context, input_->gradients(context), output_.gradients(context),
              [](float& to, float from) { to += from; });
  }

 private:
  template <class Action>
  void for_pairs(const Context& context, Pixels image, Pixels flat, const Action& action) const {
    const int64_t pixels = input_->layout.shape.pixels();
    const Area area = input_->area(context);
    for (int64_t pixel = 0; pixel < area.pixels; ++pixel) {
      float* features = flat[pixel / pixels] + pixel % pixels;
      for (int channel = 0; channel < area.channels; ++channel) {
        action(image[pixel][channel], features[channel * pixels]);
      }
    }
  }

  Input input_;
  const Port& output_;
};

}  // namespace

std::unique_ptr<Op> make_activate(const OpSetup& setup) {
  return std::make_unique<Activate>(setup);
}

std::unique_ptr<Op> make_dropout(const OpSetup& setup, int64_t seed) {
  return std::make_unique<Dropout>(setup, seed);
}

std::unique_ptr<Op> make_flatten(const OpSetup& setup) {
  return std::make_unique<Flatten>(setup);
}

}  // namespace paceline::cpu
