// The ops that are one launch each way.

#include "cuda/ops/op.h"

namespace paceline::cuda {
namespace {

class ActivationOp final : public Op {
 public:
  explicit ActivationOp(const OpSetup& setup)
      : input_(setup.inputs.front()),
        addend_(setup.inputs.size() > 1 ? setup.inputs.back() : Input{}),
        output_(setup.output),
        activation_(setup.node.activation) {}

  void forward(const Context& context) const override {
    context.queue.launch(
        Activate{output_.grid(context), input_->value, addend_->value, activation_, output_.value});
  }

  void backward(const Context& context) const override {
    const Values known = activation_ == Activation::kGelu ? input_->value : output_.value;
    context.queue.launch(ActivateBackward{output_.grid(context), known, output_.gradient,
                                          activation_, input_.sink(), addend_.sink()});
  }

 private:
  Input input_;
  Input addend_;
  Port output_;
  Activation activation_;
};

class DropoutOp final : public Op {
 public:
  explicit DropoutOp(const OpSetup& setup)
      : input_(setup.inputs.front()),
        output_(setup.output),
        seed_(setup.options.seed),
        stream_(setup.node.stream),
        rate_(setup.node.layer.rate) {}

  void forward(const Context& context) const override {
    drop(context, input_->value, {output_.value});
  }
  void backward(const Context& context) const override {
    drop(context, output_.gradient, input_.sink());
  }

 private:
  void drop(const Context& context, Values from, Sink to) const {
    context.queue.launch(Drop{output_.grid(context), from, to, context.step.record, seed_, stream_,
                              rate_, DropoutMask::scale(rate_)});
  }

  Input input_;
  Port output_;
  uint64_t seed_;
  int stream_;
  double rate_;
};

class FlattenOp final : public Op {
 public:
  explicit FlattenOp(const OpSetup& setup) : input_(setup.inputs.front()), output_(setup.output) {}

  void forward(const Context& context) const override {
    context.queue.launch(Flatten{input_->grid(context), input_->value, {output_.value}, false});
  }
  void backward(const Context& context) const override {
    context.queue.launch(Flatten{input_->grid(context), output_.gradient, input_.sink(), true});
  }

 private:
  Input input_;
  Port output_;
};

class PoolOp final : public Op {
 public:
  explicit PoolOp(const OpSetup& setup)
      : input_(setup.inputs.front()),
        output_(setup.output),
        window_(setup.node.window),
        parameters_(setup.parameters),
        sign_parameter_(setup.node.sign_parameter) {
    if (setup.node.kind == NodeKind::kMaxPool)
      winners_ = setup.arena.take<WinningPixels>(Grid(setup.samples, output_.shape).cells());
  }

  void forward(const Context& context) const override {
    const Values signs = sign_parameter_ < 0
                             ? Values{}
                             : parameters_.weights(sign_parameter_, output_.shape.channels);
    context.queue.launch(PoolForward{pooling(context), input_->value, output_.value, signs});
  }
  void backward(const Context& context) const override {
    context.queue.launch(PoolBackward{pooling(context), output_.gradient, input_.sink()});
  }

 private:
  Pooling pooling(const Context& context) const {
    return {input_->grid(context), output_.grid(context), window_, winners_};
  }

  Input input_;
  Port output_;
  Window window_;
  const Parameters& parameters_;
  int sign_parameter_;
  WinningPixels* winners_ = nullptr;
};

}  // namespace

std::unique_ptr<Op> make_activation(const OpSetup& setup) {
  return std::make_unique<ActivationOp>(setup);
}

std::unique_ptr<Op> make_dropout(const OpSetup& setup) {
  return std::make_unique<DropoutOp>(setup);
}

std::unique_ptr<Op> make_flatten(const OpSetup& setup) {
  return std::make_unique<FlattenOp>(setup);
}

std::unique_ptr<Op> make_pool(const OpSetup& setup) {
  return std::make_unique<PoolOp>(setup);
}

}  // namespace paceline::cuda
