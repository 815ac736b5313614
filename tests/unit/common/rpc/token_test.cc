#include "common/rpc/token.h"

#include "common/rpc/address.h"
#include "tests/support/testing.h"

namespace samerig::rpc {
namespace {

Token Example() {
  return {.addresses = {"lab:7400", "[::1]:7400", "unix:/run/a b,c/lab"},
          .authority = std::string("\x30\x82\0\xff", 4),
          .secret = "0123456789abcdef"};
}

TEST(TokenTest, SurvivesTheWaysThatPeopleSaveIt) {
  const std::string line = FormatToken(Example());
  std::string utf16 = "\xFF\xFE";
  for (const char c : line + "\r\n") utf16 += {c, '\0'};
  for (const std::string& saved :
       {line, line + "\r\n", "\xEF\xBB\xBF" + line, "\n  " + line + " \n\n",
        '"' + line + '"', line.substr(0, 30) + "\n" + line.substr(30), utf16}) {
    ASSERT_OK_AND_ASSIGN(const Token token, ParseToken(saved));
    EXPECT_EQ(token, Example());
  }
}

TEST(TokenTest, EveryCutAndEveryChangedLetterIsRefused) {
  const std::string line = FormatToken(Example());
  for (size_t i = std::string("samerig1.").size(); i < line.size(); ++i) {
    EXPECT_THAT(ParseToken(line.substr(0, i)), FailsWith("cut short"));
    std::string changed = line;
    changed[i] = changed[i] == 'a' ? 'b' : 'a';
    EXPECT_THAT(ParseToken(changed), FailsWith("damaged"));
  }
}

TEST(TokenTest, SaysWhatElseItWasGiven) {
  EXPECT_THAT(ParseToken(" \r\n"), FailsWith("empty"));
  EXPECT_THAT(ParseToken("hunter2"), FailsWith("not a token"));
  const TempFolder folder;
  EXPECT_THAT(ReadTokenFile(folder.Write("ci.token", "")),
              FailsWith("ci.token: the token is empty"));
}

TEST(AddressTest, ReadsWhatItWrites) {
  const struct {
    std::string text;
    bool local, wildcard;
  } cases[] = {{"lab.example.com:7400", false, false},
               {"127.example.com:1", false, false},
               {"127.0.0.1:0", true, false},
               {"[::1]:80", true, false},
               {"[::]:80", false, true},
               {":80", false, true},
               {"unix:/run/lab", true, false}};
  for (const auto& [text, local, wildcard] : cases) {
    ASSERT_OK_AND_ASSIGN(const Address address, ParseListenAddress(text));
    EXPECT_EQ(address.ToString(), text);
    EXPECT_EQ(address.IsLocal(), local) << text;
    EXPECT_EQ(address.IsWildcard(), wildcard) << text;
  }
}

TEST(AddressTest, NamesWhatIsWrong) {
  const std::pair<std::string, std::string> cases[] = {
      {"lab", "has no port"},
      {"lab:70000", "0 to 65535"},
      {"lab:0", "port 0"},
      {":80", "no host"},
      {"::1:80", "no valid host"},
      {"https://lab:80", "is a URL"},
      {"unix:" + std::string(200, 'x'), "200 bytes"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(ParseAddress(text), FailsWith(cause));
  }
}

}  // namespace
}  // namespace samerig::rpc
