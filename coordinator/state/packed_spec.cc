#include "coordinator/state/packed_spec.h"

#include "common/base/canonical.h"
#include "common/base/status.h"
#include "coordinator/state/lab.h"

namespace samerig::state {
namespace {

v1::JobSpec Parse(const std::string& bytes) {
  v1::JobSpec spec;
  SAMERIG_CHECK(spec.ParseFromString(bytes));
  return spec;
}

}  // namespace

v1::JobSpec PackedSpec::Unpack() const { return Parse(Bytes()); }

std::string PackedSpec::Name() const { return Parse(own_).name(); }

PackedSpec SpecPacker::Pack(v1::JobSpec spec) {
  v1::JobSpec own;
  own.mutable_name()->swap(*spec.mutable_name());
  own.mutable_label()->swap(*spec.mutable_label());
  own.mutable_group()->swap(*spec.mutable_group());
  own.set_allocated_command(spec.release_command());
  const auto [shared, added] = shared_.try_emplace(Canonical(spec));
  if (added) shared->second = TreesOf(spec);
  PackedSpec packed;
  packed.shared_ = &*shared;
  packed.own_ = own.SerializeAsString();
  return packed;
}

std::vector<std::string> SpecPacker::Trees() const {
  std::vector<std::string> all;
  for (const auto& [bytes, trees] : shared_) {
    all.insert(all.end(), trees.begin(), trees.end());
  }
  return all;
}

}  // namespace samerig::state
