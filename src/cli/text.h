#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "paceline/evaluation.h"

/// Results as people read them.
namespace paceline::cli {

/// Users' text, safe for a terminal: control characters and invalid UTF-8 become \xNN.
std::string printable(std::string_view text);

/// The same, but line breaks stay.
std::string printable_lines(std::string_view text);

/// One printable cell of CSV, which a spreadsheet will not take for a formula.
std::string csv_cell(std::string_view text);

/// Such as "1,234,567".
std::string grouped(int64_t number);

/// A share from 0 to 1, such as "99.12%". Only 1 itself gives 100.
std::string percent(double share, int decimals = 2);

using Row = std::vector<std::string>;

/// Indented columns. `alignment` has '<' or '>' for each; any further ones are aligned right.
std::string table(const std::vector<Row>& rows, std::string_view alignment);

/// Accuracy, loss and samples on one line.
std::string scores(const Evaluation& evaluation);

/// The confusion matrix under a heading or, for many classes, the commonest mistakes.
std::string confusion_text(const Evaluation& evaluation, const std::vector<std::string>& classes);

}  // namespace paceline::cli
