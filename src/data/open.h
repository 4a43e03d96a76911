#pragma once

#include <optional>
#include <string>

#include "data/format.h"
#include "data/holdout.h"
#include "paceline/samples.h"

// A source is the name of a data set (see named/catalogue.h), which is downloaded if need be, a
// folder, or one file of samples. Whatever is wrong with it throws InputError.
namespace paceline {

/// Labelled data, ready for training. All splits have the form and class indices of `train`.
struct Splits {
  /// The sorted distinct labels of the training split. Empty if its labels are targets.
  Classes classes;
  Form form;
  Dataset train;
  /// Present unless the samples to validate on, if any, are held out of `train`.
  std::optional<Dataset> validation;
  std::optional<Dataset> test;
  /// Its validation rows are of validation_data().
  Holdout holdout;

  const Dataset& validation_data() const { return validation ? *validation : train; }
};

/// Whether it names data although it is no path: a data set, or one of several in a folder.
bool is_source_by_name(const std::string& source);

/// Makes its paths hold from any working directory.
void anchor_paths(DataSettings& settings);

/// Unless the settings name a label, gives them the one column that a test table lacks.
void settle_label(DataSettings& settings, const SplitReaders& readers);

/// Reads `settings.source`, and any other splits that the settings name.
Splits open_splits(const DataSettings& settings, Labels labels = Labels::kClasses, int threads = 1);

/// The same with `data` in place of the source. The splits borrow from it. It takes from `settings`
/// the keys that it replaces.
Splits open_splits(const Data& data, DataSettings& settings, Labels labels, int threads);

/// Throws InputError if all the samples to train on have one label.
void require_learnable(const Splits& splits);

/// Reads only the test split, or else the validation split, or else the only one. Its labels become
/// indices into the request's classes, and one that is not among them is an error. Without classes
/// they become targets.
Dataset open_for_evaluation(const std::string& source, Request request);
Dataset open_for_evaluation(const Samples& samples, Request request);

/// The same samples without labels, so none are needed.
Dataset open_for_prediction(const std::string& source, Request request = {});
Dataset open_for_prediction(const Samples& samples, Request request);

/// What is there, without reading it.
SplitReaders find_source(const std::string& source);

}  // namespace paceline
