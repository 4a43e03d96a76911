#include "import/caffe_solver.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/unicode.h"
#include "import/caffe_net.h"
#include "import/layers.h"
#include "import/prototxt.h"

namespace paceline::importing {
namespace {

void import_update_rule(const Entry& solver, Draft& draft) {
  using enum OptimizerType;
  OptimizerSettings& optimizer = draft.settings.optimizer;
  const Entry* written = solver.find("type");
  if (written == nullptr) written = solver.find("solver_type");
  const std::string type = written != nullptr ? lower_case(written->text) : "sgd";
  const double momentum = solver.number_or("momentum", 0, kShare);
  if (type == "sgd" || type == "nesterov") {
    optimizer.momentum = momentum;
    optimizer.rate_in_velocity = momentum > 0;
    optimizer.nesterov = type == "nesterov" && momentum > 0;
    return;
  }
  optimizer.eps = solver.number_or("delta", 1e-8, kAboveZero);
  if (type == "adam") {
    optimizer.type = kAdam;
    optimizer.betas = {momentum, solver.number_or("momentum2", 0.999, kShare)};
    draft.explain("optimizer.eps",
                  "Caffe adds delta before it corrects the second moment, so there it weighs more "
                  "in the first steps.");
  } else if (type == "adadelta") {
    optimizer.type = kAdadelta;
    optimizer.rho = momentum;
  } else if (type == "adagrad") {
    optimizer.type = kAdagrad;
    solver.allow_only("momentum", "0");
  } else {
    written->refuse();
  }
}

void import_optimizer(const Entry& solver, Draft& draft) {
  OptimizerSettings& optimizer = draft.settings.optimizer;
  import_update_rule(solver, draft);
  optimizer.learning_rate = solver.required("base_lr").number();
  draft.explain("optimizer.learning_rate", "Caffe's base_lr.");
  optimizer.weight_decay = solver.number_or("weight_decay", 0);
  if (optimizer.weight_decay > 0) solver.allow_only("regularization_type", "L2");
  const double clip = solver.number_or("clip_gradients", -1, kAnyNumber);
  if (clip == 0) solver.required("clip_gradients").refuse("it would stop all learning");
  optimizer.clip_norm = std::max(clip, 0.0);
}

std::vector<int64_t> milestones_of(const Entry& solver) {
  std::vector<int64_t> milestones;
  for (const Entry* step : solver.all("stepvalue")) {
    // Caffe makes at most one cut in a step, in the order of the file.
    const int64_t earliest = milestones.empty() ? 1 : milestones.back() + 1;
    milestones.push_back(std::max<int64_t>(step->integer(kPositiveCount), earliest));
  }
  return milestones;
}

ScheduleSettings schedule_of(const Entry& solver) {
  using enum ScheduleType;
  constexpr ScheduleUnit kUnit = ScheduleUnit::kStep;
  const Entry& policy = solver.required("lr_policy");
  const auto gamma = [&](Bounds bounds) { return solver.required("gamma").number(bounds); };
  if (policy.text == "fixed") return {};
  if (policy.text == "exp") return {.type = kExponential, .unit = kUnit, .gamma = gamma(kShare)};
  if (policy.text == "inv") {
    const double power = solver.required("power").number();
    return {.type = kInverse, .unit = kUnit, .gamma = gamma({}), .power = power};
  }
  if (policy.text == "step") {
    const int size = solver.required("stepsize").integer(kPositiveCount);
    return {.type = kStep, .unit = kUnit, .gamma = gamma(kShare), .step_size = size};
  }
  if (policy.text == "multistep") {
    if (solver.find("stepvalue") == nullptr) return {};
    return {
        .type = kStep, .unit = kUnit, .gamma = gamma(kShare), .milestones = milestones_of(solver)};
  }
  if (policy.text != "poly") policy.refuse();
  if (solver.required("power").number() != 1) policy.refuse("it has one with power: 1");
  return {.type = kLinear};
}

void import_run(const Entry& solver, Draft& draft) {
  Settings& settings = draft.settings;
  settings.train.steps = solver.required("max_iter").integer(kCount);
  // A negative one means the clock. No seed gives Caffe's numbers, so a large one may be rounded.
  settings.seed = std::llround(std::max(0.0, solver.number_or("random_seed", 0, {-9e18, 9e18})));
  if (const int steps = solver.integer_or("snapshot", 0, kCount); steps > 0)
    settings.train.checkpoint_every = {Interval::Unit::kSteps, static_cast<double>(steps)};
  if (const Entry* weights = solver.find("weights"))
    weights->refuse("--init takes starting weights, but not in Caffe's format");
  remark(draft, "", "Flags such as --device say where a run goes. Caffe had", solver,
         {"solver_mode", "device_id", "layer_wise_reduce"});
  remark(draft, "", "Logs and checkpoints go into the run folder. Caffe had", solver,
         {"display", "average_loss", "debug_info", "snapshot_prefix", "snapshot_format",
          "snapshot_diff", "snapshot_after_train"});
  remark(draft, "", "The whole test split is scored once, at the end. Caffe had", solver,
         {"test_iter", "test_interval", "test_initialization", "test_compute_loss", "test_net",
          "test_net_param", "test_state"});
}

/// Caffe sums the gradients of iter_size batches, clips the sum, and then divides it.
void import_iter_size(const Entry& solver, Draft& draft) {
  Settings& settings = draft.settings;
  const int batch = settings.train.batch_size.at(0);
  const int parts = solver.integer_or("iter_size", 1, {1, std::floor(kCount.most / batch)});
  if (parts == 1) return;
  if (!layers_of_type(settings.model.layers, {LayerType::kBatchNorm}).empty())
    solver.required("iter_size").refuse("a batch norm would see all its batches at once");
  settings.train.batch_size = batch * parts;
  draft.explain("train.batch_size", "It is batch_size {} times iter_size {}.", batch, parts);
  if (settings.optimizer.clip_norm == 0) return;
  settings.optimizer.clip_norm = tidy(settings.optimizer.clip_norm / parts);
  draft.explain("optimizer.clip_norm",
                "clip_gradients over iter_size, since Caffe clips their sum.");
}

void refuse_bare_net(const Prototxt& solver) {
  if (!solver.unknown) return;
  for (const std::string_view key : {"name", "layer", "layers", "input"}) {
    if (solver.unknown->key != key) continue;
    reject("{}: {} belongs in a net; give import the solver that names the net",
           solver.unknown->origin, key);
  }
}

/// The entry that names or holds the training net.
const Entry& net_entry(const Prototxt& solver) {
  std::vector<const Entry*> nets;
  for (const std::string_view key : {"net", "train_net", "net_param", "train_net_param"})
    std::ranges::copy(solver.root.all(key), std::back_inserter(nets));
  if (nets.size() == 1) return *nets[0];
  solver.refuse_unknown();
  reject("{}: a Caffe solver needs just one of net, train_net, net_param and train_net_param",
         solver.root.origin);
}

}  // namespace

Draft import_caffe(const Source& source) {
  const Prototxt parsed = parse_solver(source);
  const Entry& solver = parsed.root;
  refuse_bare_net(parsed);
  const Entry& named = net_entry(parsed);
  const bool is_inline = named.key.ends_with("_param");
  const Prototxt file = is_inline ? Prototxt{} : parse_net(read_named_source(named, source));
  const Entry& net = is_inline ? named : file.root;

  Draft draft;
  draft.explain("", "From Caffe's {}, with the net in {}.", solver.origin, net.origin);
  const auto layers = training_layers(net, solver.optional("train_state"), draft);
  parsed.refuse_unknown();
  file.refuse_unknown();
  if (layers.empty()) reject("{}: the net has no layers to train", net.origin);

  import_run(solver, draft);
  import_optimizer(solver, draft);
  draft.settings.schedule = schedule_of(solver);
  if (draft.settings.schedule.type == ScheduleType::kInverse)
    draft.explain("schedule.power", "The rate is learning_rate / (1 + gamma * step) ^ power.");
  import_layers(layers, draft);
  import_iter_size(solver, draft);
  remark_on_idle(draft, solver,
                 {"gamma", "power", "stepsize", "stepvalue", "momentum2", "delta", "rms_decay",
                  "regularization_type"});
  solver.refuse_untaken();
  net.refuse_untaken();
  return draft;
}

}  // namespace paceline::importing
