#include "data/open.h"

#include <filesystem>
#include <future>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/wording.h"
#include "data/arrays/borrowed.h"
#include "data/arrays/idx_names.h"
#include "data/labels.h"
#include "data/layout.h"
#include "data/named/catalogue.h"
#include "data/preprocessing.h"
#include "data/tables/table.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

fs::path path_of(const std::string& source) {
  if (source.empty()) reject("no data is named; give --data, or data.source in the recipe");
  std::error_code ignored;
  const NamedSet* set = find_named_set(source);
  if (set == nullptr) {
    if (fs::status(source, ignored).type() != fs::file_type::not_found || is_source_by_name(source))
      return source;
    reject("{} is neither a file or folder nor the name of a data set ({})",
           without_controls(source), joined(named_set_names()));
  }
  fs::path folder = locate(*set);
  if (is_folder(source) && !fs::equivalent(source, folder, ignored)) {
    log::data.warn(fmt::format("{0} means the data set in {1}; write ./{0} for the folder here",
                               source, folder.string()));
  }
  return folder;
}

StoredSplit read_split(const SplitReader& reader, const Request& request) {
  StoredSplit split = reader(request);
  if (request.labels == Labels::kTargets && !split.classes.empty()) make_targets_of_classes(split);
  return split;
}

SplitReaders find_and_warn(const fs::path& path) {
  SplitReaders readers = find_splits(path);
  for (const std::string& warning : readers.warnings) log::data.warn(warning);
  return readers;
}

StoredSplit read_last_split(const std::string& source, const Request& request) {
  const fs::path path = path_of(source);
  const SplitReaders readers = find_and_warn(path);
  if (readers.test) return read_split(readers.test, request);
  StoredSplit split = read_split(readers.validation ? readers.validation : readers.train, request);
  // Its test files may only have names that are not known, and other scores would flatter.
  if (is_folder(path) && !readers.whole) {
    log::data.warn(fmt::format(
        "{} has no test split, such as test/, test.csv or t10k-images-idx3-ubyte, so its {} split "
        "is used: {}",
        path.string(), readers.validation ? "validation" : "training", split.samples.origin));
  }
  return split;
}

Dataset with_classes(StoredSplit split, const Classes& classes) {
  if (!classes.empty()) match_classes(split, classes);
  return std::move(split.samples);
}

std::string describe_samples(const Dataset& data) {
  return fmt::format("{} {}", data.shape.text(),
                     data.element == Element::kByte ? "bytes" : "floats");
}

/// Gives a split the classes of training, and checks that its samples are of the same kind.
Dataset like_training(StoredSplit split, const Splits& splits) {
  Dataset other = with_classes(std::move(split), splits.classes);
  const Dataset& train = splits.train;
  if (other.shape != train.shape || (other.element != train.element && !train.shape.flat)) {
    reject("the samples of {} are {}, but those of {} are {}", other.origin,
           describe_samples(other), train.origin, describe_samples(train));
  }
  return other;
}

void require_settings_apply(const DataSettings& settings, const StoredSplit& train) {
  const Dataset& samples = train.samples;
  if (settings.shape && *settings.shape != samples.shape) {
    reject("data.shape is {}, but the samples of {} are {}; only image files are resized",
           settings.shape->text(), samples.origin, samples.shape.text());
  }
  const bool names_columns = settings.label || !settings.ignore.empty() || !settings.ids.empty() ||
                             !settings.categories.empty();
  if (names_columns && train.table.columns.empty()) {
    reject("data.label, ignore, ids and categories name a table's columns, but {} is no table",
           samples.origin);
  }
}

void add_training(Splits& splits, const SplitReader& reader, const Request& request) {
  StoredSplit train = read_split(reader, request);
  require_settings_apply(request.settings, train);
  warn_of_lookalikes(train.classes, train.samples.origin);
  splits.classes = std::move(train.classes);
  splits.form = {train.samples.shape, train.samples.element, train.from_rows,
                 std::move(train.table)};
  splits.train = std::move(train.samples);
}

void warn_if_same(const Dataset& one, std::string_view key, const Dataset& other,
                  std::string_view role) {
  std::error_code ignored;
  if (fs::equivalent(one.origin, other.origin, ignored)) {
    log::data.warn(fmt::format(
        "{} is the {} split itself, so their scores are the same measurement", key, role));
  }
}

void add_test(Splits& splits, std::future<StoredSplit> own, const Request& request) {
  if (!request.settings.test.empty()) {
    splits.test = like_training(read_last_split(request.settings.test, request), splits);
    return warn_if_same(*splits.test, "data.test", splits.train, "training");
  }
  if (!own.valid()) return;
  try {
    splits.test = like_training(own.get(), splits);
  } catch (const MissingLabels& error) {
    return log::data.warn(fmt::format("there will be no test score: {}", error.what()));
  }
  if (splits.test->size > splits.train.size) {
    log::data.warn(
        fmt::format("{} has {} test samples but only {} to train on; are the splits swapped?",
                    request.settings.source.empty() ? "the data" : request.settings.source,
                    splits.test->size, splits.train.size));
  }
}

