#include "base/machine.h"

#include <gmock/gmock.h>
#include <sched.h>

#include <algorithm>
#include <thread>

#include "base/text.h"
#include "support/input_error.h"
#include "support/scratch_folder.h"

namespace paceline {
namespace {

using ::testing::HasSubstr;

/// A mock of /proc and /sys.
class Machine : public ::testing::Test {
 protected:
  void join(std::string_view memberships) const { root_.write("proc/self/cgroup", memberships); }
  void set(const std::string& file, const std::string& value) const {
    root_.write("sys/fs/cgroup/" + file, value + "\n");
  }
  int cores() const { return usable_cores(root_.path()); }
  double memory() const { return usable_memory(root_.path()); }

  testing::ScratchFolder root_;
  const int all_cores_ = cores();
  const double all_memory_ = memory();
};

TEST_F(Machine, CoresFollowTheAffinityMask) {
  cpu_set_t mask;
  ASSERT_EQ(sched_getaffinity(0, sizeof mask, &mask), 0);
  EXPECT_EQ(all_cores_, CPU_COUNT(&mask));
  // On a thread of its own, so that the other tests keep their mask.
  std::thread([&] {
    CPU_ZERO(&mask);
    CPU_SET(sched_getcpu(), &mask);
    ASSERT_EQ(sched_setaffinity(0, sizeof mask, &mask), 0);
    EXPECT_EQ(cores(), 1);
  }).join();
}

TEST_F(Machine, AVersion2QuotaIsRoundedDownButNotToZero) {
  join("0::/\n");
  const auto cores_with = [&](const std::string& quota) {
    set("cpu.max", quota);
    return cores();
  };
  EXPECT_EQ(cores_with("max 100000"), all_cores_);
  EXPECT_EQ(cores_with("150000 100000"), 1);
  EXPECT_EQ(cores_with("20000 100000"), 1);
  EXPECT_EQ(cores_with("100000 50000"), std::min(all_cores_, 2));
  EXPECT_EQ(cores_with("900000000 1000"), all_cores_);
}

TEST_F(Machine, AVersion1QuotaIsReadFromTheCpuControllerAlone) {
  join("5:cpuset:/other\n4:cpu,cpuacct:/job\n1:name=systemd:/other\n");
  set("cpu/other/cpu.cfs_quota_us", "100000");
  set("cpu/other/cpu.cfs_period_us", "100000");
  set("cpu/job/cpu.cfs_quota_us", "-1");
  set("cpu/job/cpu.cfs_period_us", "100000");
  EXPECT_EQ(cores(), all_cores_);
  set("cpu/job/cpu.cfs_quota_us", "150000");
  EXPECT_EQ(cores(), 1);
}

TEST_F(Machine, TheTightestOfAGroupAndItsAncestorsCounts) {
  join("0::/slurm/job:7/step\n");
  set("slurm/cpu.max", "100000 100000");
  set("slurm/job:7/step/cpu.max", "max 100000");
  set("slurm/memory.max", "3000000");
  set("slurm/job:7/memory.max", "2000000");
  set("slurm/job:7/step/memory.max", "max");
  set("slurm/sibling/memory.max", "1000000");
  EXPECT_EQ(cores(), 1);
  EXPECT_EQ(memory(), 2e6);
}

TEST_F(Machine, AVersion1ContainerSeesItsOwnGroupAsTheRoot) {
  join("9:memory:/docker/1f3a\n4:cpuacct,cpu:/docker/1f3a\n0::/docker/1f3a\n");
  set("cpu/cpu.cfs_quota_us", "50000");
  set("cpu/cpu.cfs_period_us", "50000");
  set("memory/memory.limit_in_bytes", "5000000");
  EXPECT_EQ(cores(), 1);
  EXPECT_EQ(memory(), 5e6);
}

TEST_F(Machine, UnlimitedAndUnreadableValuesLimitNothing) {
  join("9:memory:/\n0::/\n");
  set("memory/memory.limit_in_bytes", "9223372036854771712");
  set("memory.max", "");
  set("cpu.max", "100000");
  EXPECT_EQ(cores(), all_cores_);
  EXPECT_EQ(memory(), all_memory_);
}

TEST(RequireMemory, SaysWhatNeedsHowMuch) {
  EXPECT_NO_THROW(require_memory(1e6, "the model"));
  EXPECT_THAT(testing::input_error_of([] { require_memory(2.5e15, "the model"); }),
              HasSubstr("the model needs 2500.0 TB of memory, but only"));
}

TEST(FormatBytes, UsesDecimalUnits) {
  EXPECT_EQ(format_bytes(999), "999 bytes");
  EXPECT_EQ(format_bytes(1000), "1.0 kB");
  EXPECT_EQ(format_bytes(999'960), "1.0 MB");
  EXPECT_EQ(format_bytes(47'040'016), "47.0 MB");
  EXPECT_EQ(format_bytes(1.5e9), "1.5 GB");
}

}  // namespace
}  // namespace paceline
