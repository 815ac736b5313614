#include <absl/time/clock.h>
#include <sys/stat.h>

#include "common/base/digest.h"
#include "common/base/ids.h"
#include "common/files/tree_patch.h"
#include "coordinator/service/store/redacted_tree.h"
#include "tests/unit/coordinator/service/store/fixture.h"

namespace samerig::store {
namespace {

class BlobStoreTest : public testing::Test {
 protected:
  size_t FileCount() const {
    size_t count = 0;
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(folder_.path())) {
      count += entry.is_regular_file() ? 1 : 0;
    }
    return count;
  }

  absl::Status Upload(const std::vector<v1::Chunk>& chunks) {
    const auto writer = blobs_->NewWriter();
    for (const v1::Chunk& chunk : chunks) {
      RETURN_IF_ERROR(writer->AddAndWait(chunk));
    }
    return writer->Finish();
  }

  absl::StatusOr<std::string> Download(const std::string& digest) {
    ASSIGN_OR_RETURN(const auto reader, blobs_->NewReader(digest));
    std::string frame;
    while (true) {
      ASSIGN_OR_RETURN(const v1::Chunk chunk, reader->Next());
      frame += chunk.data();
      if (chunk.last()) return frame;
    }
  }

  TempFolder folder_;
  std::unique_ptr<BlobStore> blobs_ = *BlobStore::Open(
      folder_.path(), {.max_blob_bytes = 8 << 20, .min_free_bytes = 0});
};

v1::Chunk Part(v1::Chunk chunk, size_t start, size_t size, bool last) {
  chunk.set_data(chunk.data().substr(start, size));
  chunk.set_last(last);
  return chunk;
}

TEST_F(BlobStoreTest, GivesBackWhatItWasSent) {
  const v1::Chunk large = ChunkOf(RandomHex(3 << 20));
  std::vector<v1::Chunk> chunks = {Part(large, 0, 1000, false),
                                   Part(large, 1000, std::string::npos, true)};
  for (int i = 0; i < 40; ++i) chunks.push_back(ChunkOf(std::string(i, 'x')));
  ASSERT_OK(Upload(chunks));
  EXPECT_EQ(FileCount(), 41);
  EXPECT_TRUE(Download(large.digest()).value_or("") == large.data());
  EXPECT_EQ(Download(Digest("")).value_or("?"), ChunkOf("").data());
  const std::string asked[] = {Digest("xx"), Digest("other")};
  EXPECT_EQ(*blobs_->FindMissing(asked), std::vector{Digest("other")});
}

TEST_F(BlobStoreTest, RedactsATreeWhoseListingIsLarge) {
  const std::string secret = "hf_Zq81LmXw40TbRk7c";
  v1::Tree tree = *blobs_->ReadTree(PutTree(*blobs_, secret));
  for (int i = 1000; i < 3000; ++i) {
    v1::Tree::Entry& link = *tree.add_entries();
    link.set_path(absl::StrCat("z", i));
    link.set_kind(v1::Tree::Entry::KIND_LINK);
    link.set_link_target(std::string(3000, 'x'));
  }
  const v1::Chunk listing = ChunkOf(tree.SerializeAsString());
  ASSERT_OK(Upload({listing}));
  const absl::StatusOr<std::string> redacted = RedactTree(
      *blobs_, secrets::Redactor(std::vector{secret}), listing.digest());
  ASSERT_OK(redacted.status());
  EXPECT_NE(*redacted, listing.digest());
  EXPECT_EQ(blobs_->ReadTree(*redacted)->entries_size(), tree.entries_size());
}

TEST_F(BlobStoreTest, ABadUploadLeavesNothing) {
  const v1::Chunk good = ChunkOf("some content");
  v1::Chunk misnamed = good;
  misnamed.set_digest(Digest("other"));
  v1::Chunk plain = good;
  plain.set_data("some content");
  v1::Chunk path = good;
  path.set_digest("../lab.db");
  const std::pair<std::vector<v1::Chunk>, const char*> cases[] = {
      {{misnamed}, "its content has the digest"},
      {{plain}, "is wrong"},
      {{path}, "is not a digest"},
      {{Part(good, 0, 9, true)}, "cut short"},
      {{Part(good, 0, 9, false)}, "ended before its last chunk"},
      {{Part(good, 0, 9, false), ChunkOf("next")}, "before its last chunk"},
      {{ChunkOf(std::string(9 << 20, 'x'))}, "larger than the limit of 8 MiB"}};
  for (const auto& [chunks, message] : cases) {
    EXPECT_THAT(Upload(chunks), FailsWith(message));
    EXPECT_EQ(FileCount(), 0) << message;
  }
}

TEST_F(BlobStoreTest, AFullDiskRefusesUploads) {
  blobs_ = *BlobStore::Open(folder_.path(), {.min_free_bytes = 1ULL << 60});
  EXPECT_THAT(Upload({ChunkOf("a")}), FailsWith("disk is full"));
  EXPECT_EQ(FileCount(), 0);
}

TEST_F(BlobStoreTest, ADamagedBlobIsDroppedAndCanBeSentAgain) {
  const std::string digest = Digest("program");
  const std::string frame = ChunkOf("program").data();
  for (const std::string& damage : {std::string(), frame.substr(0, 10),
                                    ChunkOf("pogrom").data(), frame + "?"}) {
    const std::string tree = PutTree(*blobs_, "program");
    ASSERT_OK(blobs_->CheckTree(tree));
    ASSERT_OK(WriteFile(blobs_->PathOf(digest), damage));
    EXPECT_TRUE(absl::IsDataLoss(Download(digest).status()));
    EXPECT_EQ(blobs_->FindMissing({&digest, 1})->size(), 1);
    EXPECT_THAT(blobs_->CheckTree(tree), FailsWith("lacks the file \"app\""));
  }
}

TEST_F(BlobStoreTest, ATreeMustBeStoredAndStayInItsFolder) {
  EXPECT_TRUE(absl::IsFailedPrecondition(blobs_->CheckTree(Digest("absent"))));
  const v1::Chunk tree =
      ChunkOf(Proto<v1::Tree>("entries { path: '../up' kind: KIND_FOLDER }")
                  .SerializeAsString());
  ASSERT_OK(Upload({tree}));
  EXPECT_TRUE(absl::IsInvalidArgument(blobs_->CheckTree(tree.digest())));
}

class LargeTreeTest : public BlobStoreTest {
 protected:
  // Every file holds "common" but the last.
  static std::string Listing(const std::string& last) {
    v1::Tree tree;
    for (int i = 0; i <= files::kLargeTreeEntries; ++i) {
      v1::Tree::Entry& entry = *tree.add_entries();
      entry.set_path(absl::StrCat(10'000 + i));
      entry.set_kind(v1::Tree::Entry::KIND_FILE);
      entry.set_digest(Digest(i < files::kLargeTreeEntries ? "common" : last));
    }
    return tree.SerializeAsString();
  }

  void SetUp() override {
    BlobStoreTest::SetUp();
    ASSERT_OK(Upload({ChunkOf("common"), ChunkOf("old"), ChunkOf(base_)}));
    ASSERT_OK(blobs_->CheckTree(Digest(base_)));
  }

  const std::string base_ = Listing("old");
};

TEST_F(LargeTreeTest, APatchNeedsItsNewFilesAndMustGiveItsDigest) {
  const std::string listing = Listing("new");
  v1::TreePatch patch = files::CompareListings(base_, listing, 1000)->patch;
  patch.set_base(Digest(base_));
  EXPECT_THAT(blobs_->PatchTree(Digest(listing), patch),
              FailsWith("lacks the file \"12000\""));
  ASSERT_OK(Upload({ChunkOf("new")}));
  EXPECT_THAT(blobs_->PatchTree(Digest("other"), patch), FailsWith("is wrong"));
  EXPECT_FALSE(blobs_->CheckTree(Digest("other")).ok());
  ASSERT_OK(blobs_->PatchTree(Digest(listing), patch));
  EXPECT_EQ(blobs_->ReadTree(Digest(listing))->SerializeAsString(), listing);
}

TEST_F(LargeTreeTest, ItsFilesAreKeptForAnHourFromWhenItWasWanted) {
  const std::array<timespec, 2> long_ago = {};
  utimensat(AT_FDCWD, blobs_->PathOf(Digest("old")).c_str(), long_ago.data(),
            0);
  ASSERT_OK(blobs_->CheckTree(Digest(base_)));
  const int64_t now_ms = absl::ToUnixMillis(absl::Now());
  EXPECT_EQ(blobs_->Sweep({}, now_ms, false)->blobs, 0);
  EXPECT_EQ(blobs_->Sweep({}, now_ms + 3'700'000, false)->blobs, 3);
  ASSERT_OK(Upload({ChunkOf(base_)}));
  EXPECT_THAT(blobs_->CheckTree(Digest(base_)), FailsWith("lacks the file"));
}

TEST_F(LargeTreeTest, ItIsNoLongerWholeOnceADownloadMissesAFile) {
  const Path file = blobs_->PathOf(Digest("old"));
  for (const bool removed : {false, true}) {
    ASSERT_OK(removed ? RemoveAll(file) : WriteFile(file, "damage"));
    EXPECT_FALSE(Download(Digest("old")).ok());
    EXPECT_THAT(blobs_->CheckTree(Digest(base_)), FailsWith("lacks the file"));
    ASSERT_OK(Upload({ChunkOf("old")}));
    ASSERT_OK(blobs_->CheckTree(Digest(base_)));
  }
}

}  // namespace
}  // namespace samerig::store
