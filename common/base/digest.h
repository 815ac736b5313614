// A digest is a SHA-256 in lower-case hex.
#pragma once

#include <absl/strings/string_view.h>

#include <memory>
#include <string>

struct evp_md_ctx_st;

namespace samerig {

class Hasher {
 public:
  Hasher();
  void Add(absl::string_view bytes);
  // Returns the digest. Call it only once.
  std::string Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string Digest(absl::string_view bytes);

// Check this before a digest from elsewhere becomes part of a path.
bool IsDigest(absl::string_view text);

}  // namespace samerig
