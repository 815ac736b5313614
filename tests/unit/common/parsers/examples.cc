#include "tests/unit/common/parsers/examples.h"

namespace samerig::parsers {
namespace {

// clang-format off
constexpr Example kExamples[] = {
{"compute-benchmarks", R"~(TestCase,Mean,Median,StdDev,Min,Max,Type
Submit(api=ur n=1),1100.5,1000.000,2.13%,900,2000,[CPU],hw instructions [count]
Submit(api=ur n=1),inf,17.25,inf,16.5,204.2,[CPU],time [us]
Stream(api=sycl size=1MB),90.7,91.5,2.77%,31.5,99.9,[GPU],[GB/s]
)~", R"~(Submit(api=ur n=1)|instructions 1000 count lower
Submit(api=ur n=1)|time 17.25 us lower
Stream(api=sycl size=1MB)|bw 91.5 GB/s higher)~"},

{"compute-benchmarks", R"~(TestCase,Mean,Median,StdDev,Min,Max,Type,Label [unit]
KernelSubmitMultiQueue(api=l0 KernelsPerQueue=20),5.5,5.25,1.00%,5,9,[CPU],[us]
	value: -54 (CL_INVALID_WORK_GROUP_SIZE)
A(api=ocl),ERROR,ERROR,ERROR,ERROR,ERROR,ERROR,ERROR
B(api=l0),VERIF_FAIL,VERIF_FAIL,VERIF_FAIL,VERIF_FAIL,VERIF_FAIL,VERIF_FAIL
C(api=l0),1.0,inf,inf,1.0,inf,[GPU],[GB/s]
D(api=l0),1.0,2.0
E(api=ur),NO_SUPPORT (API),NO_SUPPORT (API),NO_SUPPORT (API),NO_SUPPORT (API),NO_SUPPORT (API),NO_SUPPORT (API)
)~", R"~(KernelSubmitMultiQueue(api=l0 KernelsPerQueue=20)|time 5.25 us lower
A(api=ocl)|OUTPUT the test reports ERROR after value: -54 (CL_INVALID_WORK_GROUP_SIZE): "A(api=ocl),ERROR
B(api=l0)|OUTPUT the test reports VERIF_FAIL
C(api=l0)|OUTPUT bw is "inf", which is not a finite number
D(api=l0)|OUTPUT the row has no median and unit: "D(api=l0),1.0,2.0"
E(api=ur)|SKIP the test reports NO_SUPPORT (API))~"},

{"compute-benchmarks", "Sum(api=ocl x=2)      2.5     2.75     2.74%     2.4    2.9  [GPU]   bw [GB/s]\n",
 "Sum(api=ocl x=2)|bw 2.75 GB/s higher"},
{"compute-benchmarks", "\"Sum(api=ocl)\"; 2.5; 2.75; 2%; 2; 3; [GPU]; [us];\nBig(api=l0);1;1,5;2%;1;2;[GPU];[us]\n",
 "Sum(api=ocl)|time 2.75 us lower\nBig(api=l0)|OUTPUT the row has no median"},
{"compute-benchmarks", "TestCase,Mean,Median,StdDev,Min,Max,Type\n",
 "compute-benchmarks|OUTPUT the compute-benchmarks parser found no row"},

{"velocity-bench", R"~(hashtable - total time for whole calculation: 0.4 s
300.5 million keys/second
Total time for std::unordered_map: 1355.8 ms (0.38 Mkeys/second)
Password not found!
bitcracker - total time for whole calculation: 35.5 s
Data verification is SUCCESSFUL.
Avg workload time = 205.5 ms
Figure Of Merit                 116.25 [Num Mega Segments / Cycle Tracking Time]
sobelfilter - total time for whole calculation: 7e-01 s
Model time = 01:50:00,   elapsed: 220 msec
Model time = 02:00:00,   elapsed: 240 msec
dl-cifar - total time for whole calculation: 24 s
dl-mnist - total time for whole calculation: 2.5 s
Total      elapsed time : 0.125 s
)~", R"~(hashtable|throughput 300.5 M keys/sec higher
bitcracker|time 35.5 s lower
cudasift|time 205.5 ms lower
quicksilver|throughput 116.25 MMS/CTT higher
sobel|time 0.7 s lower
dl-cifar|time 24 s lower
dl-mnist|time 2.5 s lower
svm|time 0.125 s lower
easywave|time 240 ms lower)~"},
{"velocity-bench", "Total   elapsed time : 0.29 s\nResult's are incorrect : -0.5\n",
 "svm|OUTPUT the workload failed: \"Result's are incorrect"},

{"sycl-bench", R"~(# Benchmark name,Verification,problem-size,run-time-median,run-time-samples
Add,PASS,1,0.001500,"0.001 0.0015 0.002"
# Benchmark name,Verification,problem-size,run-time-median,run-time-samples
Add,PASS,2,0.003000,"0.003"
Mul,FAIL,1,0.001000,"0.001"
Div,PASS,1,N/A,N/A
SYCL error: out of memory
)~", R"~(Add|time 0.0015 s lower
Add size=2|time 0.003 s lower
Mul|OUTPUT verification is FAIL, not PASS
Div|OUTPUT time is "N/A"
sycl-bench|OUTPUT a test ended with an error, and wrote no row: "SYCL error: out of memory")~"},
{"sycl-bench", R"~(********** Results for Add**********
run-time-median: 0.000172 [s]
Verification: PASS
********** Results for Cut**********
run-time-median: 0.5 [s]
)~", "Add|time 0.000172 s lower\nCut|OUTPUT verification is absent"},

{"llama-bench", R"~(cpu_info,n_batch,n_prompt,n_gen,test_time,avg_ts
"A, B","128","512","0","t1","900.5"
"A, B","256","16","128","t2","60.25"
"A, B","256","0","12
)~", R"~(pp512|throughput 900.5 token/s higher
pp16+tg128 n_batch=256|throughput 60.25 token/s higher
llama-bench|OUTPUT a row has 4 cells, but the header has 6)~"},
{"llama-bench", R"~({"n_prompt": 64, "n_gen": 0, "n_depth": 8, "avg_ts": 950.5, "stddev_ts": -nan}
{"n_prompt": 0, "n_gen": 16, "n_depth": 0, "avg_ts": 350, "samples_ts": [350]}
)~", "pp64 @ d8|throughput 950.5 token/s higher\ntg16|throughput 350 token/s higher"},
{"llama-bench", R"~(| model | test | t/s |
| ----- | ---: | --: |
| tiny  | pp64 | 1089.25 ± 132.33 |

build: 3c585b3 (1)
)~", "pp64|throughput 1089.25 token/s higher"},

{"esimd", "Number of iterations: 10\n[KernelTime]:1.5e+02\n[OverallTime][Primary]: 175.5\nPASSED\n",
 "esimd|kernel_time 150 ms lower\nesimd|overall_time 175.5 ms lower"},
{"esimd", "[OverallTime][Primary]: 175.5\nFAILED\n", "esimd|OUTPUT the test failed"},
{"esimd", "[OverallTime][Primary]: 175.5\n", "esimd|OUTPUT no PASSED follows the times"},

{"gromacs", R"~(               Core t (s)   Wall t (s)        (%)
       Time:        5.500        2.750      200.0
                 (ns/day)    (hour/ns)
Performance:       18.500        1.297
)~", "gromacs|time 5.5 s lower\ngromacs|performance 18.5 ns/day higher"},
{"gromacs", "Fatal error:\nNo GPU was detected.\n", "gromacs|OUTPUT the run did not finish: \"No GPU was detected.\""},

{"benchdnn", R"~(Output template: perf,%engine%,%prb%,%-time%,%0time%,%0Gflops%
perf,gpu,--sum 16x2,0.1,0.25,0
perf,gpu,--sum --dtag=a,b 16x4,0.2,0.5,0
tests:2 passed:2 skipped:0 mistrusted:0 unimplemented:0 invalid_arguments:0 failed:0 listed:0
)~", "benchdnn|time 0.75 ms lower"},
{"benchdnn", "Output template: perf,%0time%\nperf,0.5\ntests:2 passed:2 skipped:0 failed:0 listed:0\n",
 "benchdnn|OUTPUT only 1 of the problems"},
{"benchdnn", "Output template: perf,%0time%\nperf,0.5\n1:FAILED (errors:3) __REPRO: --sum 4\n",
 "benchdnn|OUTPUT a problem failed"},
{"benchdnn", "Output template: perf,%0time%\n0:SKIPPED (Data type not supported) __REPRO: --sum 4\nperf,0\n",
 "benchdnn|SKIP benchdnn reports SKIPPED (Data type not supported)"},

{"google-benchmark", R"~({
  "context": {"executable": "C:\Dir\micro"},
  "benchmarks": [
    {"name": "Copy", "run_type": "iteration", "real_time": 9, "time_unit": "us", "misses": 4, "ratio": NaN},
    {"name": "Copy", "run_type": "iteration", "real_time": 1, "time_unit": "us", "misses": 4, "ratio": -Infinity},
    {"name": "Copy", "run_type": "iteration", "real_time": 2, "time_unit": "us", "misses": 4},
    {"name": "Copy_mean", "run_name": "Copy", "run_type": "aggregate", "aggregate_name": "mean", "real_time": 4},
    {"name": "Sort_median", "run_name": "Sort", "run_type": "aggregate", "aggregate_name": "median",
     "real_time": 7, "time_unit": "ms", "bytes_per_second": 1e9},
    {"name": "Gpu", "run_type": "iteration", "error_occurred": true, "error_message": "no device", "real_time": 0},
    {"name": "Half", "run_type": "iteration", "skipped": true, "skip_message": "no fp16", "real_time": 0}
  ]
}
)~", R"~(Copy|real_time 2 us lower
Copy|misses 4 
Sort|real_time 7 ms lower
Sort|bytes_per_second 1000000000 B/s higher
Gpu|OUTPUT the benchmark reports an error: "no device"
Half|SKIP no fp16)~"},
{"google-benchmark", R"~(name,iterations,real_time,cpu_time,time_unit,label,error_occurred,error_message
"A",10,1,1,ns,"x, ""y""",,
"A",10,3,1,ns,,,
"A_mean",2,2,1,ns,,,
"A_median",2,2,1,ns,,,
"A_cv",2,8e+07,1,ns,,,
"A_fast",5,4,1,ns,,,
"Array_mean",5,6,1,ns,,,
"Gpu",,,,,,true,"no device"
)~", "A|real_time 2 ns lower\nA_fast|real_time 4 ns lower\nArray_mean|real_time 6 ns lower\nGpu|OUTPUT"},
{"google-benchmark", "Benchmark    Time    CPU   Iterations\n"
 "\x1b[0;32mFill<int, 2>/8 \x1b[m  36.5 ns   36.0 ns   19101577 bytes_per_second=1G/s\n"
 "Fill_BigO    0.5 N    0.5 N\nGpu    ERROR OCCURRED: 'no device'\n",
 "Fill<int, 2>/8|real_time 36.5 ns lower\nGpu|OUTPUT the benchmark reports an error: \"no device\""},
{"google-benchmark", "{\"benchmarks\": [\n{\"name\": \"A\", \"real_time\": 1},\nhello from A\n{}]}\n",
 "google-benchmark|OUTPUT other text is mixed into the JSON"},

{"nvbench", R"~({"benchmarks": [{"name": "copy", "states": [
  {"name": "Device=0 N=2^6", "is_skipped": false, "summaries": [
    {"tag": "nv/cold/time/cpu/mean", "data": [{"name": "value", "value": "0.5"}]},
    {"tag": "nv/cold/time/gpu/mean", "data": [{"name": "value", "value": "0.25"}]}]},
  {"name": "Device=0 N=0", "is_skipped": true, "summaries": null, "skip_reason": "Empty."},
  {"name": "Device=0 N=1", "is_skipped": true, "skip_reason": "Unexpected error: bad_alloc"}]}]}
)~", R"~(copy Device=0 N=2^6|gpu_time 0.25 s lower
copy Device=0 N=1|OUTPUT the benchmark threw
copy Device=0 N=0|SKIP Empty.)~"},
{"nvbench", R"~(Benchmark,Device,Device Name,N,Skipped,Samples,GPU Time (sec),Noise,Type
copy,0,GPU,8,No,100,0.5,0.01,
cast,0,GPU,,Yes,,,,I8
)~", "copy Device=0 N=8|gpu_time 0.5 s lower\ncast Device=0 Type=I8|SKIP"},

