#include "import/caffe_graph.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "import/caffe_layers.h"

namespace paceline::importing {
namespace {

/// Far more than a recipe takes. It only bounds the recursion.
constexpr int kMaxNesting = 100;

/// The data layer's two tops.
constexpr size_t kSamples = 0;
constexpr size_t kLabels = 1;

/// What a layer computes. A blob that is changed in place is a new node.
struct Node {
  const Entry* layer = nullptr;
  std::vector<size_t> inputs;
  /// The last node that all paths to this one pass: its input, or where a sum's branches part.
  size_t trunk = kSamples;
  bool converted = false;
};

class Graph {
 public:
  explicit Graph(const Entry& data) : nodes_(2, {.layer = &data, .converted = true}) {
    const std::vector<const Entry*> tops = data.all("top");
    if (tops.size() != 2) data.required("type").refuse("it needs two tops: samples and labels");
    blobs_ = {{tops[0]->text, kSamples}, {tops[1]->text, kLabels}};
  }

  void add(const Entry& layer) {
    Node node{&layer, inputs_of(layer)};
    if (node.inputs.empty()) reject("{}: {} needs a bottom", layer.origin, name_of(layer));
    node.trunk = part_of(layer) == Part::kSum ? fork_of(node.inputs.front(), node.inputs.back())
                                              : node.inputs.front();
    const bool is_alias = part_of(layer) == Part::kSplit;
    for (const Entry* top : layer.all("top"))
      blobs_[top->text] = is_alias ? node.trunk : nodes_.size();
    if (!is_alias) nodes_.push_back(std::move(node));
  }

  Chain chain_to(const Entry& loss) {
    Node& end = *std::ranges::find(nodes_, &loss, &Node::layer);
    if (end.inputs.size() != 2 || end.inputs[1] != kLabels)
      loss.required("type").refuse("its second bottom must be the data layer's labels");
    end.converted = true;
    Chain chain{between(kSamples, end.inputs[0], 0)};
    for (const Node& node : nodes_) {
      if (!node.converted) chain.dead_ends.push_back(node.layer);
    }
    return chain;
  }

 private:
  std::vector<size_t> inputs_of(const Entry& layer) const {
    std::vector<size_t> inputs;
    for (const Entry* bottom : layer.all("bottom")) {
      const auto found = blobs_.find(bottom->text);
      if (found == blobs_.end()) {
        reject("{}: {} is the top of no earlier layer of the training net", bottom->origin,
               bottom->describe());
      }
      inputs.push_back(found->second);
    }
    return inputs;
  }

  size_t fork_of(size_t first, size_t second) const {
    while (first != second) {
      size_t& later = first > second ? first : second;
      later = nodes_[later].trunk;
    }
    return first;
  }

  /// The layers after `start`, up to and with `end`.
  std::vector<Layer> between(size_t start, size_t end, int depth) {
    std::vector<size_t> path;
    for (size_t index = end; index != start; index = nodes_[index].trunk) path.push_back(index);
    std::ranges::reverse(path);
    std::vector<Layer> chain;
    for (const size_t index : path) append(nodes_[index], chain, depth);
    return chain;
  }

  void append(Node& node, std::vector<Layer>& chain, int depth) {
    const Entry& layer = *node.layer;
    const Part part = part_of(layer);
    if (part != Part::kStep && part != Part::kSum)
      layer.required("type").refuse("its top may not pass through the layers to the loss");
    if (std::exchange(node.converted, true)) {
      reject("{}: {} is in two branches that overlap, which has no counterpart in Paceline",
             layer.origin, name_of(layer));
    }
    if (node.inputs.size() != (part == Part::kSum ? 2 : 1) || layer.all("top").size() != 1)
      layer.required("type").refuse("it has one with one top and one bottom, or two for a sum");
    if (part == Part::kStep) return append_step(layer, chain);
    chain.push_back(residual(node, depth));
  }

  Layer residual(const Node& sum, int depth) {
    if (depth == kMaxNesting) reject("{}: sums nest more than {} deep", sum.layer->origin, depth);
    check_sum(*sum.layer);
    Layer layer{.type = LayerType::kResidual,
                .layers = between(sum.trunk, sum.inputs[0], depth + 1),
                .shortcut = between(sum.trunk, sum.inputs[1], depth + 1)};
    if (layer.layers.size() < layer.shortcut.size()) layer.layers.swap(layer.shortcut);
    return layer;
  }

  std::vector<Node> nodes_;
  std::map<std::string, size_t> blobs_;
};

}  // namespace

Chain chain_of(const std::vector<const Entry*>& layers, const Entry& data, const Entry& loss) {
  Graph graph(data);
  for (const Entry* layer : layers) {
    if (layer != &data) graph.add(*layer);
  }
  return graph.chain_to(loss);
}

}  // namespace paceline::importing
