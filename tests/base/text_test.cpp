#include "base/text.h"

#include <gtest/gtest.h>

namespace paceline {
namespace {

TEST(Text, PrintableKeepsTextAndEscapesTheRest) {
  EXPECT_EQ(printable("Äpfel 猫 🙂"), "Äpfel 猫 🙂");
  EXPECT_EQ(printable("a\x1b[2J\r\n\x7f"), R"(a\x1b[2J\x0d\x0a\x7f)");
  EXPECT_EQ(printable("\xc2\x9b"), R"(\xc2\x9b)");
  EXPECT_EQ(printable("\xff \xc0\xaf \xed\xa0\x80 \xe7\x8c"),
            R"(\xff \xc0\xaf \xed\xa0\x80 \xe7\x8c)");
  EXPECT_EQ(printable_lines("a\nb\t"), "a\nb\\x09");
}

TEST(Text, Numbers) {
  EXPECT_EQ(grouped(999), "999");
  EXPECT_EQ(grouped(1002003), "1,002,003");
  EXPECT_EQ(percent(0.99123), "99.12%");
  EXPECT_EQ(percent(0.99999), "99.99%");
  EXPECT_EQ(percent(1, 1), "100.0%");
}

}  // namespace
}  // namespace paceline
