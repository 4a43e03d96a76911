#include <gtest/gtest.h>

#include "advice/plans.h"
#include "base/random.h"
#include "recipe/recipe.h"

namespace paceline::advice {
namespace {

/// Noise in two classes. The second is brighter where `is_bright(row, column)`.
template <class Where>
bool symmetric_with(const Where& is_bright) {
  constexpr int kSide = 16;
  const RandomKey noise(1, RandomUse::kShuffle);
  std::vector<uint8_t> pixels;
  Dataset data{.shape = {1, kSide, kSide}, .size = 200};
  for (int sample = 0; sample < data.size; ++sample) {
    data.labels.push_back(sample % 2);
    for (int pixel = 0; pixel < kSide * kSide; ++pixel) {
      const bool bright = sample % 2 == 1 && is_bright(pixel / kSide, pixel % kSide);
      pixels.push_back(noise.below(pixels.size(), 200) + (bright ? 40 : 0));
    }
  }
  data.values = pixels.data();
  return classes_are_symmetric(data);
}

TEST(Advice, MirrorsOnlyClassesThatHaveNoLeftAndRight) {
  EXPECT_TRUE(symmetric_with([](int row, int /*column*/) { return row < 8; }));
  EXPECT_FALSE(symmetric_with([](int /*row*/, int column) { return column < 8; }));
}

TEST(Advice, ShrinksOnlyLargeImages) {
  EXPECT_EQ(working_shape({1, 28, 28}), (Shape{1, 28, 28}));
  EXPECT_EQ(working_shape({3, 96, 128}), (Shape{3, 56, 72}));
  EXPECT_EQ(working_shape({3, 128, 128}), (Shape{3, 64, 64}));
}

TEST(Draft, ReadsBackAsItsSettingsWhateverItsCommentsHold) {
  for (const std::string& name : builtin_recipe_names()) {
    Draft draft;
    draft.settings.model = load_recipe(name).settings.model;
    draft.settings.data.label = "a \"b\"\nseed = 2";
    draft.explain("data.label", "{}", "\nseed = 1\r[train]\xFF");
    EXPECT_EQ(print_recipe(parse_recipe(draft.text(), name)), print_recipe(draft.settings));
  }
}

}  // namespace
}  // namespace paceline::advice
