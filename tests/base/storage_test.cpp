#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <new>
#include <thread>
#include <vector>

#include "base/buffer.h"
#include "base/files.h"
#include "support/input_error.h"
#include "support/scratch_folder.h"

namespace paceline {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Files : public ::testing::Test {
 protected:
  std::string refusal_of(const std::string& name) const {
    return testing::input_error_of([&] { const MappedFile file(folder_ / name); });
  }

  std::string content_of(const std::string& name) const {
    return std::string(MappedFile(folder_ / name).text());
  }

  std::vector<std::string> names() const {
    std::vector<std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator(folder_.path())) {
      found.push_back(entry.path().filename());
    }
    return found;
  }

  testing::ScratchFolder folder_;
};

TEST_F(Files, MapsEveryByte) {
  const MappedFile file(folder_.write("bytes", {"a\0\xFF", 3}));
  EXPECT_THAT(file.bytes(), ElementsAre('a', 0, 255));
  EXPECT_EQ(file.text(), std::string_view("a\0\xFF", 3));
}

TEST_F(Files, MapsAnEmptyFile) {
  EXPECT_TRUE(MappedFile(folder_.write("empty", "")).bytes().empty());
}

TEST_F(Files, NamesWhatCannotBeMappedAndWhy) {
  std::filesystem::create_directory(folder_ / "images");
  ASSERT_EQ(mkfifo((folder_ / "pipe").c_str(), 0600), 0);
  EXPECT_THAT(refusal_of("absent"), HasSubstr("absent: No such file"));
  EXPECT_THAT(refusal_of("images"), HasSubstr("images is a folder"));
  EXPECT_THAT(refusal_of("pipe"), HasSubstr("pipe is not a regular file"));
}

TEST_F(Files, ReplacesContentWithoutDisturbingAReader) {
  write_atomically(folder_ / "model", "the old content");
  const MappedFile reader(folder_ / "model");
  write_atomically(folder_ / "model", "new");
  EXPECT_EQ(content_of("model"), "new");
  EXPECT_EQ(reader.text(), "the old content");
  EXPECT_THAT(names(), ElementsAre("model"));
}

TEST_F(Files, ConcurrentWritersLeaveOneWholeContent) {
  const std::string first(100'000, 'a');
  const std::string second(50'000, 'b');
  std::thread other([&] { write_atomically(folder_ / "model", first); });
  write_atomically(folder_ / "model", second);
  other.join();
  EXPECT_TRUE(content_of("model") == first || content_of("model") == second);
  EXPECT_THAT(names(), ElementsAre("model"));
}

TEST_F(Files, AWriteThatCannotStartOrFinishLeavesNothing) {
  folder_.write("taken/file", "");
  EXPECT_THAT([&] { write_atomically(folder_ / "absent/model", "x"); },
              ThrowsMessage<RunError>(HasSubstr("absent/model: No such file")));
  EXPECT_THAT([&] { write_atomically(folder_ / "taken", "x"); },
              ThrowsMessage<RunError>(AllOf(HasSubstr("cannot write"), HasSubstr("taken"))));
  EXPECT_THAT(names(), ElementsAre("taken"));
}

/// While it lives, files cannot grow past `bytes`, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit lowered{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &lowered);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  sighandler_t handler_;
  rlimit before_{};
};

TEST_F(Files, AWriteThatFailsHalfwayKeepsTheOldContent) {
  folder_.write("model", "old");
  const auto write_too_much = [&] {
    const FileSizeLimit limit(100);
    write_atomically(folder_ / "model", std::string(200, 'x'));
  };
  EXPECT_THAT(write_too_much, ThrowsMessage<RunError>(HasSubstr("model: File too large")));
  EXPECT_EQ(content_of("model"), "old");
  EXPECT_THAT(names(), ElementsAre("model"));
}

TEST(Buffer, IsZeroedAlignedAndWritableToItsEnd) {
  // On both sides of a page, of the switch to huge pages, and of a huge page.
  for (const size_t size : {1, 1024, 1025, 131'071, 131'072, 524'289}) {
    const Buffer<float> buffer(size);
    ASSERT_EQ(buffer.span().size(), size);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.data()) % 64, 0);
    EXPECT_EQ(std::count(buffer.data(), buffer.data() + size, 0.0F), size);
    buffer[size - 1] = 3;
    EXPECT_EQ(buffer.span().back(), 3);
  }
}

TEST(Buffer, HasNoAddressWhenEmpty) {
  EXPECT_EQ(Buffer<float>().data(), nullptr);
  EXPECT_EQ(Buffer<float>(0).data(), nullptr);
}

TEST(Buffer, ValuesOutliveTheBufferTheyWereMovedFrom) {
  Buffer<int> kept(1);
  {
    Buffer<int> first(10);
    first[9] = 7;
    kept = std::move(first);
  }
  ASSERT_EQ(kept.size(), 10);
  EXPECT_EQ(kept[9], 7);
}

TEST(Buffer, ThrowsForASizeThatNoMachineHas) {
  EXPECT_THROW(Buffer<float>(size_t{1} << 58), std::bad_alloc);
  EXPECT_THROW(Buffer<float>((size_t{1} << 62) + 1), std::bad_alloc);  // Its bytes wrap around.
}

}  // namespace
}  // namespace paceline
