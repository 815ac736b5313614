#include "common/transfer/large_tree.h"

#include <thread>

#include "common/base/digest.h"
#include "common/files/cache_file.h"
#include "common/files/tree.h"
#include "common/files/tree_patch.h"
#include "common/rpc/connection.h"
#include "samerig/v1/files.grpc.pb.h"

namespace samerig::transfer {
namespace {

// Beyond this size, a patch is no smaller than the whole listing compressed.
constexpr size_t kMaxPatchBytes = 8 << 20;
constexpr size_t kDigestSize = 64;

bool IsLarge(const files::LocalTree& local) {
  return local.tree.entries_size() >= files::kLargeTreeEntries;
}

// Reads at most `most` bytes of `last_sent`, which holds a tree's digest and
// then its listing. Damage to it only makes a patch that the coordinator
// refuses.
std::string ReadStart(const Path& last_sent, size_t most) {
  const absl::StatusOr<Fd> file = OpenFile(last_sent, O_RDONLY);
  std::error_code error;
  const size_t size = std::filesystem::file_size(last_sent, error);
  if (!file.ok() || error) return "";
  std::string bytes(std::min(size, most), '\0');
  bytes.resize(ReadUpTo(file->get(), bytes.data(), bytes.size()).value_or(0));
  return bytes;
}

std::string RecordOf(const files::LocalTree& local) {
  std::string record = local.digest;
  local.tree.AppendToString(&record);
  return record;
}

absl::StatusOr<bool> IsWhole(rpc::Connection& lab, const std::string& tree,
                             const v1::TreePatch* patch = nullptr) {
  v1::FindMissingRequest request;
  request.set_tree(tree);
  if (patch != nullptr) *request.mutable_patch() = *patch;
  ASSIGN_OR_RETURN(const auto reply,
                   lab.Call(&v1::FileService::Stub::FindMissing, request));
  return reply.whole();
}

}  // namespace

absl::StatusOr<bool> SendChanges(rpc::Connection& lab,
                                 const files::LocalTree& local,
                                 const SendFiles& send) {
  if (!IsLarge(local)) return false;
  ASSIGN_OR_RETURN(bool whole, IsWhole(lab, local.digest));
  if (whole) {
    NoteSent(local);
    return true;
  }
  const std::string last =
      ReadStart(local.last_sent, kDigestSize + files::kMaxTreeBytes);
  const std::string base = last.substr(0, kDigestSize);
  if (!IsDigest(base) || base == local.digest) return false;
  const std::string record = RecordOf(local);
  absl::StatusOr<files::TreeChange> change = files::CompareListings(
      absl::string_view(last).substr(kDigestSize),
      absl::string_view(record).substr(kDigestSize), kMaxPatchBytes);
  if (!change.ok()) return false;
  ASSIGN_OR_RETURN(whole, IsWhole(lab, base));
  if (!whole) return false;
  RETURN_IF_ERROR(send(change->added));
  change->patch.set_base(base);
  // It is safe to record the tree before the coordinator has taken the patch,
  // as the next upload asks whether its base is there.
  const std::jthread noting(
      [&] { files::WriteCacheFile(local.last_sent, record); });
  return IsWhole(lab, local.digest, &change->patch);
}

void NoteSent(const files::LocalTree& local) {
  if (IsLarge(local) && !local.last_sent.empty() &&
      ReadStart(local.last_sent, kDigestSize) != local.digest) {
    files::WriteCacheFile(local.last_sent, RecordOf(local));
  }
}

}  // namespace samerig::transfer
