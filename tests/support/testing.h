// What every unit test shares. Tests run in the root of the repository.
#pragma once

#include <absl/status/statusor.h>
#include <gmock/gmock.h>
#include <google/protobuf/message.h>
#include <gtest/gtest.h>

#include <string>

#include "common/base/file.h"
#include "common/base/status.h"

namespace samerig {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& value) {
  return value.status();
}

// Matches a Status or StatusOr that failed with `text` in its message.
MATCHER_P(FailsWith, text, "") {
  const absl::Status status = StatusOf(arg);
  *result_listener << "the status is " << status;
  return !status.ok() &&
         std::string(status.message()).find(text) != std::string::npos;
}

// A folder that is removed with the object.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const Path& path() const { return path_; }
  // Writes a file, and the folders above it.
  Path Write(const Path& name, absl::string_view bytes,
             mode_t mode = 0644) const;

 private:
  Path path_;
};

void ParseTextProto(const std::string& text,
                    google::protobuf::Message& message);

// A message from its text format.
template <typename Message>
Message Proto(const std::string& text) {
  Message message;
  ParseTextProto(text, message);
  return message;
}

// Recorded outputs and noise belong to others and are not in the repository.
// They are looked for in $SAMERIG_RECORDINGS, or else beside the checkout.
Path Recording(const Path& name);

}  // namespace samerig

#define EXPECT_OK(value) \
  EXPECT_EQ(::samerig::StatusOf(value), ::absl::OkStatus())
#define ASSERT_OK(value) \
  ASSERT_EQ(::samerig::StatusOf(value), ::absl::OkStatus())

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define SAMERIG_ASSERT_ASSIGN(holder, target, ...) \
  auto holder = (__VA_ARGS__);                     \
  ASSERT_OK(holder);                               \
  target = *std::move(holder)
// NOLINTEND(bugprone-macro-parentheses)
#define ASSERT_OK_AND_ASSIGN(target, ...)                            \
  SAMERIG_ASSERT_ASSIGN(SAMERIG_JOIN(samerig_or_, __LINE__), target, \
                        __VA_ARGS__)

#define SKIP_WITHOUT_RECORDINGS()                                \
  if (!std::filesystem::exists(::samerig::Recording("samples"))) \
  GTEST_SKIP() << "no recordings; set SAMERIG_RECORDINGS to their folder"
