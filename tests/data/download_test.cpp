#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <future>
#include <optional>
#include <set>

#include "archives.h"
#include "base/checksum.h"
#include "base/files.h"
#include "data/named/catalogue.h"
#include "data/named/transfer.h"
#include "data/open.h"
#include "mock_server.h"
#include "support/idx_files.h"
#include "support/input_error.h"

namespace paceline::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

std::string content_of(const fs::path& path) {
  return std::string(MappedFile(path).text());
}

std::set<std::string> names_in(const fs::path& folder) {
  std::set<std::string> names;
  for (const fs::path& path : fs::directory_iterator(folder)) names.insert(path.filename());
  return names;
}

/// Confines lookups to a scratch folder. Every address in these tests is a MockServer's.
class Download : public ::testing::Test {
 protected:
  Download() {
    set_variable("XDG_CACHE_HOME", folder_ / "cache");
    set_variable("PACELINE_DATA", folder_ / "data");
    set_variable("PACELINE_MIRROR", "");
  }
  ~Download() override {
    for (const auto& [name, value] : saved_) {
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
    }
  }

  void set_variable(const std::string& name, const std::string& value) {
    const char* old = std::getenv(name.c_str());
    saved_.try_emplace(name, old != nullptr ? std::optional<std::string>(old) : std::nullopt);
    setenv(name.c_str(), value.c_str(), 1);
  }

  NamedSet toy_set(std::vector<std::string> mirrors) const {
    return {"toy", std::move(mirrors), {{"a.gz", md5_of(packed_), 1000}}};
  }
  fs::path find(const NamedSet& set) const { return locate(set, folder_ / "packages"); }

  ScratchFolder folder_;
  fs::path cache_ = folder_ / "cache/paceline/toy";
  std::string packed_ = gzip("the content");

 private:
  std::map<std::string, std::optional<std::string>> saved_;
};

TEST(Checksum, MatchesRfc1321) {
  EXPECT_EQ(md5_of("abc"), "900150983cd24fb0d6963f7d28e17f72");
}

TEST_F(Download, PassesOverEachKindOfBadMirror) {
  const std::string good = http_reply(200, packed_);
  const MockServer server{{"/denied/a.gz", http_reply(403, "")},
                          {"/page/a.gz", http_reply(200, "<html>")},
                          {"/half/a.gz", good.substr(0, good.size() - 10)},
                          {"/huge/a.gz", http_reply(200, std::string(1001, 'x'))},
                          {"/moved/a.gz", http_reply(302, "", "Location: /good/a.gz\r\n")},
                          {"/good/a.gz", good}};
  NamedSet set = toy_set({});
  for (const char* path : {"/denied", "/page/", "/half", "/huge"}) {
    set.mirrors.push_back(server.url() + path);
  }
  EXPECT_THAT([&] { find(set); },
              ThrowsMessage<RunError>(
                  AllOf(HasSubstr("403"), HasSubstr("MD5"), HasSubstr("/half/a.gz: "),
                        HasSubstr("more than the 1000 bytes"), HasSubstr("PACELINE_DATA=DIR"))));
  EXPECT_THAT(names_in(cache_), ElementsAre(".lock"));

  set.mirrors.push_back(server.url() + "/moved");
  EXPECT_EQ(find(set), cache_);
  EXPECT_THAT(names_in(cache_), ElementsAre(".lock", "a"));
  EXPECT_EQ(content_of(cache_ / "a"), "the content");
}

TEST_F(Download, GivesUpOnAStalledServer) {
  const MockServer server{{"/a", ""}};
  EXPECT_THAT([&] { http_get(server.url() + "/a", 100, 1); },
              ThrowsMessage<RunError>(HasSubstr("too slow")));
}

TEST_F(Download, KeepsFinishedFilesAndAsksOnlyForTheRest) {
  const MockServer first{{"/a.gz", http_reply(200, packed_)}};
  const MockServer second{{"/b", http_reply(200, "plain")}};
  NamedSet set = toy_set({first.url()});
  set.files.push_back({"b", md5_of("plain"), 5});
  EXPECT_THROW(find(set), RunError);
  set.mirrors = {second.url()};
  find(set);
  find(set);
  EXPECT_THAT(second.requests(), ElementsAre("/b"));
  EXPECT_EQ(content_of(cache_ / "b"), "plain");
}

