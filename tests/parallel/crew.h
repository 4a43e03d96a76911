#pragma once

#include <functional>
#include <vector>

#include "comm/simulation.h"
#include "parallel/ensemble.h"
#include "reference/case_learner.h"

/// A random case, trained by simulated workers on any back end.
namespace paceline::testing {

struct Trained {
  Tensors weights;
  Tally tally;
  /// Empty unless the test has asked for them.
  std::vector<int32_t> guesses;
};

struct Crew {
  ParallelSettings settings;
  int workers = 2;
  int stages = 1;
};

using WorkersMaker = std::function<LearnerMaker(Communicator&, int batch_size)>;

/// What the last worker ends with. `smallest` is as for largest_part.
inline Trained train_together(const reference::Case& test_case, const Crew& crew, int smallest,
                              const WorkersMaker& maker_for) {
  Trained result;
  simulate_workers(crew.workers, {}, [&](Communicator& peers) {
    const int part =
        largest_part(crew.settings, crew.workers, crew.stages, test_case.batch_size, smallest);
    CaseLearner engine(test_case, maker_for(peers, part));
    for (int64_t step = 0; step < std::ssize(engine.steps); ++step)
      engine.steps[step].facts.step = step;
    Ensemble ensemble(
        {crew.settings, peers, *engine.learner, engine.optimizer, crew.stages, smallest});
    const Tally tally = total_of(ensemble.train(engine.steps));
    const Tensors weights = ensemble.unpack(ensemble.weights());
    if (peers.rank() == crew.workers - 1) result = {weights, tally};
  });
  return result;
}

}  // namespace paceline::testing
