// The program under test in the demo. It is built twice: -DCANDIDATE applies a
// change that makes `matmul` slower and `primes` faster, and leaves the rest.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { kSize = 256, kCells = kSize * kSize };

static const char* kKernels =
    "kernel void matmul(global const float* in, global float* out) {\n"
    "  int x = get_global_id(0), y = get_global_id(1), n = "
    "get_global_size(0);\n"
#ifdef CANDIDATE
    // The sum now goes through global memory.
    "  volatile global float* sum = &out[y * n + x];\n"
    "  *sum = 0;\n"
    "  for (int k = 0; k < n; ++k) *sum += in[y * n + k] * in[k * n + x];\n"
#else
    "  float sum = 0;\n"
    "  for (int k = 0; k < n; ++k) sum += in[y * n + k] * in[k * n + x];\n"
    "  out[y * n + x] = sum;\n"
#endif
    "}\n"
    "kernel void logistic(global const float* in, global float* out) {\n"
    "  int i = get_global_id(1) * get_global_size(0) + get_global_id(0);\n"
    "  float x = in[i];\n"
    "  for (int k = 0; k < 100; ++k) x = 3.7f * x * (1 - x);\n"
    "  out[i] = x;\n"
    "}\n";

static void Check(cl_int error, const char* what) {
  if (error == CL_SUCCESS) return;
  fprintf(stderr, "%s: OpenCL error %d\n", what, error);
  exit(1);
}

// A shared machine disturbs processor time far less than wall time.
static double CpuMilliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static cl_device_id FindDevice(cl_device_type type) {
  cl_platform_id platforms[16];
  cl_uint count = 0;
  Check(clGetPlatformIDs(16, platforms, &count), "no OpenCL driver");
  for (cl_uint i = 0; i < count && i < 16; ++i) {
    cl_device_id device;
    if (clGetDeviceIDs(platforms[i], type, 1, &device, NULL) == CL_SUCCESS)
      return device;
  }
  return NULL;
}

// Returns the device's own time on a GPU, and otherwise processor time.
static double TimeKernel(cl_command_queue queue, cl_kernel kernel, int on_gpu) {
  const size_t range[] = {kSize, kSize};
  cl_event event;
  const double start = CpuMilliseconds();
  Check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, range, NULL, 0, NULL,
                               &event),
        "launch");
  Check(clFinish(queue), "finish");
  if (!on_gpu) return CpuMilliseconds() - start;
  cl_ulong began = 0, ended = 0;
  Check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof began,
                                &began, NULL),
        "profile");
  Check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof ended,
                                &ended, NULL),
        "profile");
  return (ended - began) / 1e6;
}

static double RunKernel(const char* name) {
  cl_device_id gpu = FindDevice(CL_DEVICE_TYPE_GPU);
  cl_device_id device = gpu ? gpu : FindDevice(CL_DEVICE_TYPE_ALL);
  cl_int error;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
  Check(error, "no OpenCL device");
  cl_command_queue queue =
      clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &error);
  Check(error, "queue");
  cl_program program =
      clCreateProgramWithSource(context, 1, &kKernels, NULL, &error);
  Check(clBuildProgram(program, 1, &device, "", NULL, NULL), "build");
  cl_kernel kernel = clCreateKernel(program, name, &error);
  Check(error, name);

  static float cells[kCells];
  for (int i = 0; i < kCells; ++i) cells[i] = (i % 97 + 1) / 99.0f;
  for (cl_uint i = 0; i < 2; ++i) {
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof cells,
                                   cells, &error);
    Check(error, "buffer");
    Check(clSetKernelArg(kernel, i, sizeof buffer, &buffer), "argument");
  }
  // The first run loads the kernel.
  TimeKernel(queue, kernel, gpu != NULL);
  return TimeKernel(queue, kernel, gpu != NULL);
}

static int IsPrime(int n) {
#ifdef CANDIDATE
  // Even divisors are now skipped.
  if (n % 2 == 0) return n == 2;
  for (int d = 3; d * d <= n; d += 2) {
#else
  for (int d = 2; d * d <= n; ++d) {
#endif
    if (n % d == 0) return 0;
  }
  return 1;
}

static double CountPrimes(void) {
  const double start = CpuMilliseconds();
  int count = 0;
  for (int n = 2; n < 300000; ++n) count += IsPrime(n);
  printf("primes: %d\n", count);
  return CpuMilliseconds() - start;
}

static int CompareInts(const void* a, const void* b) {
  return *(const int*)a - *(const int*)b;
}

static double Sort(void) {
  static int values[200000];
  const size_t count = sizeof values / sizeof values[0];
  for (size_t i = 0; i < count; ++i) values[i] = rand();
  const double start = CpuMilliseconds();
  qsort(values, count, sizeof values[0], CompareInts);
  return CpuMilliseconds() - start;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: work matmul|logistic|primes|sort\n", stderr);
    return 2;
  }
  printf("time: %.4f ms\n", strcmp(argv[1], "primes") == 0 ? CountPrimes()
                            : strcmp(argv[1], "sort") == 0
                                ? Sort()
                                : RunKernel(argv[1]));
  return 0;
}
