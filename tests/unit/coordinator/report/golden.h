#pragma once

#include <cstdlib>
#include <string>

#include "samerig/v1/batch.pb.h"
#include "tests/support/testing.h"

namespace samerig::report {

inline constexpr char kGoldenFolder[] = "tests/data/report/";

inline v1::Report MixedReport() {
  return Proto<v1::Report>(
      ReadFile(Path(kGoldenFolder) / "mixed.textproto").value());
}

// Expects `text` to equal the golden file `name`. With SAMERIG_UPDATE_GOLDEN
// set, it rewrites the file instead.
inline void ExpectGolden(const std::string& name, const std::string& text) {
  const Path path = Path(kGoldenFolder) / name;
  if (std::getenv("SAMERIG_UPDATE_GOLDEN") != nullptr) {
    ASSERT_OK(WriteFile(path, text));
  }
  EXPECT_EQ(text, ReadFile(path).value_or("")) << path;
}

}  // namespace samerig::report
