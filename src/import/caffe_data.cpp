#include "import/caffe_data.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "import/caffe_layers.h"
#include "import/mean.h"

namespace paceline::importing {
namespace {

constexpr Bounds kBytes{0, 255};
/// What nets subtract to centre the range of their input, whatever its mean.
constexpr Bounds kMiddleOfBytes{127, 128};
/// Takes in 1/256 for 1/255.
constexpr double kNegligibleScale = 0.01;

/// Makes a layer learn as if its input were `factor` times as large. Its weights are then so much
/// larger and their gradient so much smaller, which the adaptive optimizers undo by themselves.
void scale_weights(Layer& layer, double factor, OptimizerType optimizer) {
  const double squared = factor * factor;
  if (layer.init && layer.init->type != InitialiserType::kZeros)
    layer.init->scale = tidy(layer.init->scale * factor);
  double& rate = layer.rate_multiplier.weights;
  rate = tidy(rate * (optimizer == OptimizerType::kSgd ? squared : factor));
  layer.decay_multiplier.weights = tidy(layer.decay_multiplier.weights / squared);
}

/// False if the factor would pass a layer that does not scale its output alike.
bool absorb_factor(std::vector<Layer>& layers, double factor, OptimizerType optimizer) {
  using enum LayerType;
  for (Layer& layer : layers) {
    if (layer.type == kTanh || layer.type == kSigmoid) return false;
    if (layer.type == kBatchNorm) {
      layer.eps = tidy(layer.eps / (factor * factor));
      return true;
    }
    if (layer.type == kResidual) {
      return absorb_factor(layer.layers, factor, optimizer) &&
             absorb_factor(layer.shortcut, factor, optimizer);
    }
    if (layer.type == kConv || layer.type == kDense) {
      scale_weights(layer, factor, optimizer);
      return true;
    }
  }
  return false;
}

/// `factor` is Caffe's input over ours.
void make_up_for(double factor, const Entry& layer, Draft& draft) {
  if (std::abs(factor - 1) < kNegligibleScale) return;
  Settings& settings = draft.settings;
  const bool clips = settings.optimizer.clip_norm > 0;
  if (clips || !absorb_factor(settings.model.layers, factor, settings.optimizer.type)) {
    reject(
        "{}: the scale of {} has no counterpart in Paceline, whose inputs are {} times smaller; {}",
        layer.origin, name_of(layer), tidy(factor),
        clips ? "weights that made up for it would change what clip_gradients measures"
              : "no weights come first to make up for it");
  }
  draft.explain("model.layers",
                "Caffe's inputs are {} times as large. The first layer makes up for it, in its "
                "init and multipliers or its eps.",
                tidy(factor));
  if (settings.optimizer.type == OptimizerType::kSgd) return;
  draft.explain("optimizer.eps",
                "Where weights make up for the input's scale, their gradients are {} times smaller "
                "than Caffe's, so eps weighs more against them.",
                tidy(factor));
}

/// Ours comes from the data, so it stands only for values that can be the data's own means.
void import_mean(const Entry& transform, Draft& draft) {
  if (const Entry* file = transform.find("mean_file")) refuse_mean(*file, kMeanImage);
  const std::vector<const Entry*> means = transform.all("mean_value");
  const auto all_within = [&](Bounds bounds) {
    return std::ranges::all_of(
        means, [&](const Entry* mean) { return bounds.holds(mean->number(kAnyNumber)); });
  };
  draft.settings.data.normalize = Normalize::kNone;
  if (all_within({0, 0})) return;
  if (all_within(kMiddleOfBytes) || !all_within(kBytes))
    refuse_mean(*means[0], "this is a fixed shift, and not the data's mean");
  draft.settings.data.normalize = Normalize::kMean;
  remark(draft, "data.normalize",
         "Each channel loses its mean over the training samples. Its pixels differ from Caffe's by "
         "as much as that mean differs from",
         transform, {"mean_value"});
}

void import_transform(const Entry& layer, const Entry& transform, Draft& draft) {
  transform.allow_only("crop_size", "0");
  draft.settings.augment.flip = transform.flag_or("mirror", false);
  const double scale = transform.number_or("scale", 1, {1e-12, 1e12});
  draft.explain("data.normalize", "Caffe multiplies pixels by {}; here they are divided by 255.",
                scale);
  import_mean(transform, draft);
  make_up_for(255 * scale, layer, draft);
  remark(draft, "data.shape", "The files decide the channels, unless you set shape. Caffe had",
         transform, {"force_color", "force_gray"});
  transform.refuse_untaken();
}

/// Caffe takes these keys from a data layer's own group in the old syntax, and ignores them there
/// in the new one.
Entry transform_of(const Entry& layer, const Entry& group, Draft& draft) {
  Entry transform = layer.optional("transform_param");
  layer.pass_over({"transform_param"});
  const Keys old_keys = {"scale", "mean_file", "mirror", "crop_size"};
  if (layer.key == "layer") {
    remark_on_idle(draft, group, old_keys);
    return transform;
  }
  for (const std::string_view key : old_keys) {
    const Entry* entry = group.find(key);
    if (entry == nullptr) continue;
    std::erase_if(transform.entries, [&](const Entry& replaced) { return replaced.key == key; });
    transform.entries.push_back(*entry);
  }
  return transform;
}

void import_image_shape(const Entry& group, Draft& draft) {
  const int channels = group.flag_or("is_color", true) ? 3 : 1;
  if (group.integer_or("new_height", 0, kCount) == 0 &&
      group.integer_or("new_width", 0, kCount) == 0) {
    return draft.explain("data.shape",
                         "Caffe converts each image to {}. Here the files decide, unless you set "
                         "shape = [{}, HEIGHT, WIDTH].",
                         channels == 1 ? "grey" : "colour", channels);
  }
  draft.settings.data.shape = {channels, group.required("new_height").integer(kPositiveCount),
                               group.required("new_width").integer(kPositiveCount)};
}

void import_sampler(const Entry& group, Draft& draft) {
  if (group.flag_or("shuffle", false)) return;
  draft.settings.data.sampler = SamplerType::kInOrder;
  draft.explain("data.sampler",
                "Caffe's data is mostly shuffled once, as it is stored. Use \"shuffle\" for data "
                "that is sorted by class, as folders of images are.");
}

const Entry& parameters_of(const Entry& layer) {
  const std::string type = type_of(layer);
  const std::string kind = type.substr(0, type.rfind("data"));
  return layer.required(kind.empty() ? "data_param" : kind + "_data_param");
}

}  // namespace

void import_data(const Entry& layer, Draft& draft) {
  const std::string type = type_of(layer);
  const Entry& group = parameters_of(layer);
  Settings& settings = draft.settings;
  const bool reads_images = type == "imagedata";
  settings.train.batch_size = reads_images ? group.integer_or("batch_size", 1, kPositiveCount)
                                           : group.required("batch_size").integer(kPositiveCount);
  draft.explain(
      "train.batch_size",
      "That of one GPU. An epoch ends on a short batch, which Caffe fills from the next.");
  import_sampler(group, draft);
  group.allow_only("rand_skip", "0");
  remark(draft, "data.source", "Give the data with --data. Caffe read", group,
         {"source", "root_folder", "backend", "prefetch", "channels", "height", "width"});
  if (reads_images) import_image_shape(group, draft);
  if (type == "data" || reads_images)
    return import_transform(layer, transform_of(layer, group, draft), draft);
  // Whether these hold pixels is not known, and so neither is their scale here.
  if (const Entry* transform = layer.find("transform_param"))
    transform->refuse("it has one for Data and ImageData");
  settings.data.normalize = Normalize::kNone;
  draft.explain("data.normalize",
                "Numbers are taken as they are, but image bytes are divided by 255.");
}

}  // namespace paceline::importing
