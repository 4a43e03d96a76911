#pragma once

#include "report/page/markup.h"
#include "report/page/page.h"

// Each gives some cards of the page, or none where there is nothing to tell.
namespace paceline::page {

inline constexpr size_t kMostMatrixClasses = 30;

/// From metrics.jsonl, so that they cover a resumed run from its start.
Html curve_cards(const RunStory& story);

/// The confusion matrix and the figures of each class, or for regression a plot of the values.
Html score_cards(const Examined& examined, const Classes& classes);

Html mistakes_card(const Examined& examined, const Classes& classes);

}  // namespace paceline::page