{"hyperfine", R"~({"results": [{"command": "a", "mean": 2, "median": 1.5, "exit_codes": [0, 0]},
  {"command": "b", "mean": 2, "median": 1.5, "exit_codes": [0, null]}]}
)~", "a|time 1.5 s lower\nb|OUTPUT the command failed"},
{"hyperfine", "command,mean,stddev,median\n\"a, b\",2,0.1,1.5\n", "a, b|time 1.5 s lower"},
{"hyperfine", "| Command | Mean [µs] | Relative |\n|:---|---:|---:|\n| `a \\| b` | 232.5 ± 2.0 | 1.00 |\n",
 "a | b|time 232.5 us lower"},
{"hyperfine", "Benchmark 1: a\n  Time (mean ± σ):     103.5 ms ±   0.4 ms    [User: 1.0 ms]\nBenchmark 2: b\n",
 "a|time 103.5 ms lower\nb|OUTPUT the command has no time"},

{"pytest-benchmark", R"~({"benchmarks": [{"name": "t", "fullname": "a.py::t", "stats": {"median": 1e-07, "ops": Infinity}},
  {"name": "t", "fullname": "b.py::t", "stats": {"median": 2}}, {"name": "u", "stats": {}}]}
)~", "a.py::t|time 1e-07 s lower\nb.py::t|time 2 s lower\nu|OUTPUT"},

