"""The recipes of `paceline init` beside scikit-learn's MLP, on scikit-learn's own tables."""

import warnings
from pathlib import Path
from statistics import mean, stdev
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn import datasets
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench.paceline import Paceline
from bench.report import Report, markdown_table, progress

TABLES = {
    "wine": datasets.load_wine,
    "breast cancer": datasets.load_breast_cancer,
    "digits": datasets.load_digits,
    "diabetes": datasets.load_diabetes,
}
REGRESSIONS = {"diabetes"}

# The best of these on each table counts, which is chosen in hindsight on the test scores.
PEER_OPTIONS = {
    "defaults": {},
    "2,000 epochs": {"max_iter": 2000},
    "early stopping": {"max_iter": 2000, "early_stopping": True},
}


def _ours(paceline: Paceline, train: pd.DataFrame, test: pd.DataFrame) -> float:
    with TemporaryDirectory() as name:
        folder = Path(name)
        train.to_csv(folder / "train.csv", index=False)
        test.to_csv(folder / "test.csv", index=False)
        (folder / "my.toml").write_text(paceline.run("init", folder)["recipe"])
        scores = paceline.run("train", folder / "my.toml", "--out", folder / "run")["test"]
    return float(scores["r2"] if "r2" in scores else scores["accuracy"])


def _peer(options: str, train: pd.DataFrame, test: pd.DataFrame, regression: bool) -> float:
    net = (MLPRegressor if regression else MLPClassifier)(random_state=0, **PEER_OPTIONS[options])
    if regression:
        net = TransformedTargetRegressor(net, transformer=StandardScaler())
    with warnings.catch_warnings(action="ignore"):  # That it has not converged.
        model = make_pipeline(StandardScaler(), net).fit(train.iloc[:, :-1], train.iloc[:, -1])
    return float(model.score(test.iloc[:, :-1], test.iloc[:, -1]))


def _scores(paceline: Paceline, name: str, seeds: range) -> dict[str, list[float]]:
    frame, regression = TABLES[name](as_frame=True).frame, name in REGRESSIONS
    scores: dict[str, list[float]] = {who: [] for who in ("Paceline", *PEER_OPTIONS)}
    for seed in seeds:
        classes = None if regression else frame["target"]
        train, test = train_test_split(frame, test_size=0.25, random_state=seed, stratify=classes)
        scores["Paceline"].append(_ours(paceline, train, test))
        for options in PEER_OPTIONS:
            scores[options].append(_peer(options, train, test, regression))
    progress(f"{name}: " + ", ".join(f"{who} {mean(own):.4f}" for who, own in scores.items()))
    return scores


def _row(name: str, scores: dict[str, list[float]]) -> list[str]:
    best = max(PEER_OPTIONS, key=lambda options: mean(scores[options]))
    gains = [ours - theirs for ours, theirs in zip(scores["Paceline"], scores[best], strict=True)]
    error = stdev(gains) / len(gains) ** 0.5 if len(gains) > 1 else float("nan")
    means = (f"{mean(own):.4f}" for own in scores.values())
    return [
        f"{name}, {'R²' if name in REGRESSIONS else 'accuracy'}",
        *means,
        f"{mean(gains):+.4f} ± {error:.4f}",
    ]


def run(paceline: Paceline, seeds: range) -> Report:
    details = {name: _scores(paceline, name, seeds) for name in TABLES}
    header = [
        "Table",
        "Paceline",
        *(f"MLP, {options}" for options in PEER_OPTIONS),
        "Over the best",
    ]
    return Report(markdown_table(header, [_row(*entry) for entry in details.items()]), details)
