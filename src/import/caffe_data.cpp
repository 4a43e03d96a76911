#include "import/caffe_data.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "import/caffe_layers.h"

namespace paceline::importing {
namespace {

/// Of pixels from 0 to 1. CIFAR-10's channels have 0.24 to 0.26, and MNIST has 0.31.
constexpr double kUsualDeviation = 0.25;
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
}

void import_transform(const Entry& layer, const Entry& transform, Draft& draft) {
  transform.allow_only("crop_size", "0");
  draft.settings.augment.flip = transform.flag_or("mirror", false);
  const double scale = transform.number_or("scale", 1, {1e-12, 1e12});
  const bool centres = transform.find("mean_file") != nullptr ||
                       std::ranges::any_of(transform.all("mean_value"), [](const Entry* mean) {
                         return mean->number(kAnyNumber) != 0;
                       });
  draft.settings.data.normalize = centres ? Normalize::kStandard : Normalize::kNone;
  draft.explain("data.normalize", "Caffe multiplies pixels by {}; here they are divided by 255.",
                scale);
  if (centres) {
    draft.explain("data.normalize",
                  "Each channel also loses its mean over the training samples, and is divided by "
                  "its deviation, which the first layer takes to be {}.",
                  kUsualDeviation);
  }
  remark(draft, "data.normalize", "Caffe's mean", transform, {"mean_file", "mean_value"});
  make_up_for(255 * scale * (centres ? kUsualDeviation : 1), layer, draft);
}

void import_image_shape(const Entry& group, Draft& draft) {
  const int channels = group.flag_or("is_color", true) ? 3 : 1;
  const int height = group.integer_or("new_height", 0, kCount);
  const int width = group.integer_or("new_width", 0, kCount);
  if (height == 0 && width == 0) {
    return draft.explain("data.shape", "Caffe reads {} channels; here the files decide.", channels);
  }
  draft.settings.data.shape = {channels, height, width};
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
  settings.data.sampler =
      group.flag_or("shuffle", false) ? SamplerType::kShuffle : SamplerType::kInOrder;
  group.allow_only("rand_skip", "0");
  remark(draft, "data.source", "Give the data with --data. Caffe read", group,
         {"source", "root_folder", "backend", "prefetch", "channels", "height", "width"});
  if (reads_images) import_image_shape(group, draft);
  const Entry* transform = layer.find("transform_param");
  if (type == "data" || reads_images) {
    remark(draft, "data.shape", "The files decide the channels. Caffe had",
           layer.optional("transform_param"), {"force_color", "force_gray"});
    return import_transform(layer, transform != nullptr ? *transform : group, draft);
  }
  // Whether these hold pixels is not known, and so neither is their scale here.
  if (transform != nullptr) transform->refuse("it has one for Data and ImageData");
  settings.data.normalize = Normalize::kNone;
  draft.explain("data.normalize",
                "Numbers are taken as they are, but image bytes are divided by 255.");
}

}  // namespace paceline::importing