// Each call opens the lock file anew, so threads exclude each other just as processes do.
TEST_F(Download, HappensOnceForCallersThatStartTogether) {
  const MockServer server{{"/a.gz", http_reply(200, packed_)}};
  std::vector<std::future<std::string>> callers(8);
  for (std::future<std::string>& caller : callers) {
    caller = std::async(std::launch::async,
                        [&] { return content_of(find(toy_set({server.url()})) / "a"); });
  }
  for (std::future<std::string>& caller : callers) EXPECT_EQ(caller.get(), "the content");
  EXPECT_THAT(server.requests(), ElementsAre("/a.gz"));
}

TEST_F(Download, TakesOnlyTheExpectedMembersOfAnArchive) {
  const std::string archive =
      tar_gz({{"../stray", "x"}, {"top/a", "first"}, {"top/b", "second"}, {"top/readme", "x"}});
  const MockServer server{{"/t.tar.gz", http_reply(200, archive)}};
  NamedSet set{"toy", {server.url()}, {{"t.tar.gz", md5_of(archive), 10000, {"top/a", "top/b"}}}};
  EXPECT_THAT(names_in(find(set)), ElementsAre(".lock", "a", "b"));
  EXPECT_THAT(names_in(cache_.parent_path()), ElementsAre("toy"));
  EXPECT_EQ(content_of(cache_ / "b"), "second");
  set.files[0].members.emplace_back("top/c");
  EXPECT_THAT([&] { find(set); }, ThrowsMessage<RunError>(HasSubstr("lacks top/c")));
}

TEST_F(Download, UsesOnlyTheChosenMirrorAndNoProxyForLoopback) {
  const MockServer unused{};
  const MockServer chosen{{"/a.gz", http_reply(200, packed_)}};
  set_variable("PACELINE_MIRROR", chosen.url());
  set_variable("http_proxy", unused.url());
  set_variable("no_proxy", "");
  set_variable("NO_PROXY", "");
  find(toy_set({unused.url()}));
  EXPECT_THAT(chosen.requests(), ElementsAre("/toy/a.gz", "/a.gz"));
  EXPECT_THAT(unused.requests(), IsEmpty());
}

TEST_F(Download, ComesAfterTheUsersFolderThePackagesAndTheCache) {
  const NamedSet set = toy_set({});
  set_variable("XDG_CACHE_HOME", "");
  set_variable("HOME", folder_.path());
  folder_.write(".cache/paceline/toy/a.gz", packed_);
  folder_.write("data/toy/unrelated", "");
  EXPECT_EQ(find(set), folder_ / ".cache/paceline/toy");
  write_idx_split(folder_, "packages/toy/train", {1, 1}, {0}, {0});
  EXPECT_EQ(find(set), folder_ / "packages/toy");
  write_idx_split(folder_, "data/toy/MNIST/raw/train", {1, 1}, {0}, {0});
  EXPECT_EQ(find(set), folder_ / "data/toy");
}

TEST_F(Download, NamesAnUnwritableCache) {
  folder_.write("cache", "a file in the way");
  EXPECT_THAT(input_error_of([&] { find(toy_set({})); }),
              HasSubstr("cannot download into " + cache_.string()));
}

TEST_F(Download, KnowsItsSetsByName) {
  const MockServer mirror{};
  set_variable("PACELINE_MIRROR", mirror.url());
  write_idx_split(folder_, "data/mnist/train", {1, 1}, {0, 0, 0}, {0, 1, 1});
  EXPECT_EQ(open_splits({.source = "mnist"}).train.size, 3);
  EXPECT_EQ(fetch_named_set("mnist"), folder_ / "data/mnist");
  EXPECT_THAT(input_error_of([] { fetch_named_set("cifar-10"); }),
              HasSubstr("did you mean cifar10?"));
  EXPECT_THAT(mirror.requests(), IsEmpty());
}

}  // namespace
}  // namespace paceline::testing