void add_validation(Splits& splits, const SplitReader& own, const Request& request) {
  const auto& asked = request.settings.validation;
  splits.holdout = split_rows(splits.train, request.settings);
  if (const auto* source = std::get_if<std::string>(&asked)) {
    if (source->ends_with('%') && !is_file(*source) && !is_folder(*source)) {
      reject("data.validation is {}, but a share is written as a fraction, such as 0.1", *source);
    }
    splits.validation = like_training(read_last_split(*source, request), splits);
    warn_if_same(*splits.validation, "data.validation", splits.train, "training");
    if (splits.test) warn_if_same(*splits.validation, "data.validation", *splits.test, "test");
  } else if (own && std::holds_alternative<Automatic>(asked)) {
    splits.validation = like_training(read_split(own, request), splits);
  } else if (own) {
    log::data.info(
        "note: the data's own validation split is not used, since data.validation is set");
  }
  if (splits.validation) splits.holdout.validation_rows = all_rows(*splits.validation);
}

Splits read_splits(const SplitReaders& readers, Request first) {
  settle_label(first.settings, readers);
  const bool has_own_test = readers.test && first.settings.test.empty();
  std::future<StoredSplit> test;
  // Unpacking gzip takes long enough to be worth a thread.
  if (has_own_test && readers.independent && first.labels != Labels::kEither)
    test = std::async(read_split, readers.test, first);
  Splits splits;
  add_training(splits, readers.train, first);

  Request other = first;
  other.labels = splits.classes.empty() ? Labels::kTargets : Labels::kClasses;
  other.form = splits.form;
  other.classes = splits.classes;
  if (has_own_test && !test.valid())
    test = std::async(std::launch::deferred, read_split, readers.test, other);
  add_test(splits, std::move(test), other);
  add_validation(splits, readers.validation, other);
  return splits;
}

Request for_evaluation(Request request) {
  request.labels = request.classes.empty() ? Labels::kTargets : Labels::kClasses;
  return request;
}

}  // namespace

bool is_source_by_name(const std::string& source) {
  return find_named_set(source) != nullptr ||
         (!is_file(source) && !is_folder(source) && find_idx_set(source).any());
}

void anchor_paths(DataSettings& settings) {
  const auto anchor = [](std::string& source) {
    if (!source.empty() && find_named_set(source) == nullptr)
      source = fs::absolute(source).string();
  };
  anchor(settings.source);
  anchor(settings.test);
  if (auto* path = std::get_if<std::string>(&settings.validation)) anchor(*path);
}

void settle_label(DataSettings& settings, const SplitReaders& readers) {
  if (settings.label || !readers.table || !readers.test_table) return;
  const std::optional<std::string> name =
      withheld_label(*readers.table, *readers.test_table, settings);
  if (!name) return;
  settings.label = *name;
  log::data.info(fmt::format("note: \"{}\" is taken for the label, since the test split lacks it",
                             excerpt(*name)));
}

Splits open_splits(const DataSettings& settings, Labels labels, int threads) {
  const fs::path path = path_of(settings.source);
  const SplitReaders readers = find_and_warn(path);
  if (!readers.train) {
    reject(
        "{} has a test split but no training split, such as train/, train.csv or "
        "train-images-idx3-ubyte",
        path.string());
  }
  return read_splits(readers, {.labels = labels, .settings = settings, .threads = threads});
}

Splits open_splits(const Data& data, DataSettings& settings, Labels labels, int threads) {
  settings.source.clear();
  if (data.validation) settings.validation = Automatic{};
  if (data.test) settings.test.clear();
  SplitReaders readers = borrowed_splits(data);
  readers.train = [&, read = readers.train](const Request& request) {
    StoredSplit split = read(request);
    require_settings_apply(settings, split);  // Before it looks like a table, whose keys it lacks.
    if (!data.columns.empty())
      split.table = layout_of_columns(data, split.samples,
                                      split_rows(split.samples, settings).train_rows, threads);
    return split;
  };
  return read_splits(readers, {.labels = labels, .settings = settings, .threads = threads});
}

void require_learnable(const Splits& splits) {
  const Dataset& train = splits.train;
  if (splits.classes.size() == 1) {
    reject(
        "every sample of {} has the label {}, but training needs at least two classes; are its "
        "labels right?",
        train.origin, excerpt(splits.classes.front()));
  }
  if (!splits.classes.empty()) return;
  const Moments targets = target_moments(train, splits.holdout.train_rows);
  if (targets.variance == 0) {
    reject("every sample to train on in {} has the target {}; are its labels right?", train.origin,
           targets.mean);
  }
}

Dataset open_for_evaluation(const std::string& source, Request request) {
  request = for_evaluation(std::move(request));
  return with_classes(read_last_split(source, request), request.classes);
}

Dataset open_for_evaluation(const Samples& samples, Request request) {
  request = for_evaluation(std::move(request));
  return with_classes(read_split(borrowed_splits({samples}).train, request), request.classes);
}

Dataset open_for_prediction(const std::string& source, Request request) {
  request.labels = Labels::kSkip;
  return read_last_split(source, request).samples;
}

Dataset open_for_prediction(const Samples& samples, Request request) {
  request.labels = Labels::kSkip;
  return read_borrowed(samples, request).samples;
}

SplitReaders find_source(const std::string& source) {
  return find_splits(path_of(source));
}

}  // namespace paceline
