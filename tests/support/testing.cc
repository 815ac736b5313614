#include "tests/support/testing.h"

#include <google/protobuf/text_format.h>

#include <cstdlib>

#include "common/base/ids.h"

namespace samerig {

TempFolder::TempFolder()
    : path_(std::filesystem::temp_directory_path() /
            ("samerig-test-" + RandomHex(6))) {
  EXPECT_OK(MakeFolders(path_));
}

TempFolder::~TempFolder() { EXPECT_OK(RemoveAll(path_)); }

Path TempFolder::Write(const Path& name, absl::string_view bytes,
                       mode_t mode) const {
  Path file = path_ / name;
  EXPECT_OK(MakeFolders(file.parent_path()));
  EXPECT_OK(WriteFile(file, bytes, mode));
  return file;
}

void ParseTextProto(const std::string& text,
                    google::protobuf::Message& message) {
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message))
      << text;
}

Path Recording(const Path& name) {
  const char* folder = std::getenv("SAMERIG_RECORDINGS");
  return Path(folder != nullptr ? folder : "../shared") / name;
}

}  // namespace samerig