{"clpeak", R"~(  Device: one
    Compute units   : 2
    Global memory bandwidth (GBPS)
      float2  : 2.25
    No half precision support! Skipped
    Transfer bandwidth (GBPS)
      enqueueMapBuffer(for read) : 8.5
    Kernel launch latency : 23.5 us
)~", R"~(global_memory_bandwidth float2|bandwidth 2.25 GB/s higher
transfer_bandwidth enqueuemapbuffer_for_read|bandwidth 8.5 GB/s higher
kernel_launch_latency|time 23.5 us lower
half_precision_compute|SKIP)~"},
{"clpeak", R"~(<?xml version="1.0"?>
<clpeak><platform><device><single_precision_compute unit="gflops"><float>9.5</float></single_precision_compute></device>
<device><kernel_launch_latency unit="us">4</kernel_launch_latency></device></platform></clpeak>
)~", "single_precision_compute float|throughput 9.5 GFLOPS higher\ndevice 1 kernel_launch_latency|time 4 us lower"},
{"clpeak", "clGetPlatformIDs (-1001)\nno platforms found\n", "clpeak|OUTPUT clpeak reports an error"},

{"hyperfine", "command\tmean\tmedian\nls\t1\t2\n",
 "ls|time 2 s lower"},
{"sycl-bench", "wait...# Benchmark name,Verification,run-time-median\nA,PASS,1\n# Benchmark name,Verification,run-time-median\nB,PASS,2\n",
 "B|time 2 s lower\nsycl-bench|OUTPUT a row has no header above it: \"A,PASS,1\""},
{"llama-bench", "A title,,\nN_Prompt,N_Gen,Avg_Ts\n512.0,0.0,7\n",
 "pp512|throughput 7 token/s higher"},
{"nvbench", ",,,,\nBENCHMARK\tDEVICE\tSKIPPED\tSAMPLES\tGPU TIME (SEC)\na\t0\tNo\t9\t1\nb\t0\tyes\t\t\n",
 "a Device=0|gpu_time 1 s\nb Device=0|SKIP"},

