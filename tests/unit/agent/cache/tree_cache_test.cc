#include "agent/cache/tree_cache.h"

#include <absl/strings/str_cat.h>

#include <thread>

#include "common/base/digest.h"
#include "tests/support/testing.h"

namespace samerig::cache {
namespace {

// Serves a tree of one file, `value`.
class OneFile : public Origin {
 public:
  explicit OneFile(std::string content) : content_(std::move(content)) {
    v1::Tree::Entry& entry = *tree_.add_entries();
    entry.set_path("value");
    entry.set_kind(v1::Tree::Entry::KIND_FILE);
    entry.set_digest(Digest(content_));
    entry.set_size(content_.size());
  }

  std::string digest() const { return Digest(tree_.SerializeAsString()); }

  absl::StatusOr<v1::Tree> Listing(const std::string&) override {
    return tree_;
  }

  absl::Status Blobs(const std::string&, std::span<const std::string> digests,
                     const Path& scratch, const Arrived& arrived) override {
    if (digests.empty()) return absl::OkStatus();
    RETURN_IF_ERROR(WriteFile(scratch, content_));
    return arrived(digests[0]);
  }

 private:
  const std::string content_;
  v1::Tree tree_;
};

TEST(TreeCacheTest, JobsAtOnceKeepTheirTreesInACacheWithNoRoom) {
  const TempFolder folder;
  ASSERT_OK_AND_ASSIGN(
      const auto cache,
      TreeCache::Open(folder.path() / "cache", 0, std::nullopt));
  std::vector<std::jthread> jobs(4);
  for (std::jthread& job : jobs) {
    job = std::jthread([&] {
      for (int i = 0; i < 30; ++i) {
        const std::string content = absl::StrCat("build ", i % 5);
        OneFile origin(content);
        ASSERT_OK_AND_ASSIGN(const TreeCache::Pin pin,
                             cache->Fetch(origin.digest(), origin, {}));
        cache->ShrinkUntil([] { return false; });
        EXPECT_EQ(ReadFile(*pin / "value").value_or(""), content);
        EXPECT_THAT(cache->Digests(), testing::Contains(origin.digest()));
      }
    });
  }
  jobs.clear();
  cache->ShrinkUntil([] { return false; });
  EXPECT_THAT(cache->Digests(), testing::IsEmpty());
}

}  // namespace
}  // namespace samerig::cache
