#include <vector>

#include "common/base/digest.h"
#include "common/base/file.h"
#include "common/base/ids.h"
#include "common/base/quantity.h"
#include "common/base/text.h"
#include "tests/support/testing.h"

namespace samerig {
namespace {

TEST(QuantityTest, NeverReadsPartOfANumber) {
  EXPECT_EQ(*ParseNumber(" -1.5e3\r"), -1500);
  for (const char* text :
       {"", "1,234", "1.2.3", "12ms", "nan", "inf", "0x10", "1e999"}) {
    EXPECT_THAT(ParseNumber(text), FailsWith("not a finite number")) << text;
  }
}

TEST(QuantityTest, ReadsDurationsAndSizesAsPeopleTypeThem) {
  EXPECT_EQ(*ParseDuration("1h30m"), absl::Minutes(90));
  EXPECT_EQ(*ParseDuration("1.5 Min"), absl::Seconds(90));
  for (const char* text : {"", "10", "-1s", "5 parsecs", "1s x"}) {
    EXPECT_THAT(ParseDuration(text), FailsWith("not a duration")) << text;
  }
  EXPECT_EQ(*ParseBytes("16GiB"), 16ULL << 30);
  EXPECT_EQ(*ParseBytes("1.5 gb"), 1'500'000'000U);
  EXPECT_THAT(ParseBytes("1,5GB"), FailsWith("not a size"));
  EXPECT_EQ(HumanDuration(absl::Seconds(200)), "3m 20s");
  EXPECT_EQ(FormatBytes(3 << 19), "1.5 MiB");
}

TEST(TextTest, BytesBecomeTextThatATerminalOnlyShows) {
  EXPECT_EQ(ValidUtf8("a\xffμ"), "a\uFFFDμ");
  EXPECT_EQ(Printable("\x1b[31m\n"), "\\x1b[31m\\x0a");
  EXPECT_EQ(Printable("a\n\r", true), "a\n\\x0d");
  EXPECT_EQ(ShellQuote("it's $HOME"), R"('it'\''s $HOME')");
}

TEST(TextTest, SuggestsOnlyANearWord) {
  const std::vector<std::string> known = {"timeout", "margin"};
  EXPECT_EQ(Nearest("Timout", known), "timeout");
  EXPECT_EQ(Nearest("xyz", known), std::nullopt);
}

TEST(IdsTest, BatchNamesRoundTrip) {
  EXPECT_EQ(*ParseBatchName(BatchName(17)), 17U);
  EXPECT_THAT(ParseBatchName("b17x"), FailsWith("not a batch id"));
}

TEST(DigestTest, IsSha256) {
  EXPECT_EQ(Digest("abc"),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_FALSE(IsDigest("../" + Digest("").substr(3)));
}

TEST(FileTest, ReplacesReadsAndLocks) {
  const TempFolder folder;
  const Path file = folder.Write("a", "old");
  ASSERT_OK(ReplaceFile(file, "newer"));
  EXPECT_EQ(*ReadFile(file), "newer");
  EXPECT_THAT(ReadFile(file, 4), FailsWith("larger than the limit"));
  const auto lock = LockFile(file);
  ASSERT_OK(lock);
  EXPECT_TRUE(absl::IsAlreadyExists(LockFile(file).status()));
}

}  // namespace
}  // namespace samerig
