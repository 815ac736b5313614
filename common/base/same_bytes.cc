#include "common/base/same_bytes.h"

#include <array>
#include <cstring>

namespace samerig {

bool SameBytes(const absl::StatusOr<Fd>& one, const absl::StatusOr<Fd>& other) {
  if (!one.ok() || !other.ok()) return false;
  std::array<char, 1 << 16> a;
  std::array<char, 1 << 16> b;
  while (true) {
    const absl::StatusOr<size_t> size =
        ReadUpTo(one->get(), a.data(), a.size());
    if (!size.ok() || size != ReadUpTo(other->get(), b.data(), b.size()) ||
        std::memcmp(a.data(), b.data(), *size) != 0) {
      return false;
    }
    if (*size == 0) return true;
  }
}

}  // namespace samerig
