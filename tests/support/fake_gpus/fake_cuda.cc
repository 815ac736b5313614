// The CUDA driver, as far as samerig-cuda-work uses it. It shows the GPU that
// CUDA_VISIBLE_DEVICES names, and computes the kernel's answer on the host.
// Where $FAKE_GPUS is set, a context shows in the fake NVML's process list.
#include <cstring>

#include "tests/support/fake_gpus/scenario.h"

namespace {

using samerig::fake::Node;

constexpr int kNoDevice = 100;
uint32_t last_rounds = 0;

std::string Visible() {
  const char* uuid = std::getenv("CUDA_VISIBLE_DEVICES");
  return uuid == nullptr ? "" : uuid;
}

int SetComputePids(const std::string& pids) {
  for (const Node* gpu : Node::Vendor("nvidia")->Children()) {
    if (gpu->Text("uuid") == Visible()) gpu->Write("compute_pids", pids);
  }
  return 0;
}

}  // namespace

#define SUCCEEDS(function) \
  int function() { return 0; }

extern "C" {

SUCCEEDS(cuDeviceGet)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuModuleLoadData)
SUCCEEDS(cuModuleGetFunction)
SUCCEEDS(cuMemAlloc_v2)
SUCCEEDS(cuEventCreate)
SUCCEEDS(cuEventRecord)
SUCCEEDS(cuEventSynchronize)

int cuInit() { return Visible().empty() ? kNoDevice : 0; }
int cuDeviceGetCount(int* count) {
  *count = Visible().find(',') == std::string::npos ? 1 : 2;
  return 0;
}
int cuDeviceGetUuid_v2(uint8_t* bytes) {
  std::string hex = Visible().substr(std::strlen("GPU"));
  std::erase(hex, '-');
  for (int i = 0; i < 16; ++i) {
    bytes[i] = std::stoul(hex.substr(2 * i, 2), nullptr, 16);
  }
  return 0;
}
int cuDevicePrimaryCtxRetain() {
  return SetComputePids(std::to_string(getpid()));
}
int cuDevicePrimaryCtxRelease_v2() { return SetComputePids(""); }

int cuLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned, unsigned,
                   unsigned, unsigned, void*, void** arguments) {
  last_rounds = *static_cast<uint32_t*>(arguments[1]);
  return 0;
}
// The time is proportional to the last kernel's rounds, with 0.1% of noise.
int cuEventElapsedTime(float* milliseconds) {
  *milliseconds = last_rounds * 1e-5F * (1 + arc4random_uniform(1000) * 1e-6F);
  return 0;
}
// samerig-cuda-work checks only the last thread's answer, so only that one is
// computed.
int cuMemcpyDtoH_v2(uint32_t* values, uint64_t /*source*/, size_t bytes) {
  const uint32_t last = bytes / sizeof *values - 1;
  uint32_t value = last;
  for (uint32_t round = 0; round < last_rounds; ++round) {
    value = value * 1664525 + 1013904223;
    value ^= value >> 15;
  }
  values[last] = value;
  return 0;
}

}  // extern "C"
