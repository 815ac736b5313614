"""The shipped suites on fake Intel cards, with stand-ins for their programs."""

import pytest

from harness import gating
from test_gpus import FakeMachine


def join_intel(lab, work, model):
    """The agent has the second of two cards, each of two tiles."""
    rig = FakeMachine(work, "m1")
    rig.put("intel", hierarchy="FLAT", driver="0x01037B06")
    for card, address in enumerate(("0000:29:00.0", "0000:3a:00.0")):
        rig.put(f"intel/{card}", name=model, pci=address, tiles=2)
        device = rig.path / "sys/bus/pci/devices" / address
        folder = rig.path / f"sys/class/drm/card{card}"
        for made in (device, folder):
            made.mkdir(parents=True)
        (device / "driver").symlink_to("../xe")
        (folder / "device").symlink_to(device)
    rig.env.update(ZE_AFFINITY_MASK="2,3", ZE_FLAT_DEVICE_HIERARCHY=None)
    rig.join(lab)


@pytest.mark.parametrize("model, native", [("Intel(R) Data Center GPU Max 1550", False),
                                           ("Intel(R) Arc(TM) B580 Graphics", True)])
def test_one_tile_is_measured_and_native_graphs_only_where_they_work(lab, work, model, native):
    join_intel(lab, work, model)
    program = """#!/bin/sh
        case "$SAMERIG_DEVICE_MODEL $*" in *Max*EmulateGraphs=0*|*Max*SubmitGraphMulti*) exit 9
        esac
        case "$ZE_FLAT_DEVICE_HIERARCHY $ZE_AFFINITY_MASK" in "FLAT "[02]) ;; *) exit 8; esac
        echo 'T(api=l0),4.250,4.250,1%,4,5,[CPU],[us]'"""
    build = work.build("build", {"bin/graph_api_benchmark_l0": program,
                                 "bin/torch_benchmark_l0": program})
    chosen = ("_l0 (SubmitGraph( native recording)? numKernels:4 ioq 1 measureCompletion 0"
              "|KernelSubmitGraphMultiQueue KernelsPerQueue 10)$")
    report = lab.json("run", "compute-benchmarks", "--target", "level_zero", "--filter", chosen,
                      "--base", build, "--candidate", build)
    assert (len(gating(report)), len(report["skipped"])) == ((3, 0) if native else (1, 2))


@pytest.mark.parametrize("test", ["SinKernelGraph graphs:1, .*:5",
                                  "SubmitGraph numKernels:4 ioq 1 measureCompletion 0"])
def test_only_the_adapter_that_can_is_asked_to_record_natively(lab, work, test):
    join_intel(lab, work, "Intel(R) Arc(TM) B580 Graphics")
    build = work.build("build", {"bin/graph_api_benchmark_sycl": """#!/bin/sh
        for last; do :; done
        echo "T(api=sycl),1,1${last#--UseNativeRecording=},1%,4,5,[CPU],[us]"
    """})
    targets = {"level_zero": 10, "level_zero_v2": 11, "opencl": 10}
    report = lab.json("run", "compute-benchmarks", *(f"--target={name}" for name in targets),
                      "--filter", f"_sycl {test}$", "--candidate", build)
    assert {result["target"]: result["candidate"]["median"] for result in report["results"]
            if result["metric"] == "time"} == targets


def test_one_tick_of_sycl_benchs_timer_is_no_regression(cli, work):
    def build(seconds):
        return {"bin/mol_dyn": "#!/bin/sh\necho '# Benchmark name,Verification,run-time-median\n"
                               f"MolecularDynamics,PASS,{seconds}' >results.csv"}

    run = ("run", "sycl-bench", "--filter", "Molecular", "--on", "machine=*")
    cli(*run, *work.sides(build("0.000019"), build("0.000020")))
    cli(*run, *work.sides(build("0.000019"), build("0.000025")), code=1)
