#pragma once

#include <sys/types.h>

#include <memory>
#include <mutex>
#include <vector>

#include "api/backend.h"
#include "model/model_file.h"
#include "paceline/model.h"

namespace paceline {

/// A model's content, and a learner for each of the threads that use it at once.
class Model::Loaded {
 public:
  /// `backend` is not opened yet, and `place` is as Backend::opened takes it.
  Loaded(StoredModel stored, Backend backend, int threads, int place = 0);
  Loaded(const Loaded&) = delete;
  Loaded& operator=(const Loaded&) = delete;
  ~Loaded();

  const StoredModel& stored() const { return stored_; }
  int threads() const { return threads_; }

  /// Returns `work(learner)`, for one with the model's weights that no other thread has meanwhile.
  template <class Work>
  auto with_learner(const Work& work) const {
    std::unique_ptr<Learner> learner = take();
    auto result = work(*learner);
    put_back(std::move(learner));
    return result;
  }

  /// Makes the first learner now, and so throws what that would.
  void prepare() const { put_back(take()); }

 private:
  std::unique_ptr<Learner> take_idle() const;
  std::unique_ptr<Learner> take() const;
  void put_back(std::unique_ptr<Learner> learner) const;
  void forget_if_forked() const;

  StoredModel stored_;
  Backend backend_;
  int threads_;
  int place_;
  mutable std::mutex guard_;
  mutable std::vector<std::unique_ptr<Learner>> idle_;
  mutable pid_t process_;
};

std::vector<ColumnReport> report_columns(const TableLayout& table);

}  // namespace paceline
