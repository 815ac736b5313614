#pragma once

#include <absl/container/node_hash_map.h>

#include <string>
#include <vector>

#include "samerig/v1/job.pb.h"

namespace samerig::state {

// A JobSpec in little memory: serialised, and sharing with its batch's other
// jobs all but the fields that a matrix varies. Valid while its packer lives.
class PackedSpec {
 public:
  v1::JobSpec Unpack() const;
  // A serialised v1::JobSpec.
  std::string Bytes() const { return shared_->first + own_; }
  std::string Name() const { return own_.substr(own_.size() - name_bytes_); }
  const std::vector<std::string>& trees() const { return shared_->second; }

 private:
  friend class SpecPacker;

  const std::pair<const std::string, std::vector<std::string>>* shared_ =
      nullptr;
  // The serialised fields that are not shared. The job's name comes last.
  std::string own_;
  size_t name_bytes_ = 0;
};

class SpecPacker {
 public:
  PackedSpec Pack(v1::JobSpec spec);

 private:
  // Each distinct shared part, and the trees that it names.
  absl::node_hash_map<std::string, std::vector<std::string>> shared_;
};

}  // namespace samerig::state