{"perf-result", R"~(PERF_RESULT {"name": "submit", "variant": "ioq", "unit": "μs", "value": 4.5, "stddev": 0.1, "min": 4, "reps": 9, "lower_is_better": true}
[0] PERF_RESULT {"name": "copy", "metric": "bw", "unit": "GB/s", "value": 80, "better": "higher"}
PERF_RESULT {"name": "spills", "unit": "count", "value": 3}
PERF_RESULT {"name": "nan", "unit": "s", "value": NaN, "lower_is_better": true}
PERF_RESULT {"name": "sense", "unit": "s", "value": 1, "lower_is_better": 1}
PERF_RESULT {"name": "wrong", "error": "checksum"}
PERF_RESULT {"name": "fp64", "skip": "not supported"}
PERF_RESULT {"name": "ran", "unit": "s", "value": 2, "better": "lower", "skip": false, "error": ""}
PERF_RESULT {"name": "zeros", "unit": "s", "value": 3, "better": "lower", "skip": 0, "error": 0}
PERF_RESULT {"name": "cut", "val
)~", R"~(submit ioq|time 4.5 us lower
copy|bw 80 GB/s higher
spills|value 3 count
ran|time 2 s lower
zeros|time 3 s lower
nan|OUTPUT time is "NaN"
sense|OUTPUT `lower_is_better` must be true or false
wrong|OUTPUT the program reports an error: "checksum"
perf-result|OUTPUT PERF_RESULT needs a JSON object
fp64|SKIP not supported)~"},

// Different tests of one name.
{"google-benchmark", R"~(name,iterations,real_time,cpu_time,time_unit,label,error_occurred,error_message
"A",10,100,1,ns,,,
"A",10,1,1,ns,,,
"A",10,3,1,ns,,,
"A_mean",2,2,1,ns,,,
"A_median",2,2,1,ns,,,
"A",10,50,1,ns,,,
"B_mean",2,6,1,ns,,,
"B_median",2,7,1,ns,,,
"B_mean",2,8,1,ns,,,
"B_median",2,9,1,ns,,,
"Gpu",,,,,,TRUE,"no device"
"Gpu",,,,,,TRUE,"no device"
)~", "A|real_time 100 ns\nA #2|real_time 2 ns\nA #3|real_time 50 ns\nB|real_time 7 ns\nB #2|real_time 9 ns\nGpu|OUTPUT"},
{"google-benchmark", R"~({"benchmarks": [
  {"name": "A", "family_index": 1, "run_type": "iteration", "real_time": 9},
  {"name": "A", "family_index": 0, "run_type": "iteration", "real_time": 1},
  {"name": "A", "family_index": 1, "run_type": "iteration", "real_time": 7},
  {"name": "A #2", "family_index": 2, "run_type": "iteration", "real_time": 5}]}
)~", "A|real_time 1 ns\nA #2|real_time 8 ns\nA #2 #2|real_time 5 ns"},
{"google-benchmark", "Benchmark    Time    CPU   Iterations\nA  1 ns  1 ns  5\nA  9 ns  9 ns  5\n",
 "A|real_time 1 ns\nA #2|real_time 9 ns"},
{"hyperfine", R"~({"results": [{"command": "a", "median": 1}, {"command": "a", "median": 9}]}
)~", "a|time 1 s\na #2|time 9 s"},
{"hyperfine", "command,mean,median\na,1,1\na,9,9\n", "a|time 1 s\na #2|time 9 s"},
{"hyperfine", "Benchmark 1: a\nBenchmark 2: a\n  Time (abs ≡):  9 ms\n",
 "a #2|time 9 ms\na|OUTPUT the command has no time"},
{"llama-bench", "| model | test | t/s |\n| tiny | pp64 | 9 ± 1 |\n| tiny | pp64 | 5 ± 1 |\n",
 "pp64|throughput 9 \npp64 #2|throughput 5 "},
{"nvbench", "Benchmark,Device,Skipped,Samples,GPU Time (sec)\ncopy,0,No,9,1\ncopy,0,No,9,2\n",
 "copy Device=0|gpu_time 1 s\ncopy Device=0 #2|gpu_time 2 s"},
{"sycl-bench", "# Benchmark name,Verification,local-size,run-time-median\nA,PASS,64,1\nA,PASS,256,9\nA,PASS,64,3\n",
 "A|time 2 s\nA #2|time 9 s"},
{"esimd", "[KernelTime]:1\nGPU kernel time = 5 msec\n[KernelTime]:9\nPASSED\n",
 "esimd|kernel_time 1 ms\n#2|kernel_time 9 ms"},
{"compute-benchmarks", "A(api=l0),1,2,1%,1,3,[GPU],[us]\nA(api=l0),8,9,1%,8,9,[CPU],time [us]\n",
 "A(api=l0)|time 2 us\nA(api=l0)|time #2 9 us"},

