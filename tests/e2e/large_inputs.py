"""Texts of about a given size, for the tests and benchmarks of limits."""

import json


def repeated(piece, size, separator=""):
    """`piece(i)` for as many i as fill `size`."""
    return separator.join(map(piece, range(max(1, size // (len(piece(1000)) + len(separator))))))


def google_json(size):
    """Repetitions of 100 benchmarks, each of which takes 7 ns."""
    def row(i):
        name = f"BM_Kernel/{i % 100}"
        return json.dumps({
            "name": name, "family_index": i % 100, "per_family_instance_index": 0,
            "run_name": name, "run_type": "iteration", "repetitions": 1000,
            "repetition_index": i // 100, "threads": 1, "iterations": 1000000, "real_time": 7.0,
            "cpu_time": 6.987654321, "time_unit": "ns"}, indent=2)
    return '{"context": {}, "benchmarks": [' + repeated(row, size, ",\n") + "]}"


def google_csv(size):
    return "name,iterations,real_time,cpu_time,time_unit\n" + repeated(
        lambda i: f'"BM_Kernel/{i}/with_a_long_name",1000000,7,6.987654321,ns\n', size)


def pytest_json(size):
    """One test, with the time of every round."""
    rounds = repeated(lambda i: f"0.000{10**13 + i}", size, ",\n")
    return '{"benchmarks": [{"name": "t", "stats": {"median": 7, "data": [' + rounds + "]}}]}"


def empty_lists(size):
    """JSON packed with as many lists as fit in `size`."""
    return '{"benchmarks": [{"name": "t", "stats": {"median": 7}}], "x": [' + (
        "[]," * (size // 3) + "[]]}")


def clpeak_xml(size):
    def test(i):
        return f'<t{i} unit="gflops"><float>7</float><!-- {"a note " * 40} --></t{i}>\n'
    return f"<clpeak><platform><device>{repeated(test, size)}</device></platform></clpeak>"


def timed_lines(size):
    return repeated(lambda i: f"step {i} of a benchmark that has much to say: time=7\n", size)


def suite_yaml(size):
    return "benchmarks:\n" + repeated(
        lambda i: f"  - name: kernel/{i}\n    command: ./bench --size {i} --threads 4\n", size)


def dashboard_json(size):
    """Nightly runs of 100 results."""
    def run(night):
        results = [{"label": f"kernel {i}", "value": 7, "unit": "ms", "command": ["--flag"] * 40}
                   for i in range(100)]
        return json.dumps({"name": "Nightly", "git_hash": f"{night:09}", "results": results,
                           "date": f"2025-07-01T{night // 60:02}:{night % 60:02}:00+00:00"})
    return '{"runs": [' + repeated(run, size, ",") + "]}"


def perf_script(size):
    """Samples that all have different stacks."""
    return repeated(lambda i: "app\n" + "".join(
        f"\t7f00 solver::step<{i + depth}>(int) (/lib/app)\n" for depth in range(20)) + "\n", size)
