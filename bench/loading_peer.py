"""Loads data in one of the peers' ways, and prints the seconds that took after the imports."""

import sys
import time
from pathlib import Path

import pandas as pd
import torch
from torch.utils.data import DataLoader
from torchvision import datasets, io, transforms


def load_folders(root: Path, workers: int, with_pillow: bool) -> None:
    """Into bytes, as Paceline holds them."""
    options = (
        {"transform": transforms.PILToTensor()} if with_pillow else {"loader": io.decode_image}
    )
    for split in sorted(root.iterdir()):
        loader = DataLoader(datasets.ImageFolder(split, **options), 500, num_workers=workers)
        torch.cat([images for images, _ in loader])


def main(way: str, data: str, threads: str) -> None:
    start = time.perf_counter()
    if way.startswith("torchvision"):
        load_folders(Path(data), int(threads), with_pillow=way.endswith("pillow"))
    else:
        pd.read_csv(data, engine="pyarrow" if way.endswith("pyarrow") else "c")
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
