"""The command line of scripts/bench."""

import argparse
import json
import math
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bench import built_in, check, gpu, loading, mnist, random_nets, recipe, speed, workers
from bench.data import load_split
from bench.errors import BenchError
from bench.paceline import Paceline
from bench.peer import AVX2_ENVIRONMENT, CACHE
from bench.report import Report, describe_setup, progress


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < kind(text) < math.inf:
            raise argparse.ArgumentTypeError(f"must be above 0, not {text}")
        return kind(text)

    return number


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("scripts/bench", description="See docs/benchmarks.md.")
    parser.set_defaults(device=None)
    modes = parser.add_subparsers(dest="mode", required=True)

    def add_mode(name: str, purpose: str, *numbers: tuple[str, float, str]) -> None:
        mode = modes.add_parser(name, help=purpose.replace("%", "%%"), description=purpose)
        threads = ("threads", len(os.sched_getaffinity(0)), "cores for every contestant")
        for flag, default, meaning in (*numbers, threads):
            kind, text = _positive(type(default)), f"{meaning} (default: {default})"
            mode.add_argument(f"--{flag}", type=kind, default=default, metavar="N", help=text)
        program = recipe.ROOT / "build" / "paceline"
        mode.add_argument("--paceline", type=Path, default=program, help="another build to run")
        details = CACHE / f"{name}.json"
        mode.add_argument("--json", type=Path, default=details, help=f"default: {details}")

    rounds = ("rounds", 5, "alternating rounds")
    timed = ("seconds", 1.0, "seconds timed in each round")
    effort = (
        rounds,
        timed,
        ("warmup", 1.0, "seconds that Paceline trains before each round"),
        ("screen", 0.5, "seconds timed for each variant when screening"),
    )
    add_mode("speed", "Training samples a second, beside PyTorch and JAX (the default)", *effort)
    draws = ("first", 1, "the first net's seed"), ("count", 20, "nets")
    add_mode("wide", "The same on nets drawn at random", *draws, *effort)
    budget = "budget", 1800.0, "seconds for the whole run"
    add_mode("gpu", "Speed and accuracy on the GPU and the CPU, beside both peers", *effort, budget)
    modes.choices["gpu"].add_argument(
        "nets", nargs="*", metavar="NET", help="default: all, and mnist"
    )
    for name in "speed", "wide", "gpu":
        mode = modes.choices[name]
        mode.add_argument("--precision", choices=["fp32", "bf16"], help="default: the recipe's")
        if name != "gpu":
            mode.add_argument("--avx2", action="store_true", help="hold every contestant to AVX2")
    add_mode("predict", "Prediction, beside ONNX Runtime", rounds, timed)
    modes.choices["predict"].add_argument("nets", nargs="*", default=["cntk", "lenet"])
    add_mode("interfaces", "Each feature through the command line, C++ and Python", rounds)
    add_mode("mnist", "The recipe mnist as a whole process, beside a PyTorch script", rounds)
    add_mode("seeds", "The test accuracy of the recipe mnist", ("count", 10, "seeds, from 0"))
    add_mode("loading", "Reading images and tables, beside torchvision and pandas", rounds)
    modes.choices["loading"].add_argument("photos", type=Path, help="JPEG folders, in splits")
    splits = ("first", 1001, "the first split's seed"), ("count", 30, "splits")
    add_mode("tables", "The recipes of paceline init, beside scikit-learn's MLP", *splits)
    add_mode("check", "Whether all three compute the same weights", ("steps", 3, "steps to train"))
    add_mode("recipes", "Time and accuracy of the built-in recipes, beside the published figures")
    modes.choices["recipes"].add_argument("names", nargs="*", metavar="RECIPE", help="default: all")
    add_mode(
        "workers",
        "A worker on each core, beside one process and PyTorch's DistributedDataParallel",
        rounds,
        ("seconds", 2.0, "seconds timed in each round"),
    )
    modes.choices["workers"].add_argument("nets", nargs="*", default=["cntk", "lenet"])
    counts = ("workers", 4, "workers"), ("seeds", 3, "seeds, from 0")
    add_mode("strategies", "The accuracy of each strategy, beside one worker's", *counts)
    add_mode("links", "Time to 99% on two hosts, over a fast and a slow link")
    add_mode("scaling", "The simulated speed of up to 64 workers")
    for name, variants in ("speed", []), ("wide", []), ("check", ["torch-eager", "jax-jit"]):
        mode = modes.choices[name]
        if name != "wide":
            mode.add_argument("nets", nargs="*", metavar="NET", help="a recipe's name or path")
        mode.add_argument("--device", choices=["cpu", "cuda"], help="of all (default: cpu)")
        mode.add_argument(
            "--variants",
            type=lambda text: text.split(","),
            default=variants,
            metavar="A,B",
            help=f"names or shell patterns (default: {','.join(variants) or 'all that can win'})",
        )
    return parser


