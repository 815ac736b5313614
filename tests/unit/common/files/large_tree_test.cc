#include <absl/strings/str_cat.h>
#include <google/protobuf/stubs/logging.h>

#include <random>

#include "common/base/digest.h"
#include "common/files/digest_cache.h"
#include "common/files/packed_digest.h"
#include "common/files/scan.h"
#include "common/files/tree.h"
#include "common/files/tree_patch.h"
#include "tests/support/testing.h"

namespace samerig::files {
namespace {

namespace fs = std::filesystem;

std::string RandomListing(std::mt19937& random) {
  v1::Tree tree;
  for (size_t i = 10; i < 30; ++i) {
    if (random() % 4 == 0) continue;
    v1::Tree::Entry& entry = *tree.add_entries();
    entry.set_path(absl::StrCat(i, std::string(i * 4, 'n')));
    entry.set_kind(v1::Tree::Entry::KIND_FILE);
    entry.set_digest(Digest(random() % 4 == 0 ? "new" : "old"));
  }
  return tree.SerializeAsString();
}

TEST(TreePatchTest, GivesTheListingAndNamesExactlyItsNewEntries) {
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    const std::string base = round == 0 ? "" : RandomListing(random);
    const std::string listing = round == 1 ? "" : RandomListing(random);
    ASSERT_OK_AND_ASSIGN(const TreeChange change,
                         CompareListings(base, listing, 1 << 20));
    EXPECT_EQ(ApplyPatch(base, change.patch).value_or("failed"), listing);
    ASSERT_OK_AND_ASSIGN(const v1::Tree tree, ParseTree(listing));
    v1::Tree added;
    for (const v1::Tree::Entry& entry : tree.entries()) {
      if (base.find(entry.SerializeAsString()) == std::string::npos)
        *added.add_entries() = entry;
    }
    EXPECT_EQ(change.added.SerializeAsString(), added.SerializeAsString());
  }
}

TEST(TreePatchTest, AnyPatchGivesAValidTreeOrAnError) {
  const google::protobuf::LogSilencer quiet;
  std::mt19937 random(2);
  const std::string base = RandomListing(random);
  int accepted = 0;
  for (int round = 0; round < 1000; ++round) {
    v1::TreePatch patch;
    v1::TreePatch::Edit& edit = *patch.add_edits();
    edit.set_keep(random() % (base.size() + 10));
    edit.set_skip(round % 50 == 0 ? ~uint64_t{0} : random() % 3);
    const size_t size = random() % 3;
    edit.set_add(std::string(size, "\n/.a\1"[random() % 5]));
    const absl::StatusOr<std::string> listing = ApplyPatch(base, patch);
    if (!listing.ok() || !VisitListing(*listing, [](const auto&) {}).ok())
      continue;
    ++accepted;
    EXPECT_OK(ParseTree(*listing));
  }
  EXPECT_GT(accepted, 100);
  EXPECT_LT(accepted, 900);
}

TEST(PackedDigestTest, KeepsEveryDigit) {
  for (const char* text : {"", "a", "b"})
    EXPECT_EQ(UnpackDigest(PackDigest(Digest(text))), Digest(text));
}

TEST(ListFilesTest, ManyFoldersComeInTheOrderOfTheirBytes) {
  const TempFolder folder;
  // On either side of the slash.
  for (const char* end : {"", " ", "-", ".d", "0", "\xff"}) {
    for (int i = 0; i < 12; ++i)
      folder.Write(absl::StrCat(i, end, "/in", end, "/file"), "");
  }
  std::set<std::string> expected;
  for (const Path& path : fs::recursive_directory_iterator(folder.path()))
    expected.insert(path.lexically_relative(folder.path()));
  ASSERT_OK_AND_ASSIGN(const LocalTree local, ScanFolder(folder.path()));
  std::vector<std::string> paths;
  for (const auto& entry : local.tree.entries()) paths.push_back(entry.path());
  EXPECT_THAT(paths, testing::ElementsAreArray(expected));
}

TEST(DigestCacheTest, GoesByTheChangeTimeAndOutlivesDamage) {
  const TempFolder folder;
  const Path cache_file = folder.path() / "cache";
  // Large enough to be remembered on an overlay too.
  const auto large = [](char letter) { return std::string(1 << 20, letter); };
  FileState state = {.inode = 1, .size = 1 << 20, .changed_ns = 1};
  const auto digest_after = [&](char written) {
    folder.Write("data", large(written));
    DigestCache cache(cache_file, folder.path());
    std::string digest = cache.DigestOf("data", state).value();
    cache.Save();
    return digest;
  };
  EXPECT_EQ(digest_after('a'), Digest(large('a')));
  if (!fs::exists(cache_file))
    GTEST_SKIP() << "nothing is remembered on a tmpfs";
  EXPECT_EQ(digest_after('b'), Digest(large('a')));
  ++state.changed_ns;
  EXPECT_EQ(digest_after('b'), Digest(large('b')));
  fs::resize_file(cache_file, fs::file_size(cache_file) - 1);
  EXPECT_EQ(digest_after('c'), Digest(large('c')));
  EXPECT_EQ(digest_after('d'), Digest(large('c')));
}

}  // namespace
}  // namespace samerig::files