// A result's name must not depend on which other rows there are.
{"pytest-benchmark", R"~({"benchmarks": [{"name": "t", "fullname": "b.py::t", "stats": {"median": 2}}]}
)~", "b.py::t|time 2 s"},
{"nvbench", R"~(Benchmark,Device,T,Skipped,Samples,GPU Time (sec),N (pow2),N,Batch
a,0,I8,No,9,1,,,
b,0,I8,No,9,2,2^6,64,4
)~", "a Device=0 T=I8|gpu_time 1 s\nb Device=0 Batch=4 N (pow2)=2^6 N=64 T=I8|gpu_time 2 s"},
{"nvbench", "Benchmark,Device,N,P,V,Skipped,Samples,GPU Time (sec)\nb,0.0,1000.0,1.00E-05,1.10,No,9.0,2\nb,1,1E+06,0.00002,0.5,No,9,3\n",
 "b Device=0 N=1000 P=1e-05 V=1.10|gpu_time 2 s\nb Device=1 N=1000000 P=2e-05 V=0.5|gpu_time 3 s"},
{"nvbench", "Benchmark,Device,N,Skipped\nb,0,1.37439E+11,Yes\n", "nvbench|OUTPUT a spreadsheet has rounded an axis\nb Device=0 N=137439000000|SKIP"},
{"nvbench", "Benchmark,Device,N (pow2),N,Batch,T,Skipped,Samples,GPU Time (sec)\nb,0,2^6,64,4,I8,No,9,2\n",
 "b Device=0 Batch=4 N (pow2)=2^6 N=64 T=I8|gpu_time 2 s"},
{"clpeak", "Backend: OpenCL\nPlatform 1: p\nDevice 2: d\nTexture sample rate (bilinear) (GTEXELS)\nrgba8 : 5.00  (was 4.00, +25.0%)\n",
 "platform 1 device 2 texture_sample_rate_bilinear rgba8|throughput 5 GTEXELS higher"},

