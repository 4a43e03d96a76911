"""Scripts under mpirun."""

import os
import re
import sys
from pathlib import Path

import pytest
from harness import ROOT, mpirun
from toys import MLP, assert_same_weights, clouds, train

import paceline

START = """
import sys
import paceline
from toys import MLP, clouds, train
"""


def launch(script):
    Path("train.py").write_text(START + script)
    tests = {"PYTHONPATH": str(Path(__file__).parent)}
    return mpirun(2, sys.executable, "train.py", env=os.environ | tests)


def steer(progress, control):
    control.learning_rate /= 2
    control.stop = progress.epoch == 3


def test_all_workers_follow_the_first_ones_callbacks():
    done = launch("""
def steer(progress, control):
    assert paceline.rank() == 0
    control.learning_rate /= 2
    control.stop = progress.epoch == 3

for _ in range(2):
    model = train(MLP, *clouds(), callbacks=[steer])
assert (model.run.workers, model.run.stop_reason, len(model.history)) == (2, "callback", 3)
model.save(f"{paceline.rank()}.safetensors")
""")
    assert done.returncode == 0, done.stderr
    assert Path("0.safetensors").read_bytes() == Path("1.safetensors").read_bytes()
    alone = train(MLP, *clouds(), callbacks=[steer])
    assert_same_weights(paceline.load("1.safetensors"), alone, 1e-5)


def test_workers_go_on_after_an_exception_that_all_had():
    done = launch("""
for rate in 1e30, 0.1, 1e30:
    try:
        print(train(MLP, *clouds(), learning_rate=rate).run.steps)
    except paceline.RunError:
        print("diverged")
""")
    assert done.returncode == 0, done.stderr
    assert (done.stdout.count("diverged"), done.stdout.count("40")) == (4, 2)


CAUGHT_BY_ONE = "try: train(MLP, *clouds(), epochs=-paceline.rank())\nexcept ValueError: pass\n"


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("train(MLP, *clouds(), callbacks=[lambda *_: 1 / 0])", "ZeroDivisionError"),
        ("train(MLP, *clouds(seed=paceline.rank()))", "differs from worker 0 in its training sam"),
        ("1 / (1 - paceline.rank())\ntrain(MLP, *clouds())", "ZeroDivisionError"),
        ("if paceline.rank() == 0: train(MLP, *clouds())", "worker 1 has ended"),
        (CAUGHT_BY_ONE, "worker 1 had an exception"),
        (CAUGHT_BY_ONE + "train(MLP, *clouds())", "worker 1 had an exception"),
    ],
)
def test_one_workers_fault_ends_the_job(script, message):
    done = launch(script)
    assert done.returncode != 0
    assert message in done.stderr


@pytest.mark.parametrize("example", ["data_parallel.py", "parameter_server.py"])
def test_the_examples_learn_fashion_mnist(example):
    done = mpirun(2, sys.executable, ROOT / "examples" / "python" / example)
    assert done.returncode == 0, done.stderr
    assert "workers 2" in done.stderr
    (accuracy,) = re.findall(r"accuracy (\S+)", done.stdout)
    assert float(accuracy) > 0.84
