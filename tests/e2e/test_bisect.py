"""bisect of a batch, through reverts and with several causes."""

import pytest
from checkouts import Checkout
from harness import reported

BUILD = ["--build", "mkdir -p out; cp cost out/value", "--build-output", "out"]


def history(work, costs):
    repo = Checkout(work)
    return repo, [repo.commit({f"file{i}": ""}, cost=cost) for i, cost in enumerate(costs)]


@pytest.mark.parametrize("reverted", [130, 110])
def test_a_batch_is_enough_and_a_reverted_commit_is_passed_over(work, lab, reverted):
    lab.agent()
    repo, commits = history(work, [100] * 3 + [reverted] * 2 + [100] * 4 + [110])
    suite = work.suite(reported("other", "echo 1"), reported("a"))
    batch = lab.json("run", suite, "--base", f"git:{commits[0]}", *BUILD, cwd=repo.path, code=1)
    suite.unlink()
    found = lab.json("bisect", batch["batch"], cwd=repo.path)
    assert (found["commit"], found["unexplained"]) == (commits[9], 0)
    assert [(r["bad"], r["by"]["bad"]) for r in found["reverted"]] == [(commits[3], commits[5])]


def test_it_says_what_is_still_unexplained_and_runs_no_strangers_command(work, lab):
    lab.agent()
    repo, commits = history(work, [100, 100, 120, 120, 132, 132])
    suite = work.suite(reported("a"))
    batch = lab.json("run", suite, "--base", f"git:{commits[0]}", *BUILD, cwd=repo.path,
                     code=1)["batch"]
    elsewhere = {"cwd": repo.path, "env": {"SAMERIG_HOME": work.path / "elsewhere"}}
    asked = lab("bisect", batch, code=4, **elsewhere)
    assert f"give --build '{BUILD[1]}' --build-output out" in asked.stderr
    text = lab("bisect", batch, *BUILD, **elsewhere).stdout
    assert f"first bad commit is {commits[2]}" in text and "+10.0% is still unexplained" in text
    assert f"--good {commits[2][:12]} --bad {commits[5][:12]}" in text

    assert "--margin is for a suite" in lab("bisect", batch, "--margin", "5%", code=2).stderr
    assert "--good is required" in lab("bisect", suite, code=2).stderr
    repo.write(cost=150)
    dirty = lab.json("run", suite, *BUILD, cwd=repo.path, code=1)["batch"]
    message = lab("bisect", dirty, cwd=repo.path, code=2).stderr
    assert "uncommitted changes" in message and "give --bad COMMIT" in message


def test_a_stored_build_by_another_command_is_not_used(work, lab):
    lab.agent()
    repo, commits = history(work, [100] * 7 + [130] * 2)
    suite = work.suite(reported("a"))
    lab("run", suite, "--base", f"git:{commits[3]}", "--candidate", f"git:{commits[4]}",
        "--build", "echo 900 > value", cwd=repo.path)
    found = lab.json("bisect", suite, "--good", commits[0], "--bad", "main", *BUILD, cwd=repo.path)
    assert (found["commit"], found["reverted"]) == (commits[7], [])
