#include <absl/strings/str_cat.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <random>

#include "common/base/digest.h"
#include "common/files/compression.h"
#include "common/files/digest_cache.h"
#include "common/files/ignore.h"
#include "common/files/scan.h"
#include "common/files/tree.h"
#include "tests/support/testing.h"

namespace samerig::files {
namespace {

namespace fs = std::filesystem;

std::string Listing(const v1::Tree& tree) {
  std::string text;
  for (const auto& entry : tree.entries()) {
    text += entry.path() + (entry.executable() ? "*" : "") +
            (entry.link_target().empty() ? "" : ">" + entry.link_target()) +
            " ";
  }
  return text;
}

TEST(CompressionTest, RoundTripsHoweverTheBytesAreCut) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  Compressor compressor;
  Decompressor decompressor;
  for (const size_t size : {0, 1, 131072, 700000}) {
    std::string original(size, 'x');
    for (size_t i = 0; i < size / 2; ++i)
      original[i] = static_cast<char>(random());
    std::string frame = compressor.Add(original.substr(0, size / 3), false);
    frame += compressor.Add(original.substr(size / 3), true);
    std::string copy;
    for (size_t at = 0; at < frame.size(); at += 999) {
      ASSERT_OK(
          decompressor.Add(frame.substr(at, 999), [&](absl::string_view piece) {
            copy.append(piece.data(), piece.size());
            return absl::OkStatus();
          }));
      EXPECT_EQ(decompressor.complete(), at + 999 >= frame.size());
    }
    EXPECT_TRUE(copy == original) << size;
  }
  EXPECT_THAT(Decompressor().Add("not a frame", nullptr),
              FailsWith("cannot decompress"));
}

TEST(ValidateTreeTest, RefusesEveryWayOut) {
  const std::pair<const char*, const char*> cases[] = {
      {"entries {path: '../a' kind: KIND_FOLDER}", "plain relative path"},
      {"entries {path: '/a' kind: KIND_FOLDER}", "plain relative path"},
      {"entries {path: 'a' kind: KIND_FILE digest: '../x'}", "no valid digest"},
      {"entries {path: 'a' kind: KIND_LINK}", "target is empty"},
      {"entries {path: 'a' kind: KIND_FOLDER mode: 04755}", "mode past 0777"},
      {"entries {path: 'a' kind: KIND_LINK link_target: '.'} entries {path: "
       "'a/b' kind: KIND_FOLDER}",
       "not in a folder"},
      {"entries {path: 'a' kind: KIND_LINK link_target: '.'} entries {path: "
       "'a' kind: KIND_FOLDER}",
       "repeated"},
  };
  for (const auto& [tree, want] : cases) {
    EXPECT_THAT(ValidateTree(Proto<v1::Tree>(tree)), FailsWith(want)) << tree;
  }
}

TEST(ScanTest, KeepsRunBitsAndLinksAndNamesATreeByItsContent) {
  const TempFolder folder;
  folder.Write("one/bin/app", "code", 0755);
  folder.Write("one/lib/x.so.1", "library");
  const Path one = folder.path() / "one";
  fs::create_symlink("x.so.1", one / "lib/x.so");
  fs::create_symlink(one / "lib/x.so.1", one / "bin/absolute");
  ASSERT_EQ(mkfifo((one / "pipe").c_str(), 0600), 0);
  ASSERT_OK_AND_ASSIGN(const LocalTree scanned, ScanFolder(one));
  EXPECT_EQ(Listing(scanned.tree),
            "bin bin/absolute>../lib/x.so.1 bin/app* lib lib/x.so>x.so.1 "
            "lib/x.so.1 ");
  EXPECT_EQ(scanned.bytes, 11U);

  ASSERT_OK(LayOutTree(scanned.tree, folder.path() / "two",
                       [&](const auto& entry, const Path& to) {
                         fs::copy_file(one / entry.path(), to);
                         return absl::OkStatus();
                       }));
  const auto content = [&] {
    return ContentDigest(ScanFolder(folder.path() / "two")->tree);
  };
  fs::last_write_time(folder.path() / "two/bin/app", fs::file_time_type());
  EXPECT_NE(ScanFolder(folder.path() / "two")->digest, scanned.digest);
  EXPECT_EQ(content(), ContentDigest(scanned.tree));
  folder.Write("two/bin/app", "CODE");
  EXPECT_NE(content(), ContentDigest(scanned.tree));
}

TEST(ScanTest, KeepsALinkThatLeadsOutAndDoesNotFollowIt) {
  const TempFolder folder;
  folder.Write("build/app", "");
  folder.Write("secret/key", "");
  fs::create_symlink("../secret", folder.path() / "build/out");
  fs::create_symlink("/no/python3", folder.path() / "build/python");
  ASSERT_OK_AND_ASSIGN(const LocalTree scanned,
                       ScanBuild(folder.path() / "build"));
  EXPECT_EQ(Listing(scanned.tree), "app out>../secret python>/no/python3 ");
  EXPECT_THAT(ScanFolder(folder.path() / "absent"),
              FailsWith("no such folder"));
}

TEST(ScanTest, ASuitesWholeFolderIsSentWithoutWhatABuildLeavesOut) {
  const TempFolder folder;
  for (const char* name : {".git/config", ".env", "data"})
    folder.Write(name, "");
  folder.Write(".samerigignore", ".env\n");
  for (const std::string name : {".", "./"}) {
    EXPECT_EQ(Listing(ScanFiles(folder.path(), std::vector{name})->tree),
              ".samerigignore data ");
  }
}

TEST(LinksStayInsideTest, KnowsEveryWayOut) {
  for (const auto& [target, inside] : {std::pair{"a", true},
                                       {"/etc", false},
                                       {"..", false},
                                       {"a/..", false}}) {
    const auto tree = Proto<v1::Tree>(absl::StrCat(
        "entries {path: 'a' kind: KIND_LINK link_target: '.'}",
        "entries {path: 'b' kind: KIND_LINK link_target: '", target, "'}"));
    EXPECT_OK(ValidateTree(tree));
    EXPECT_EQ(LinksStayInside(tree), inside) << target;
  }
}

TEST(IgnoreRulesTest, ReadsWhatGitDoes) {
  const struct {
    const char* rules;
    const char* path;
    bool ignored;
    bool is_folder = false;
  } cases[] = {
      {"*.o", "a/b/c.o", true},
      {"*.o", ".o", true},
      {"/*.o", "a/c.o", false},
      {"a/*.o", "a/c.o", true},
      {"a/*.o", "x/a/c.o", false},
      {"a/*.o", "a/b/c.o", false},
      {"out/", "x/out", true, true},
      {"out/", "x/out", false},
      {"**/a/b", "a/b", true},
      {"a/**/b", "a/b", true},
      {"a/**/b", "a/x/y/b", true},
      {"a/**", "a", false, true},
      {"a/**", "a/x/y", true},
      {"*.o\n!keep.o", "keep.o", false},
      {"!keep.o\n*.o", "keep.o", true},
      {"# a\n\n", "# a", false},
      {"\\#a\n\\!b", "#a", true},
      {"\\#a\n\\!b", "!b", true},
      {"a  ", "a", true},
      {"a\\ ", "a ", true},
      {"[!a-c]?", "dx", true},
      {"\xEF\xBB\xBFout\r\nb\r\n", "out", true},
      {"out", "Out", false},
  };
  for (const auto& [rules, path, ignored, is_folder] : cases) {
    IgnoreRules parsed;
    parsed.Add(rules);
    EXPECT_EQ(parsed.Ignores(path, is_folder), ignored) << rules << " " << path;
  }
}

TEST(ScanTest, ABuildLacksGitAndWhatItsIgnoreFileLists) {
  const TempFolder folder;
  for (const char* name : {".git/HEAD", "sub/.git", "out/keep", "a.o", "app"})
    folder.Write(name, "");
  EXPECT_EQ(Listing(ScanBuild(folder.path())->tree),
            "a.o app out out/keep sub ");
  folder.Write(".samerigignore", "!/.git\n*.o\nout/\n!out/keep\n");
  EXPECT_EQ(Listing(ScanBuild(folder.path())->tree),
            ".git .git/HEAD .samerigignore app sub ");
}

TEST(DigestCacheTest, NoticesAWriteThroughAMemoryMap) {
  const TempFolder folder;
  const Path path = folder.Write("data", "a");
  // As if its last change were long ago, and no write changed its times.
  struct stat info = {};
  ASSERT_EQ(stat(path.c_str(), &info), 0);
  info.st_ctim.tv_sec -= 100;
  const auto digest = [&] {
    DigestCache cache(folder.path() / "cache", folder.path());
    const std::string found = cache.DigestOf("data", StateOf(info)).value();
    cache.Save();
    return found;
  };
  void* const map = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED,
                         OpenFile(path, O_RDWR)->get(), 0);
  ASSERT_NE(map, MAP_FAILED);
  for (const char letter : {'b', 'c'}) {
    *static_cast<char*>(map) = letter;
    EXPECT_EQ(digest(), Digest(std::string(1, letter)));
  }
  munmap(map, 1);
}

TEST(ScanTest, TakesOnlyTheNamedFiles) {
  const TempFolder folder;
  for (const char* name : {"s/data/a", "s/in/b.txt", "s/in/c.bin", "far/d"})
    folder.Write(name, name);
  const Path suite = folder.path() / "s";
  fs::create_symlink("../far", suite / "linked");
  using Names = std::vector<std::string>;
  ASSERT_OK_AND_ASSIGN(
      const LocalTree scanned,
      ScanFiles(suite, Names{"./data/", "in/*.txt", "linked"}));
  EXPECT_EQ(Listing(scanned.tree), "data data/a in in/b.txt linked linked/d ");
  EXPECT_THAT(ScanFiles(suite, Names{"../far"}), FailsWith("is not inside"));
  EXPECT_THAT(ScanFiles(suite, Names{"typo"}),
              FailsWith("there is no \"typo\""));
}

}  // namespace
}  // namespace samerig::files
