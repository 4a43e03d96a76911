#include "cli/text.h"

#include <gtest/gtest.h>

namespace paceline::cli {
namespace {

TEST(Text, CsvCellsAreQuotedAndNeverFormulas) {
  EXPECT_EQ(csv_cell("plain-text"), "plain-text");
  EXPECT_EQ(csv_cell(R"(a,"b")"), R"("a,""b""")");
  EXPECT_EQ(csv_cell("a;=1"), "\"a;=1\"");
  for (const std::string formula : {"=1+1", "+a", "-1+1", "@x", " =1", "-inf"}) {
    EXPECT_EQ(csv_cell(formula), "'" + formula);
  }
  EXPECT_EQ(csv_cell("-1"), "-1");
}

}  // namespace
}  // namespace paceline::cli
