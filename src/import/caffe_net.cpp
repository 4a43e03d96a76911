#include "import/caffe_net.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/wording.h"
#include "import/caffe_data.h"
#include "import/caffe_graph.h"
#include "import/caffe_layers.h"
#include "import/layers.h"

namespace paceline::importing {
namespace {

constexpr size_t kMaxLayers = 10'000;

/// What a layer's `include` and `exclude` rules are held against.
struct State {
  std::string phase = "TRAIN";
  double level = 0;
  std::set<std::string> stages;

  void merge(const Entry& written) {
    written.allow_only("phase", phase);
    level = written.number_or("level", level, kAnyNumber);
    for (const Entry* stage : written.all("stage")) stages.insert(stage->text);
  }

  bool meets(const Entry& rule) const {
    rule.take_whole();
    const auto is_on = [&](const Entry* stage) { return stages.contains(stage->text); };
    return rule.text_or("phase", phase) == phase &&
           rule.number_or("min_level", level, kAnyNumber) <= level &&
           rule.number_or("max_level", level, kAnyNumber) >= level &&
           std::ranges::all_of(rule.all("stage"), is_on) &&
           std::ranges::none_of(rule.all("not_stage"), is_on);
  }

  bool keeps(const Entry& layer) const {
    const std::vector<const Entry*> include = layer.all("include");
    const std::vector<const Entry*> exclude = layer.all("exclude");
    if (!include.empty() && !exclude.empty())
      reject("{}: {} has both include and exclude", layer.origin, name_of(layer));
    layer.pass_over({"include", "exclude"});
    const auto is_met = [&](const Entry* rule) { return meets(*rule); };
    return include.empty() ? std::ranges::none_of(exclude, is_met)
                           : std::ranges::any_of(include, is_met);
  }
};

std::vector<const Entry*> layers_of(const Entry& net) {
  const std::vector<const Entry*> old = net.all("layers");
  const std::vector<const Entry*> layers = net.all("layer");
  if (!old.empty() && !layers.empty())
    reject("{}: a net may use `layer` or `layers`, but not both", old[0]->origin);
  if (old.size() + layers.size() > kMaxLayers)
    reject("{} has more layers than import takes ({})", net.origin, kMaxLayers);
  return old.empty() ? layers : old;
}

void leave_out(const std::vector<const Entry*>& layers, std::string_view reason, Draft& draft) {
  std::vector<std::string> names;
  for (const Entry* layer : layers) {
    layer->take_whole();
    names.push_back(fmt::format("{} ({})", excerpt(layer->text_or("name", "")),
                                excerpt(layer->text_or("type", ""))));
  }
  if (!names.empty()) draft.explain("model.layers", "{}: {}", reason, first_few(names));
}

const Entry& only(const std::vector<const Entry*>& layers, Part part, std::string_view what) {
  const auto is_wanted = [&](const Entry* layer) { return part_of(*layer) == part; };
  const auto first = std::ranges::find_if(layers, is_wanted);
  if (first == layers.end()) reject("{}: the training net has no {}", layers[0]->origin, what);
  const auto second = std::find_if(first + 1, layers.end(), is_wanted);
  if (second != layers.end())
    (*second)->required("type").refuse(fmt::format("a recipe has only one {}", what));
  return **first;
}

/// Gradients reach every bottom but the labels, which is also Caffe's default.
void check_propagation(const Entry& layer) {
  const Part part = part_of(layer);
  for (size_t bottom = 0; const Entry* flag : layer.all("propagate_down")) {
    const bool is_labels = part == Part::kLoss && bottom++ == 1;
    if (flag->text == "false" && !is_labels && part != Part::kReport)
      flag->refuse("a gradient cannot be held back");
  }
}

void refuse_shared_weights(const std::vector<const Entry*>& layers) {
  std::set<std::string> names;
  for (const Entry* layer : layers) {
    for (const Entry* param : layer->all("param")) {
      // In the old syntax, a param is just its name.
      const Entry& name = param->text.empty() ? param->optional("name") : *param;
      if (!name.text.empty() && !names.insert(name.text).second)
        name.refuse("layers cannot share weights");
    }
  }
}

/// Caffe's running statistics are a weighted mean of the batches alone. Ours start from 0 and 1,
/// which must fade within the run.
void fit_running_statistics(Draft& draft) {
  constexpr double kFadingTimes = 10;
  const auto steps = static_cast<double>(draft.settings.train.steps.value_or(0));
  const double least = tidy(kFadingTimes / std::max(steps, kFadingTimes));
  bool raised = false;
  for (Layer* norm : layers_of_type(draft.settings.model.layers, {LayerType::kBatchNorm})) {
    raised = raised || norm->momentum < least;
    norm->momentum = std::max(norm->momentum, least);
  }
  if (!raised) return;
  draft.explain("model.layers",
                "Batch norm's momentum is raised from 1 - moving_average_fraction to {}, so that "
                "the starting statistics, which Caffe lacks, fade within the run. Only testing "
                "uses them.",
                least);
}

}  // namespace

std::vector<const Entry*> training_layers(const Entry& net, const Entry& state, Draft& draft) {
  State training;
  training.merge(net.optional("state"));
  training.merge(state);
  std::vector<const Entry*> kept;
  std::vector<const Entry*> others;
  for (const Entry* layer : layers_of(net))
    (training.keeps(*layer) ? kept : others).push_back(layer);
  for (const Entry* layer : kept) part_of(*layer);
  leave_out(others, "Testing uses the training net, and so leaves out", draft);
  remark(draft, "", "Of the net", net, {"name", "force_backward", "debug_info"});
  return kept;
}

void import_layers(const std::vector<const Entry*>& layers, Draft& draft) {
  for (const Entry* layer : layers) {
    layer->pass_over({"name"});
    layer->allow_only("phase", "TRAIN");
    check_propagation(*layer);
    if (part_of(*layer) != Part::kLoss) layer->allow_only("loss_weight", "0");
  }
  refuse_shared_weights(layers);
  const Entry& data = only(layers, Part::kData, "data layer");
  const Entry& loss = only(layers, Part::kLoss, "SoftmaxWithLoss layer");
  check_loss(loss);
  Chain chain = chain_of(layers, data, loss);
  draft.settings.model.layers = std::move(chain.layers);
  leave_out(chain.dead_ends, "Left out, as they do not lead to the loss", draft);
  fit_running_statistics(draft);
  import_data(data, draft);
}

}  // namespace paceline::importing
