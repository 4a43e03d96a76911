#include "cli/text.h"

#include <gmock/gmock.h>

namespace paceline::cli {
namespace {

using ::testing::HasSubstr;

TEST(Text, PrintableKeepsTextAndEscapesTheRest) {
  EXPECT_EQ(printable("Äpfel 猫 🙂"), "Äpfel 猫 🙂");
  EXPECT_EQ(printable("a\x1b[2J\r\n\x7f"), R"(a\x1b[2J\x0d\x0a\x7f)");
  EXPECT_EQ(printable("\xc2\x9b"), R"(\xc2\x9b)");
  EXPECT_EQ(printable("\xff \xc0\xaf \xed\xa0\x80 \xe7\x8c"),
            R"(\xff \xc0\xaf \xed\xa0\x80 \xe7\x8c)");
  EXPECT_EQ(printable_lines("a\nb\t"), "a\nb\\x09");
}

TEST(Text, CsvCellsAreQuotedAndNeverFormulas) {
  EXPECT_EQ(csv_cell("plain-text"), "plain-text");
  EXPECT_EQ(csv_cell(R"(a,"b")"), R"("a,""b""")");
  EXPECT_EQ(csv_cell("a;=1"), "\"a;=1\"");
  for (const std::string formula : {"=1+1", "+a", "-1+1", "@x", " =1", "-inf"}) {
    EXPECT_EQ(csv_cell(formula), "'" + formula);
  }
  EXPECT_EQ(csv_cell("-1"), "-1");
}

TEST(Text, Numbers) {
  EXPECT_EQ(grouped(999), "999");
  EXPECT_EQ(grouped(1002003), "1,002,003");
  EXPECT_EQ(percent(0.99123), "99.12%");
  EXPECT_EQ(percent(0.99999), "99.99%");
  EXPECT_EQ(percent(1, 1), "100.0%");
}

TEST(Text, ConfusionMatrixUsesShortNamesAsHeadings) {
  EXPECT_EQ(confusion_text({.confusion = {{30, 10}, {0, 0}}}, {"cat", "dog"}),
            "Confusion matrix (rows: true class, columns: predicted)\n"
            "       cat  dog  recall\n"
            "  cat   30   10   75.0%\n"
            "  dog    0    0       -\n");
}

TEST(Text, ConfusionMatrixNumbersLongNames) {
  EXPECT_THAT(confusion_text({.confusion = {{3, 1}, {0, 2}}}, {"cat", "automobile"}),
              HasSubstr("     0  1  recall\n"
                        "  0  3  1   75.0%  cat\n"
                        "  1  0  2  100.0%  automobile\n"));
}

TEST(Text, ManyClassesGetTheWorstConfusions) {
  std::vector<std::string> classes(40, "other");
  classes[1] = "wolf";
  classes[2] = "husky";
  Evaluation evaluation{.confusion = std::vector(40, std::vector<int64_t>(40, 1))};
  evaluation.confusion[0][0] = 99;
  evaluation.confusion[2][1] = 7;
  const std::string text = confusion_text(evaluation, classes);
  EXPECT_THAT(text, HasSubstr("predicted\n        7  husky       wolf\n"));
  EXPECT_EQ(std::count(text.begin(), text.end(), '\n'), 12);
}

}  // namespace
}  // namespace paceline::cli
