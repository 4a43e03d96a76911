#include "cpu/plan.h"

#include <algorithm>
#include <utility>

#include "graph/memory_plan.h"
#include "graph/recompute.h"

namespace paceline::cpu {
namespace {

/// A tile's values should fit in this many floats, half of a small L2 cache.
constexpr int64_t kTileFloats = 64 << 10;

/// A wide conv's slices take about this many cells at a time, which fills their chunks.
constexpr int64_t kSliceCells = 1024;

/// Inference takes this many samples a step for each thread, within a bound on memory.
constexpr int64_t kInferenceSamples = 128;
constexpr int64_t kInferenceFloats = 16 << 20;

int64_t floats_per_sample(const std::vector<Port>& ports) {
  int64_t floats = 0;
  for (const Port& port : ports) floats += port.layout.sample_pitch();
  return floats;
}

}  // namespace

Model::Model(Network layers, Preprocessing input, const Options& chosen, const Kernels& table)
    : network(std::move(layers)),
      preprocessing(std::move(input)),
      options(chosen),
      kernels(table),
      storage(network, kernels, options) {}

Plan::Plan(const Model& model, Mode mode, Range stage)
    : model_(model), mode_(mode), graph_(build_graph(model.network, mode)) {
  for (const Layout& layout : plan_layouts(graph_, model.kernels.lanes)) {
    ports_.push_back({.layout = layout, .needs_gradient = graph_[ports_.size()].needs_gradient});
  }

  batch_size_ = model.options.batch_size;
  if (mode == Mode::kInference) {
    batch_size_ = static_cast<int>(std::clamp<int64_t>(kInferenceFloats / floats_per_sample(ports_),
                                                       model.options.threads,
                                                       kInferenceSamples * model.options.threads));
  } else {
    own_gradients_size_ = model.storage.summed_size;
  }
  choose_threads();
  choose_phases(stage);
  choose_tiles();
  place_arrays();
  for (const Phase& phase : phases_) streams_.push_back(streams_of(phase));
  for (Port& port : ports_) port.pixel_offsets = port.layout.pixel_offsets(largest_tile());
  for (size_t node = 0; node < graph_.size(); ++node) {
    ops_.push_back(make_op(static_cast<int>(node)));
  }
}

std::string Plan::name_of(const Task& task) const {
  constexpr std::array kPassNames{"statistics",          "merge",          "forward",  "recompute",
                                  "backward statistics", "backward merge", "backward", "weights"};
  std::string name =
      std::string(kPassNames[static_cast<int>(task.pass)]) + " " + graph_[task.node].name;
  const std::string method = method_of(task);
  return method.empty() ? name : name + " (" + method + ")";
}

std::string Plan::method_of(const Task& task) const {
  if (task.pass == Pass::kGatherBackward) return "";
  return op(task.node).method(task.pass >= Pass::kBackward);
}

bool Plan::is_wide(const Node& node) const {
  return node.kind == NodeKind::kConv &&
         model_.storage.filters[node.parameters.front()]->method == Method::kWide;
}

void Plan::choose_threads() {
  // Roughly: moving a value costs what ten multiply-adds do, and training triples everything.
  const double per_sample = static_cast<double>(model_.network.multiply_adds()) +
                            10 * static_cast<double>(floats_per_sample(ports_));
  const double work = per_sample * batch_size_ * (mode_ == Mode::kTraining ? 3 : 1);
  const Tuning& tuning = model_.options.tuning;
  const auto threads_for = [&](int64_t each) {
    const auto least =
        static_cast<double>(each + tuning.work_per_summed_weight * own_gradients_size_);
    return static_cast<int>(std::clamp<double>(work / least, 1, model_.options.threads));
  };
  const bool any_wide =
      std::ranges::any_of(graph_, [&](const Node& node) { return is_wide(node); });
  threads_ = any_wide ? threads_for(tuning.work_per_thread)
                      : std::min(threads_for(tuning.work_per_thread), batch_size_);

  // Sharing rows takes a barrier after each layer, so it must put clearly more threads to work.
  const int row_threads = threads_for(tuning.work_per_row_share * std::ssize(graph_));
  const auto busy =
      static_cast<double>(batch_size_) / static_cast<double>(divide_up(batch_size_, threads_));
  by_rows_ =
      mode_ == Mode::kTraining && row_threads >= 1.3 * busy && batch_size_ <= addressable_samples();
  if (by_rows_) threads_ = row_threads;
}

Sharing Plan::sharing_of(const Node& node) const {
  const bool dense = node.kind == NodeKind::kConv && node.layer.type == LayerType::kDense;
  if (dense) return {is_wide(node) ? Split::kColumns : Split::kSamples};
  const bool has_rows =
      node.shape.height > 1 && node.kind != NodeKind::kInput && node.kind != NodeKind::kDropout;
  return {by_rows_ && has_rows ? Split::kRows : Split::kSamples, is_wide(node)};
}

void Plan::choose_phases(Range stage) {
  std::vector<Sharing> sharing;
  for (const Node& node : graph_) sharing.push_back(sharing_of(node));
  phases_ = plan_phases(graph_, sharing, stage);
  const int64_t own_values = floats_per_sample(ports_) * divide_up(batch_size_, threads_);
  if (mode_ == Mode::kTraining && own_values >= model_.options.tuning.recompute_values) {
    recompute_batch_norms(graph_, phases_, stage);
  }
}

void Plan::choose_tiles() {
  bool down = true;
  for (const Phase& phase : phases_) {
    tiles_.push_back(choose_tile(phase));
    if (phase.split == Split::kSamples) own_tile_ = std::max(own_tile_, tiles_.back());
    down = down != (phase.split == Split::kSamples);
    downwards_.push_back(down);
  }
}

/// As many samples as fit the cache. Where the weights do not fit anyway, as many as make reading
/// them, once for each tile, a small part of the traffic.
int Plan::choose_tile(const Phase& phase) const {
  if (phase.split == Split::kRows) return batch_size_;
  if (phase.split == Split::kColumns) {
    const Task& task = phase.tasks.front();
    if (task.pass != Pass::kWeights) return 1;
    const int64_t samples = divide_up(kSliceCells, graph_[task.node].shape.pixels());
    return static_cast<int>(std::min<int64_t>({samples, batch_size_, addressable_samples()}));
  }
  int64_t values = 0;
  int64_t weights = 0;
  for (const Task& task : phase.tasks) {
    const Node& node = graph_[task.node];
    values += ports_[task.node].layout.sample_pitch();
    if (node.kind != NodeKind::kConv || sharing_of(node).split == Split::kColumns) continue;
    const WinogradKernels* winograd = choice_for(node).winograd();
    const auto stored = static_cast<int64_t>(model_.storage.slots[node.parameters.front()].size);
    weights += winograd == nullptr ? stored
                                   : stored * winograd->span() * winograd->span() /
                                         (winograd->kernel * winograd->kernel);
  }
  const int64_t budget = std::clamp(2 * weights, kTileFloats, 64 * kTileFloats);
  const int64_t most =
      std::min<int64_t>(model_.options.tuning.max_tile, divide_up(batch_size_, threads_));
  return static_cast<int>(
      std::clamp<int64_t>(budget / values, 1, std::min(most, addressable_samples())));
}

/// Offsets within a tile have 32 bits, also in the arrays of other phases.
int64_t Plan::addressable_samples() const {
  return std::max<int64_t>(1, INT32_MAX / floats_per_sample(ports_));
}

MethodChoice Plan::choice_for(const Node& node) const {
  // Inference chooses alike on any number of threads, and so gives the same bytes.
  const bool training = mode_ == Mode::kTraining;
  return {node,
          ports_[node.inputs.front().node].layout,
          model_.kernels,
          model_.options.tuning,
          training ? model_.options.precision : Precision::kFp32,
          training ? batch_size_ : static_cast<int>(kInferenceSamples),
          training ? threads_ : 1};
}

std::vector<Place> Plan::streams_of(const Phase& phase) const {
  std::vector<Place> streams;
  for (const Task& task : phase.tasks) {
    for (const auto [node, array] : uses_of(graph_, task)) {
      const Port& port = ports_[node];
      const Place place =
          std::array{port.value, port.gradient, port.winners}[static_cast<int>(array)];
      if (place.whole_batch && std::ranges::count(streams, place.offset, &Place::offset) == 0) {
        streams.push_back(place);
      }
    }
  }
  return streams;
}

void Plan::place_arrays() {
  const MemoryPlan memory = plan_memory(graph_, phases_, [&](int node, Array array) -> Footprint {
    const Layout& layout = ports_[node].layout;
    // A conv notes each in a byte, and a pool of its own in a word.
    const int winners_per_float = graph_[node].kind == NodeKind::kConv ? 4 : 1;
    if (array == Array::kWinners) return {layout.shape.pixels() * layout.pitch / winners_per_float};
    // Nothing writes a value's border, nor the input's padding lanes.
    const bool keeps_zeros = array == Array::kValue && (node == 0 || layout.has_border());
    return {layout.sample_pitch(), keeps_zeros ? node + 1 : 0};
  });

  std::vector<Place> places;
  for (const Region& region : memory.regions) {
    int64_t& used = region.whole_batch ? batch_arrays_size_ : own_arrays_size_;
    places.push_back({used, region.footprint.sample_size, region.whole_batch});
    // With a line to spare, as a kernel may read the rest of a vector past a tight input.
    used += odd_lines(
        region.footprint.sample_size * (region.whole_batch ? batch_size_ : own_tile_) + kLine);
  }
  for (int node = 0; node < std::ssize(graph_); ++node) {
    const auto place_of = [&](Array array) {
      const int region = memory.region_of(node, array);
      return region < 0 ? Place{} : places[region];
    };
    ports_[node].value = place_of(Array::kValue);
    ports_[node].gradient = place_of(Array::kGradient);
    ports_[node].winners = place_of(Array::kWinners);
  }
}

std::unique_ptr<Op> Plan::make_op(int index) {
  const Node& node = graph_[index];
  const bool conv = node.kind == NodeKind::kConv;
  OpSetup setup{.node = node,
                .output = ports_[index],
                .storage = model_.storage,
                .kernels = model_.kernels,
                .winograd = conv ? choice_for(node).winograd() : nullptr,
                .bf16 = conv && choice_for(node).bf16(),
                .mode = mode_,
                .batch_size = batch_size_,
                .tile = largest_tile(),
                .own_tile = own_tile_,
                .threads = threads_,
                .needs = needs_};
  for (const Edge& edge : node.inputs) {
    setup.inputs.push_back({&ports_[edge.node], edge.adds_gradient});
  }
  switch (node.kind) {
    case NodeKind::kInput:
      return make_input(setup, model_.preprocessing, model_.options);
    case NodeKind::kConv:
      return sharing_of(node).split == Split::kColumns ? make_wide_dense(setup) : make_conv(setup);
    case NodeKind::kMaxPool:
    case NodeKind::kAvgPool:
      return make_pool(setup);
    case NodeKind::kBatchNorm:
      return make_batch_norm(setup);
    case NodeKind::kAdd:
    case NodeKind::kActivate:
      return make_activate(setup);
    case NodeKind::kDropout:
      return make_dropout(setup, model_.options.seed);
    case NodeKind::kFlatten:
      return make_flatten(setup);
    case NodeKind::kOutput:
      break;
  }
  return make_output(setup, model_.network);
}

}  // namespace paceline::cpu
