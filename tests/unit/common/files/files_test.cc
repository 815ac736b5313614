#include <sys/stat.h>

#include <random>

#include "common/base/digest.h"
#include "common/files/compression.h"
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
      {"entries {path: 'a' kind: KIND_LINK link_target: '/etc'}", "leads out"},
      {"entries {path: 'a' kind: KIND_LINK link_target: '..'}", "leads out"},
      {"entries {path: 'a' kind: KIND_LINK link_target: '.'} entries {path: "
       "'b' kind: KIND_LINK link_target: 'a/..'}",
       "leads out"},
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
  EXPECT_EQ(ScanFolder(folder.path() / "two")->digest, scanned.digest);
  folder.Write("two/bin/app", "CODE");
  EXPECT_NE(ScanFolder(folder.path() / "two")->digest, scanned.digest);
}

TEST(ScanTest, NamesALinkThatLeadsOut) {
  const TempFolder folder;
  folder.Write("build/app", "");
  fs::create_symlink("../secret", folder.path() / "build/out");
  EXPECT_THAT(ScanFolder(folder.path() / "build"),
              FailsWith("build/out is a link to"));
  EXPECT_THAT(ScanFolder(folder.path() / "absent"),
              FailsWith("no such folder"));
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
