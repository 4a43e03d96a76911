#include "import/rudra_job.h"

#include <set>

#include "base/error.h"
#include "import/mean.h"
#include "import/rudra_blocks.h"
#include "import/rudra_net.h"

namespace paceline::importing {
namespace {

/// Rudra counts epochs from 0, so a cut at epoch 0 is one of the first rate.
void import_cuts(const Entry& job, Settings& settings) {
  const Entry* written = job.find("epochs");
  const std::vector<int> listed = written != nullptr ? written->integers(kCount) : std::vector{0};
  std::set<int> epochs(listed.begin(), listed.end());
  const double gamma = job.number_or("gamma", 1, kShare);
  double& rate = settings.optimizer.learning_rate;
  if (epochs.erase(0) > 0) rate = tidy(rate * gamma);
  if (epochs.empty()) return;
  settings.schedule = {
      .type = ScheduleType::kStep, .gamma = gamma, .milestones = {epochs.begin(), epochs.end()}};
}

void import_schedule(const Entry& job, Settings& settings) {
  const std::string type = job.text_or("learningSchedule", "constant");
  if (type == "exponential") {
    settings.schedule = {.type = ScheduleType::kExponential,
                         .gamma = job.number_or("gamma", 1, kShare)};
  } else if (type == "power") {
    settings.schedule = {.type = ScheduleType::kInverse,
                         .gamma = job.number_or("gamma", 1),
                         .power = job.number_or("beta", 1)};
  } else if (type == "step") {
    import_cuts(job, settings);
  } else if (type != "constant") {
    job.required("learningSchedule").refuse("constant, exponential, power and step have");
  }
}

void import_run(const Entry& job, Draft& draft) {
  TrainSettings& train = draft.settings.train;
  train.epochs = job.integer_or("numEpochs", 100, kPositiveCount);
  train.batch_size = job.integer_or("batchSize", 100, kPositiveCount);
  draft.explain("train.batch_size",
                "That of one learner. Here it is shared among all workers, so multiply it by the "
                "count of Rudra's learners.");
  for (const std::string_view key : {"chkptInterval", "checkpointInterval"}) {
    if (const int epochs = job.integer_or(key, 0, kCount); epochs > 0)
      train.checkpoint_every = {Interval::Unit::kEpochs, static_cast<double>(epochs)};
  }
  remark(draft, "", "The test split is scored once, at the end. Rudra had", job, {"testInterval"});
}

void import_samples(const Entry& job, const Shape& input, Draft& draft) {
  DataSettings& data = draft.settings.data;
  data.sampler = SamplerType::kUniform;
  // Rudra's matrices have flat rows.
  if (!input.flat) data.shape = input;
  remark(
      draft, "data.source", "Give the data with --data; all its samples are used. Rudra read", job,
      {"trainData", "trainLabels", "testData", "testLabels", "numTrainSamples", "numTestSamples"});
  const Entry* mean = job.find("meanFile");
  if (mean != nullptr && !input.flat) refuse_mean(*mean, kMeanImage);
  data.normalize = mean != nullptr ? Normalize::kMean : Normalize::kNone;
  draft.explain("data.normalize",
                "Rudra takes values as its files have them; here image bytes are divided by 255.");
  remark(draft, "data.normalize",
         "Each feature loses its mean over the training samples; images have only one for each "
         "channel. That takes the place of",
         job, {"meanFile"});
}

void check_count(const Entry* written, const Shape& shape) {
  if (written != nullptr && written->integer(kPositiveCount) != shape.size())
    reject("{}: {}, but the net has {}", written->origin, written->describe(), shape.size());
}

}  // namespace

Draft import_rudra(const Source& source) {
  const std::vector<Entry> blocks = parse_blocks(source);
  const Entry& job = blocks.front();
  if (job.find("layerType") != nullptr)
    reject("{} is a net; give import the .cfg that names it", source.path.string());
  if (blocks.size() > 1) reject("{}: a .cfg has only one block", blocks[1].origin);
  if (const Entry* model = job.find("modelName"))
    model->refuse("it names a learner's own code. Remove it to use the .cnn");
  const Source net = read_named_source(job.required("layerCfgFile"), source);

  Draft draft;
  draft.explain("", "From Rudra's {}, with the net in {}.", source.path.string(),
                net.path.string());
  const Ends ends = import_cnn(parse_blocks(net), draft);
  check_count(job.find("numInputDim"), ends.input);
  check_count(job.find("numClasses"), ends.output);
  import_samples(job, ends.input, draft);
  import_run(job, draft);
  import_schedule(job, draft.settings);
  remark_on_idle(draft, job, {"gamma", "beta", "epochs", "lrFile", "alphaDecay"});
  job.refuse_untaken();
  return draft;
}

}  // namespace paceline::importing
