#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "paceline/evaluation.h"
#include "paceline/parallel.h"

/// Results as people read them.
namespace paceline::cli {

/// One printable cell of CSV, which a spreadsheet will not take for a formula.
std::string csv_cell(std::string_view text);

/// For a table: the workers, their staleness and what a simulation found.
std::vector<Row> parallel_rows(const ParallelReport& report);

/// Accuracy and loss, or the errors, and the samples, on one line.
std::string scores(const Evaluation& evaluation);

/// With a blank line before it. Nothing for regression.
std::string confusion_paragraph(const Evaluation& evaluation,
                                const std::vector<std::string>& classes);

}  // namespace paceline::cli
