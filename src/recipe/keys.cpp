#include "recipe/keys.h"

#include <algorithm>

#include "recipe/finish.h"

namespace paceline {
namespace {

using fields::by_epoch;
using fields::choice;
using fields::count_interval;
using fields::extent;
using fields::flag;
using fields::initialiser;
using fields::integer;
using fields::multipliers;
using fields::real;

constexpr int kMaxSide = 4096;
constexpr int kMaxFilters = 1'000'000;
constexpr int kMaxUnits = 100'000'000;
constexpr int kMaxBatch = 100'000'000;
constexpr int64_t kMaxEpochs = 1'000'000'000;
constexpr int64_t kMaxSteps = 1'000'000'000'000;
// Both stay well inside what a float holds.
constexpr double kTiny = 1e-30;
constexpr double kHuge = 1e30;
// Adam divides by 1 - momentum.
constexpr double kMaxCycledMomentum = 0.9999;

Table table_of(DataSettings& data) {
  return {
      "data",
      {
          Key("source", fields::text(data.source), "the data set"),
          Key("validation", fields::portion(data.validation), "the samples to validate on"),
          Key("test", fields::text(data.test), "the samples to test on"),
          Key("split_seed", integer(data.split_seed, 0, INT64_MAX), "picks the validation samples"),
          Key("normalize", choice(data.normalize), "how each channel or feature is scaled"),
          Key("normalize_targets", flag(data.normalize_targets), "scales a regression's targets"),
          Key("sampler", choice(data.sampler), "how an epoch draws its samples"),
          Key("pad", integer(data.pad, 0, kMaxSide), "zeros around each image"),
          Key("shape", fields::shape(data.shape, kMaxSide),
              "what images are resized to, or rows seen as"),
          Key("skip_broken", flag(data.skip_broken), "leaves out images that cannot be decoded"),
          Key("label", fields::column(data.label), "the column to predict"),
          Key("ignore", fields::columns(data.ignore), "columns that are not read"),
          Key("ids", fields::columns(data.ids), "columns that are only copied to predictions"),
          Key("categories", fields::columns(data.categories), "columns whose numbers are names"),
          Key("header", fields::flag_or_auto(data.header), "whether a table names its columns"),
          Key("decimal", choice(data.decimal), "settles numbers such as 1,234"),
      }};
}

Table table_of(AugmentSettings& augment) {
  return {"augment",
          {
              Key("shift", integer(augment.shift, 0, kMaxSide), "the most pixels an image moves"),
              Key("flip", flag(augment.flip), "mirrors half the images"),
              Key("rotate", real(augment.rotate, 0, 180), "the most degrees an image turns"),
              Key("scale", real(augment.scale, 0, 0.9), "the most an image grows or shrinks"),
          }};
}

Table table_of(TrainSettings& train) {
  return {
      "train",
      {
          Key("epochs", integer(train.epochs, 0, kMaxEpochs), "passes over the training samples"),
          Key("steps", integer(train.steps, 0, kMaxSteps), "updates; decides instead of epochs"),
          Key("batch_size", by_epoch(train.batch_size, 1, kMaxBatch), "samples in one step"),
          Key("validate_every", count_interval(train.validate_every), "how often to validate"),
          Key("monitor", choice(train.monitor), "the score that tells validations apart"),
          Key("keep", choice(train.keep), "which model is saved"),
          Key("confusion_every", count_interval(train.confusion_every),
              "how often to report training's confusion matrix"),
          Key("checkpoint_every", fields::any_interval(train.checkpoint_every),
              "how often to save a checkpoint"),
          Key("freeze", flag(train.freeze), "trains the last layer alone"),
      },
      [&train](const Value& written) { finish_train(train, written); }};
}

Table table_of(OptimizerSettings& optimizer) {
  using enum OptimizerType;
  return {
      "optimizer",
      {
          Key("type", choice(optimizer.type), "the update rule"),
          Key("learning_rate", real(optimizer.learning_rate, 0, kHuge), "the schedule's peak"),
          Key("momentum", by_epoch(optimizer.momentum, 0, 1), "what stays of the velocity")
              .only(kSgd),
          Key("nesterov", flag(optimizer.nesterov), "Nesterov's form of momentum").only(kSgd),
          Key("per_sample", flag(optimizer.per_sample), "rate and momentum are one sample's")
              .only(kSgd),
          Key("unit_gain", flag(optimizer.unit_gain), "makes the velocity an average").only(kSgd),
          Key("rate_in_velocity", flag(optimizer.rate_in_velocity),
              "a new rate leaves the old velocity as it is")
              .only(kSgd),
          Key("weight_decay", real(optimizer.weight_decay, 0, kHuge), "pulls weights to zero"),
          Key("betas", fields::decay_pair(optimizer.betas), "what stays of the two moments")
              .only(kAdam, kAdamW),
          Key("rho", real(optimizer.rho, 0, 1), "what stays of the running squares")
              .only(kAdadelta),
          Key("eps", real(optimizer.eps, kTiny, kHuge), "keeps the divisor from zero")
              .only(kAdam, kAdamW, kAdagrad, kAdadelta),
          Key("clip_norm", real(optimizer.clip_norm, 0, kHuge), "bounds the gradient's length"),
          Key("clip_value", real(optimizer.clip_value, 0, kHuge), "bounds each of its values"),
      },
      [&optimizer](const Value& written) { finish_optimizer(optimizer, written); }};
}

Table table_of(ScheduleSettings& schedule) {
  using enum ScheduleType;
  return {
      "schedule",
      {
          Key("type", choice(schedule.type), "how the rate falls after the warm-up"),
          Key("warmup", real(schedule.warmup, 0, 1),
              "the share of the run in which the rate climbs"),
          Key("unit", choice(schedule.unit), "what the schedule counts")
              .only(kStep, kExponential, kInverse),
          Key("gamma", real(schedule.gamma, 0, 1), "the factor of each cut")
              .only(kStep, kExponential),
          Key("gamma", real(schedule.gamma, 0, kHuge), "how fast the rate falls").only(kInverse),
          Key("power", real(schedule.power, 0, 100), "the exponent").only(kInverse),
          Key("step_size", integer(schedule.step_size, 1, kMaxSteps), "the units between cuts")
              .only(kStep),
          Key("milestones", fields::rising_list(schedule.milestones), "the units before each cut")
              .only(kStep),
          Key("div_factor", real(schedule.div_factor, 1, kHuge), "the peak over the first rate")
              .only(kOneCycle),
          Key("final_div_factor", real(schedule.final_div_factor, kTiny, kHuge),
              "the first rate over the last")
              .only(kOneCycle),
          Key("cycle_momentum", flag(schedule.cycle_momentum), "momentum moves against the rate")
              .only(kOneCycle),
          Key("base_momentum", real(schedule.base_momentum, 0, kMaxCycledMomentum), "at the peak")
              .only(kOneCycle),
          Key("max_momentum", real(schedule.max_momentum, 0.0001, kMaxCycledMomentum),
              "at both ends")
              .only(kOneCycle),
          Key("factor", real(schedule.factor, 0, 1), "the factor of each cut").only(kPlateau),
          Key("patience", integer(schedule.patience, 0, kMaxSteps),
              "validations without a gain that pass before a cut")
              .only(kPlateau),
          Key("threshold", real(schedule.threshold, 0, 1), "the least share that is a gain")
              .only(kPlateau),
          Key("compare_with", choice(schedule.compare_with), "what a gain is measured from")
              .only(kPlateau),
          Key("stop_below", real(schedule.stop_below, 0, kHuge), "a lower rate ends the run")
              .only(kPlateau),
      },
      [&schedule](const Value& written) { finish_schedule(schedule, written); }};
}

Table table_of(EarlyStoppingSettings& stopping) {
  return {
      "early_stopping",
      {
          Key("patience", count_interval(stopping.patience), "how long a run goes without a gain"),
          Key("patience_increase", real(stopping.patience_increase, 1, kHuge),
              "lets a run last this multiple of the time of its last gain"),
          Key("threshold", real(stopping.threshold, 0, 1), "the least share that is a gain"),
      }};
}

Table table_of(ParallelSettings& parallel) {
  using enum StrategyType;
  return {
      "parallel",
      {
          Key("strategy", choice(parallel.strategy), "how workers train one model"),
          Key("staleness", integer(parallel.staleness, 0, 1),
              "steps by which a gradient comes late")
              .only(kAllReduce),
          Key("one_bit", flag(parallel.one_bit), "sends a bit for each gradient").only(kAllReduce),
          Key("warm_start", count_interval(parallel.warm_start),
              "how long whole gradients are sent first")
              .only(kAllReduce),
          Key("micro_batches", integer(parallel.micro_batches, 1, kMaxBatch),
              "the parts of a batch in a pipeline")
              .only(kAllReduce),
          Key("sync", choice(parallel.sync), "what the server waits for").only(kParameterServer),
          Key("updates_per_step", integer(parallel.updates_per_step, 1, kMaxBatch),
              "the n of n-softsync")
              .only(kParameterServer),
          Key("mode", choice(parallel.mode), "how weights reach the learners")
              .only(kParameterServer),
          Key("broadcast_every", integer(parallel.broadcast_every, 1, kMaxSteps),
              "steps between broadcasts")
              .only(kParameterServer),
          Key("scale_by_staleness", flag(parallel.scale_by_staleness),
              "divides a gradient's rate by its staleness")
              .only(kParameterServer),
          Key("max_staleness", integer(parallel.max_staleness, 0, kMaxSteps),
              "staler gradients are dropped")
              .only(kParameterServer),
          Key("period", integer(parallel.period, 1, kMaxSteps), "steps between rounds")
              .only(kElastic, kBlockMomentum),
          Key("alpha", real(parallel.alpha, kTiny, 1), "a worker's pull to the centre")
              .only(kElastic),
          Key("block_momentum", real(parallel.block_momentum, 0, kMaxCycledMomentum),
              "what stays of the last round's move")
              .only(kBlockMomentum),
          Key("block_rate", real(parallel.block_rate, kTiny, kHuge),
              "scales the workers' mean move")
              .only(kBlockMomentum),
          Key("block_nesterov", flag(parallel.block_nesterov), "CNTK's look-ahead")
              .only(kBlockMomentum),
          Key("reset_momentum", flag(parallel.reset_momentum), "clears SGD's velocity each round")
              .only(kBlockMomentum),
      },
      [&parallel](const Value& written) { finish_parallel(parallel, written); }};
}

}  // namespace

Table table_of(Layer& layer) {
  using enum LayerType;
  return {
      "",
      {
          Key("type", choice(layer.type), "the kind of layer").required(),
          Key("filters", integer(layer.outputs, 1, kMaxFilters), "output channels")
              .only(kConv)
              .required(),
          Key("units", integer(layer.outputs, 1, kMaxUnits), "outputs").only(kDense).required(),
          Key("kernel", extent(layer.window, 1, kMaxSide), "a filter's size")
              .only(kConv)
              .required(),
          Key("size", extent(layer.window, 1, kMaxSide), "the window's size")
              .only(kMaxPool, kAvgPool)
              .required(),
          Key("stride", extent(layer.stride, 1, kMaxSide), "the step between windows")
              .only(kConv, kMaxPool, kAvgPool),
          Key("padding", fields::padding(layer.padding, layer.same_padding, kMaxSide),
              "zeros on each side")
              .only(kConv),
          Key("padding", extent(layer.padding, 0, kMaxSide), "a border on each side")
              .only(kMaxPool, kAvgPool),
          Key("ceil_mode", flag(layer.ceil_mode), "rounds the output size up")
              .only(kMaxPool, kAvgPool),
          Key("bias", flag(layer.bias), "adds a learned offset").only(kConv, kDense),
          Key("init", initialiser(layer.init), "how its weights start").only(kConv, kDense),
          Key("bias_init", initialiser(layer.bias_init), "how its bias starts").only(kConv, kDense),
          Key("rate_multiplier", multipliers(layer.rate_multiplier), "scales its learning rate")
              .only(kConv, kDense, kBatchNorm),
          Key("decay_multiplier", multipliers(layer.decay_multiplier), "scales its weight decay")
              .only(kConv, kDense, kBatchNorm),
          Key("rate", real(layer.rate, 0, 1), "the share of values dropped").only(kDropout),
          Key("eps", real(layer.eps, kTiny, kHuge), "added to the variance").only(kBatchNorm),
          Key("momentum", real(layer.momentum, 0, 1), "a batch's share in the running statistics")
              .only(kBatchNorm),
          Key("layers", fields::layers(layer.layers), "the main branch").only(kResidual).required(),
          Key("shortcut", fields::layers(layer.shortcut), "the branch added to it").only(kResidual),
      },
      [&layer](const Value& written) { finish_layer(layer, written); }};
}

Table table_of(ModelSettings& model) {
  return {"model",
          {
              Key("loss", choice(model.loss), "what training minimises"),
              Key("label_smoothing", real(model.label_smoothing, 0, 1),
                  "the target's share spread over all classes"),
              Key("class_weights", fields::class_weights(model.class_weights),
                  "how much each class counts in training's loss"),
              Key("init", initialiser(model.init), "how conv and dense weights start"),
              Key("bias_init", initialiser(model.bias_init), "how their biases start"),
              Key("layers", fields::layers(model.layers), "the net, from its input on"),
          },
          [&model](const Value& written) { finish_model(model, written); }};
}

Table table_of(Settings& settings) {
  return {
      .keys =
          {
              Key("seed", integer(settings.seed, 0, INT64_MAX), "fixes weights, order and dropout"),
              Key("precision", choice(settings.precision), "of the products in training"),
          },
      .finish = [&settings](const Value& written) { finish_recipe(settings, written); },
      .sections = {table_of(settings.data), table_of(settings.augment), table_of(settings.model),
                   table_of(settings.train), table_of(settings.optimizer),
                   table_of(settings.schedule), table_of(settings.early_stopping),
                   table_of(settings.parallel)}};
}

bool Table::applies(const Key& key) const {
  return key.types.empty() || std::ranges::contains(key.types, type(), toml_string);
}

}  // namespace paceline
