#include "base/team.h"

#include <gmock/gmock.h>

#include <bit>
#include <chrono>
#include <limits>
#include <set>

namespace paceline {
namespace {

using ::testing::Each;

TEST(ShareOf, CutsIntoNeighbouringPartsOfNearlyOneSize) {
  for (const int64_t total : {int64_t{0}, int64_t{2}, int64_t{100}, int64_t{1} << 40}) {
    for (int parts = 1; parts <= 7; ++parts) {
      int64_t end = 0;
      for (int index = 0; index < parts; ++index) {
        const Range part = share_of(total, index, parts);
        EXPECT_EQ(part.begin, end);
        EXPECT_THAT(part.size() - total / parts, ::testing::AnyOf(0, 1));
        end = part.end;
      }
      EXPECT_EQ(end, total);
    }
  }
}

class Teams : public ::testing::TestWithParam<int> {
 protected:
  const int size_ = GetParam();
  Team team_{size_};
};

// Teams larger than the machine wait in another way than those that fit.
INSTANTIATE_TEST_SUITE_P(Sizes, Teams, ::testing::Values(1, 2, 3, 9),
                         ::testing::PrintToStringParamName());

TEST_P(Teams, EachNumberIsAThreadOfItsOwnAndZeroIsTheCaller) {
  std::vector<std::thread::id> ids(size_);
  team_.run([&](int thread) { ids.at(thread) = std::this_thread::get_id(); });
  EXPECT_EQ(ids[0], std::this_thread::get_id());
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), size_);
}

TEST_P(Teams, EachJobRunsOnceOnEveryThreadBeforeRunReturns) {
  std::vector<int> runs(size_);
  for (int job = 1; job <= 100; ++job) {
    team_.run([&](int thread) { ++runs[thread]; });
    ASSERT_THAT(runs, Each(job));
  }
}

TEST_P(Teams, ABarrierShowsEveryThreadWhatTheOthersWrote) {
  std::vector<int> rounds(size_);
  std::vector<int> stale_reads(size_);
  team_.run([&](int thread) {
    for (int round = 1; round <= 200; ++round) {
      rounds[thread] = round;
      team_.barrier();
      for (const int seen : rounds) stale_reads[thread] += seen != round ? 1 : 0;
      team_.barrier();
    }
  });
  EXPECT_THAT(stale_reads, Each(0));
}

TEST_P(Teams, ThreadsThatFellAsleepAreWoken) {
  const auto outwait_polling = [] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); };
  int late_value = 0;
  std::vector<int> seen(size_);
  outwait_polling();
  team_.run([&](int thread) {
    if (thread == size_ - 1) {
      outwait_polling();
      late_value = 7;
    }
    team_.barrier();
    seen[thread] = late_value;
  });
  EXPECT_THAT(seen, Each(7));
  outwait_polling();
}

/// How many of a denormal result and a denormal operand count as zero on this thread.
int flushed_denormals() {
  const volatile float smallest_normal = std::numeric_limits<float>::min();
  const volatile float denormal = std::numeric_limits<float>::denorm_min();
  // By its bits, since a comparison would itself take a denormal for zero.
  const auto zeros_in = [](float value) { return std::bit_cast<uint32_t>(value) == 0 ? 1 : 0; };
  return zeros_in(smallest_normal / 4) + zeros_in(denormal * 1e30F);
}

TEST_P(Teams, FlushesDenormalsOnEveryThreadAndRestoresTheCaller) {
  for (int job = 0; job < 2; ++job) {
    std::vector<int> flushed(size_);
    team_.run([&](int thread) { flushed[thread] = flushed_denormals(); });
    EXPECT_THAT(flushed, Each(2));
    EXPECT_EQ(flushed_denormals(), 0);
  }
}

}  // namespace
}  // namespace paceline