// Errors that leave the rows looking sound.
{"compute-benchmarks", "A(api=l0),1,2,1%,1,3,[GPU],[us]\n\n[  FAILED  ] Test/A.0\nFAILED assertion EXPECT_X(y)\nB(api=l0),1,2,1%,1,3,[GPU],[us]\n",
 "A(api=l0)|time 2\nB(api=l0)|time 2\ncompute-benchmarks|OUTPUT a check failed: \"[  FAILED  ] Test/A.0 FAILED assertion"},
{"compute-benchmarks", "Expected equality of these values:\n  a\nA(api=l0),NO_SUPPORT,NO_SUPPORT\n",
 "A(api=l0)|OUTPUT a check failed"},
{"compute-benchmarks", "A(api=l0)\nA(api=l0)  1  2  1%  1  3  [GPU]  [us]\nPlain  1  4  1%  1  5  [GPU]  [us]\nB(api=l0)\n",
 "A(api=l0)|time 2 us\nPlain|time 4 us\nB(api=l0)|OUTPUT"},
{"compute-benchmarks", "A(api=l0),0.000,0.000,0%,0,0,[CPU],hw instructions [count]\n",
 "A(api=l0)|OUTPUT metric instructions is 0, so this machine cannot count it"},
{"google-benchmark", R"~({"benchmarks": [{"name": "A", "real_time": 1, "CYCLES": 0, "items_per_second": Infinity}]}
)~", "A|real_time 1 ns\nA|OUTPUT metric CYCLES is 0\nA|OUTPUT items_per_second is \"Infinity\""},
{"hyperfine", "Warning: Ignoring non-zero exit code.\ncommand,mean,median\na,1,1\n", "a|time 1 s\nhyperfine|OUTPUT a command failed"},
{"nvbench", "Fail: Unexpected error: bad_alloc\nBenchmark,Device,Skipped\ncopy,,Yes\n", "nvbench|OUTPUT a benchmark threw\ncopy|SKIP"},
{"benchdnn", "Output template: perf,%0time%\nperf,0.5\n1:UNIMPLEMENTED __REPRO: --sum 4\n", "benchdnn|OUTPUT a problem failed"},
{"benchdnn", "Output template: perf,%0time%\nperf,0.5\ntests:3 passed:1 skipped:2 failed:0 listed:0\n",
 "benchdnn|time_less_2_skipped 0.5 ms lower"},
{"clpeak", "Backend: CUDA\nCUDA: driver init failed\nBackend: OpenCL\nDevice 0: d\nKernel launch latency (US)\ndispatch : 3.25\nFailed to allocate buffer\n",
 "kernel_launch_latency dispatch|time 3.25 us\nclpeak|OUTPUT clpeak reports an error: \"Failed to allocate"},

// Output from other versions of the tools.
{"clpeak", "Device: d\nInteger compute (GIOPS)\nint   : 1\nInteger char (8bit) compute (GIOPS)\nchar  : 2\n",
 "integer_compute int|throughput 1 GIOPS\ninteger_char_8bit_compute char|throughput 2 GIOPS"},
{"nvbench", "Benchmark,Device,Skipped,Samples,CPU Time (sec),GPU Time (sec),Samples,CPU Time (sec)\ng,0,No,9,2,1,,\nc,,No,,,,9,3\n",
 "g Device=0|gpu_time 1 s\nc|time 3 s lower"},
{"compute-benchmarks", "median;;testcase\n2.5;bw [GB/s];A(api=l0)\nERROR;ERROR;B(api=l0)\n",
 "A(api=l0)|bw 2.5 GB/s\nB(api=l0)|OUTPUT the test reports ERROR"},
};
// clang-format on

}  // namespace

std::span<const Example> Examples() { return kExamples; }

}  // namespace samerig::parsers
