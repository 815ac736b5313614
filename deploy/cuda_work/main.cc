// The workload of check-nvidia.sh. It drives CUDA through the driver's library
// alone, so the machine needs no toolkit.
//
//   samerig-cuda-work ROUNDS   times a kernel whose cost grows with ROUNDS
//   samerig-cuda-work hold     holds the GPU, idle, until its input ends
//
// It fails unless it sees exactly one GPU, the one in SAMERIG_DEVICE.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

// Each thread stirs its own number, in a chain that no compiler can shorten.
constexpr char kKernel[] = R"(
.version 6.0
.target sm_50
.address_size 64

.visible .entry stir(.param .u64 output, .param .u32 rounds) {
  .reg .pred %again;
  .reg .u32 %left, %thread, %block, %width, %value, %high;
  .reg .u64 %base, %offset;

  ld.param.u64 %base, [output];
  ld.param.u32 %left, [rounds];
  mov.u32 %thread, %tid.x;
  mov.u32 %block, %ctaid.x;
  mov.u32 %width, %ntid.x;
  mad.lo.u32 %thread, %block, %width, %thread;
  mov.u32 %value, %thread;
ROUND:
  mad.lo.u32 %value, %value, 1664525, 1013904223;
  shr.u32 %high, %value, 15;
  xor.b32 %value, %value, %high;
  sub.u32 %left, %left, 1;
  setp.ne.u32 %again, %left, 0;
  @%again bra ROUND;

  cvta.to.global.u64 %base, %base;
  mul.wide.u32 %offset, %thread, 4;
  add.u64 %base, %base, %offset;
  st.global.u32 [%base], %value;
  ret;
}
)";

constexpr unsigned kBlocks = 32;
constexpr unsigned kThreads = 128;

using Handle = void*;

[[noreturn]] void Fail(const char* what, const char* detail) {
  std::fprintf(stderr, "samerig-cuda-work: %s: %s\n", what, detail);
  std::exit(1);
}

// The arguments' types must be exactly the function's.
template <typename... Args>
void Cuda(const char* symbol, Args... args) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  void* function = library == nullptr ? nullptr : dlsym(library, symbol);
  if (function == nullptr) Fail(symbol, dlerror());
  const int result = reinterpret_cast<int (*)(Args...)>(function)(args...);
  if (result == 0) return;
  char detail[32];
  std::snprintf(detail, sizeof detail, "CUDA error %d", result);
  Fail(symbol, detail);
}

void CheckIdentity(int device) {
  int count = 0;
  Cuda("cuDeviceGetCount", &count);
  if (count != 1) Fail("selection", "more than one GPU is visible");
  const char* wanted = std::getenv("SAMERIG_DEVICE");
  if (wanted == nullptr) return;
  uint8_t bytes[16] = {};
  Cuda("cuDeviceGetUuid_v2", &bytes[0], device);
  char uuid[40];
  char* end = uuid;
  for (int i = 0; i < 16; ++i) {
    const bool starts_group = i >= 4 && i <= 10 && i % 2 == 0;
    end += std::snprintf(end, 4, starts_group ? "-%02x" : "%02x", bytes[i]);
  }
  if (std::strstr(wanted, uuid) == nullptr) Fail("on the wrong GPU", uuid);
}

uint32_t Stir(uint32_t value, uint32_t rounds) {
  while (rounds-- > 0) {
    value = value * 1664525 + 1013904223;
    value ^= value >> 15;
  }
  return value;
}

void Measure(uint32_t rounds) {
  Handle module = nullptr;
  Handle kernel = nullptr;
  Cuda("cuModuleLoadData", &module, &kKernel[0]);
  Cuda("cuModuleGetFunction", &kernel, module, "stir");
  uint32_t values[kBlocks * kThreads];
  uint64_t output = 0;
  Cuda("cuMemAlloc_v2", &output, sizeof values);
  Handle start = nullptr;
  Handle stop = nullptr;
  Cuda("cuEventCreate", &start, 0U);
  Cuda("cuEventCreate", &stop, 0U);
  void* arguments[] = {&output, &rounds};
  Handle stream = nullptr;
  // The first passes only raise the clock.
  for (int pass = 0; pass < 3; ++pass) {
    Cuda("cuEventRecord", start, stream);
    Cuda("cuLaunchKernel", kernel, kBlocks, 1U, 1U, kThreads, 1U, 1U, 0U,
         stream, &arguments[0], static_cast<void**>(nullptr));
    Cuda("cuEventRecord", stop, stream);
    Cuda("cuEventSynchronize", stop);
  }
  float milliseconds = 0;
  Cuda("cuEventElapsedTime", &milliseconds, start, stop);
  Cuda("cuMemcpyDtoH_v2", &values[0], output, sizeof values);
  constexpr unsigned kLast = kBlocks * kThreads - 1;
  if (values[kLast] != Stir(kLast, rounds)) Fail("the kernel", "wrong answer");
  std::printf("kernel: %.4f ms\n", milliseconds);
}

}  // namespace

int main(int argc, char** argv) {
  const bool hold = argc == 2 && std::strcmp(argv[1], "hold") == 0;
  const uint32_t rounds = argc == 2 ? std::strtoul(argv[1], nullptr, 10) : 0;
  if (!hold && rounds == 0) Fail("usage", "samerig-cuda-work ROUNDS|hold");
  int device = 0;
  Handle context = nullptr;
  Cuda("cuInit", 0U);
  Cuda("cuDeviceGet", &device, 0);
  CheckIdentity(device);
  Cuda("cuDevicePrimaryCtxRetain", &context, device);
  Cuda("cuCtxSetCurrent", context);
  if (hold) {
    std::puts("holding");
    std::fflush(stdout);
    while (std::getchar() != EOF) {
    }
  } else {
    Measure(rounds);
  }
  Cuda("cuDevicePrimaryCtxRelease_v2", device);
}
