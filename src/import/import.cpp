#include "import/import.h"

#include "base/unicode.h"
#include "import/caffe_solver.h"
#include "import/layers.h"
#include "import/rudra_blocks.h"
#include "import/rudra_job.h"
#include "recipe/recipe.h"

namespace paceline::importing {
namespace {

bool is_rudra(const Source& source) {
  return lower_case(source.path.extension().string()) == ".cfg" || starts_with_block(source);
}

/// Gives the model the last layer's initialiser, which most others tend to share.
void share_initialiser(ModelSettings& model) {
  const std::vector<Layer*> weighted =
      layers_of_type(model.layers, {LayerType::kConv, LayerType::kDense});
  if (weighted.empty()) return;
  model.init = weighted.back()->init.value_or(model.init);
  for (Layer* layer : weighted) {
    if (layer->init == model.init) layer->init.reset();
  }
}

}  // namespace

std::string write_recipe(const std::filesystem::path& file) {
  const Source source = read_source(file);
  Draft draft = is_rudra(source) ? import_rudra(source) : import_caffe(source);
  share_initialiser(draft.settings.model);
  std::string text = draft.text();
  // Refuses any value beyond a recipe's limits.
  parse_recipe(text, "the recipe for " + source.path.string());
  return text;
}

}  // namespace paceline::importing
