#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "base/team.h"
#include "cpu/plan.h"
#include "cpu/stopwatch.h"

namespace paceline::cpu {

/// Owns a plan's threads and memory, and runs it. The methods are those of ProfilingLearner.
class Executor {
 public:
  /// The model and the arrays must outlive it. Given a `stage`, it runs only those nodes.
  Executor(const Model& model, Mode mode, float* weights, float* gradients, Range stage = {});

  const Plan& plan() const { return plan_; }
  /// An array that outlives a phase, for so many samples.
  std::span<float> array(const Place& place, int64_t samples) const;

  std::vector<Tally> train(std::span<const Step> steps);
  std::vector<OpProfile> profile(std::span<const Step> steps);
  Tally gradient(const Batch& batch, Reducer* reducer);
  /// The phase with the loss counts as forward.
  enum class Part { kForward, kBackward, kWhole };
  Tally run_part(Part part, const Batch& batch, Reducer* reducer);
  void apply(const Update& update);
  /// `weights_moved` is whether they may have since the last call.
  void infer(const Dataset& data, std::span<const uint32_t> rows, float* logits,
             bool weights_moved);

 private:
  /// A profile's entries after those of the tasks.
  enum Overhead { kPrepare, kUpdate, kWait };

  void check(const Batch& batch) const;
  Tally run(const std::function<void(Context&)>& work);
  void train_step(Context& context, const Step& step);
  void prepare(Context& context);
  void run_phase(Context& context, size_t index);
  void run_tiles(Context& context, size_t phase);
  void look_ahead(Context& context, size_t phase, Range samples) const;
  void run_tasks(Context& context, size_t phase, Range samples);
  void finish_tasks(Context& context, size_t phase);
  void update_summed(Context& context, const Update& update);
  void update_all(Context& context, Update update);
  void publish_gradients(Context& context, const Phase& phase);
  void sum_gradients(Range range, float* total) const;
  void lap(Context& context, Overhead overhead);
  void barrier(Context& context);

  Plan plan_;
  Range nodes_;
  const Kernels& kernels_;
  const Storage& storage_;
  Buffer<float> memory_;
  std::vector<Context> contexts_;
  std::vector<Stopwatch> stopwatches_;
  /// Each thread's part of the gradient's squared length.
  std::vector<double> squares_;
  /// The number of tasks before each phase, and last of them all.
  std::vector<size_t> first_tasks_;
  Team team_;
};

}  // namespace paceline::cpu