def _recipes(nets: list[str], *folders: Path) -> list[Path]:
    every = [path for folder in folders for path in sorted(folder.glob("*.toml"))]
    return [recipe.locate(net) for net in nets] or every


def _effort(options: argparse.Namespace) -> speed.Effort:
    return speed.Effort(options.rounds, options.seconds, options.warmup, options.screen)


def _race(options: argparse.Namespace, paceline: Paceline, paths: list[Path]) -> Report:
    if options.avx2:
        if options.precision == "bf16":
            raise BenchError("AVX2 has no bf16: Paceline would run fp32, and the peers emulate it")
        os.environ.update(AVX2_ENVIRONMENT)
        paceline = replace(paceline, simd="avx2")
    return speed.run(paceline, paths, options.variants, _effort(options), options.precision)


def _run(options: argparse.Namespace, paceline: Paceline) -> Report:
    match options.mode:
        case "speed":
            return _race(options, paceline, _recipes(options.nets, recipe.NETS))
        case "wide":
            photos = load_split(paceline.data_folder("cifar10"), train=True)
            seeds = range(options.first, options.first + options.count)
            paths = [random_nets.write(seed, photos, CACHE / "wide") for seed in seeds]
            return _race(options, paceline, paths)
        case "gpu":
            paths = _recipes(options.nets) or [*_recipes([], recipe.NETS), gpu.MNIST]
            return gpu.run(paceline, paths, _effort(options), options.budget, options.precision)
        case "predict":
            from bench import predict  # Only this mode needs ONNX Runtime.

            return predict.run(paceline, _recipes(options.nets), options.rounds, options.seconds)
        case "interfaces":
            from bench import interfaces  # Only this mode needs the Python package.

            return interfaces.run(paceline, options.rounds)
        case "loading":
            return loading.run(paceline, options.photos, options.rounds)
        case "tables":
            from bench import tables  # Only this mode needs scikit-learn.

            return tables.run(paceline, range(options.first, options.first + options.count))
        case "check":
            paths = _recipes(options.nets, recipe.NETS, recipe.CHECKS)
            return check.run(paceline, paths, options.variants, options.steps)
        case "recipes":
            return built_in.run(paceline, options.names)
        case "workers":
            return workers.speed(paceline, _recipes(options.nets), options.rounds, options.seconds)
        case "strategies":
            return workers.accuracy(paceline, options.workers, options.seeds)
        case "links":
            return workers.links(paceline)
        case "scaling":
            return workers.scaling(paceline)
        case "mnist":
            return mnist.race(paceline, options.rounds)
    return mnist.seeds(paceline, options.count)


def _keep_to_cores(count: int) -> None:
    """Every contestant inherits the mask. It is the only limit that JAX follows."""
    cores = sorted(os.sched_getaffinity(0))
    if count > len(cores):
        raise BenchError(f"--threads {count} is more than the {len(cores)} cores at hand")
    os.sched_setaffinity(0, cores[:count])


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments or ["speed"])
    try:
        _keep_to_cores(options.threads)
        options.json.parent.mkdir(parents=True, exist_ok=True)
        paceline = Paceline(
            options.paceline.resolve(), options.threads, device=options.device or "cpu"
        )
        setup = describe_setup(paceline)
        report = _run(options, paceline)
        print(report.markdown, end="\n\n")
        print("; ".join(f"{key}: {value}" for key, value in setup.items()))
        for failure in report.failures:
            print(f"\nFailed: {failure}")
        details = {"arguments": arguments, "setup": setup, "failures": report.failures}
        options.json.write_text(json.dumps(details | report.details, indent=2) + "\n")
    except (BenchError, OSError) as error:
        progress(f"error: {error}")
        return 2
    progress(f"Details are in {options.json}")
    return 1 if report.failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
