"""Progress lines, Markdown tables and the description of the machine."""

import platform
import re
import sys
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from bench.paceline import Paceline
from bench.recipe import Table


@dataclass(frozen=True)
class Report:
    markdown: str
    details: Table
    failures: list[str] = field(default_factory=list)


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def markdown_table(header: list[str], rows: list[list[str]]) -> str:
    cells = [[cell.replace("|", "\\|") for cell in row] for row in (header, *rows)]
    cells.insert(1, ["---"] * len(header))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _processor() -> str:
    """Virtual machines give a vague name, so the family and model follow it."""
    info = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    if "model name" not in info or "cpu family" not in info:
        return platform.machine()
    return f"{info['model name']} (family {info['cpu family']}, model {info['model']})"


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"


def describe_setup(paceline: Paceline) -> dict[str, str]:
    return {
        "processor": _processor(),
        "threads": str(paceline.threads),
        "Paceline": paceline.version().split()[-1],
        "PyTorch": _version("torch"),
        "JAX": _version("jax"),
        "Python": platform.python_version(),
    }
