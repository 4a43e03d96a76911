#include "api/loaded_model.h"

#include <unistd.h>

#include <tuple>
#include <utility>

#include "api/setup.h"
#include "base/machine.h"

namespace paceline {

Model::Loaded::Loaded(StoredModel stored, Backend backend, int threads, int place)
    : stored_(std::move(stored)),
      backend_(std::move(backend)),
      threads_(threads),
      place_(place),
      process_(getpid()) {
  stored_.checkpoint.reset();
}

Model::Loaded::~Loaded() {
  forget_if_forked();
}

std::unique_ptr<Learner> Model::Loaded::take_idle() const {
  const std::scoped_lock lock(guard_);
  forget_if_forked();
  if (idle_.empty()) return nullptr;
  std::unique_ptr<Learner> learner = std::move(idle_.back());
  idle_.pop_back();
  return learner;
}

std::unique_ptr<Learner> Model::Loaded::take() const {
  if (std::unique_ptr<Learner> idle = take_idle()) return idle;
  const cpu::Options options{.threads = threads_};
  const Backend backend = backend_.opened(place_);
  require_memory(inference_bytes(stored_.network, backend.summarise_plan(stored_.network, options)),
                 "the model");
  std::unique_ptr<Learner> learner =
      backend.make_learner(stored_.network, stored_.preprocessing, options);
  learner->pack(stored_.weights, learner->weights());
  return learner;
}

void Model::Loaded::put_back(std::unique_ptr<Learner> learner) const {
  const std::scoped_lock lock(guard_);
  idle_.push_back(std::move(learner));
}

/// A child of fork() has none of the learners' threads, so it would wait for ever if it used them
/// or ended them.
void Model::Loaded::forget_if_forked() const {
  const pid_t now = getpid();
  if (std::exchange(process_, now) == now) return;
  for (std::unique_ptr<Learner>& learner : idle_) std::ignore = learner.release();
  idle_.clear();
}

std::vector<ColumnReport> report_columns(const TableLayout& table) {
  std::vector<ColumnReport> columns;
  columns.reserve(table.columns.size());
  for (const Column& column : table.columns)
    columns.push_back({column.name, std::string(column.use_name()), column.categories});
  return columns;
}

}  // namespace paceline
