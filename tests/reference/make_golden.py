"""Writes golden.json and golden_schedules.json: what PyTorch makes of a few small nets, trained in
float64, and of its schedules.

The fixtures are committed so that the tests need no PyTorch. Run this again after changing a case.
"""

import json
import math
from pathlib import Path
from typing import Any

import torch
from torch import nn

Spec = dict[str, Any]

BATCH = 5
RATE_FACTORS = [0.5, 1.0, 1.0, 0.25]
OPTIMIZERS = {
    "sgd": torch.optim.SGD,
    "adam": torch.optim.Adam,
    "adamw": torch.optim.AdamW,
    "adagrad": torch.optim.Adagrad,
    "adadelta": torch.optim.Adadelta,
}


def spec(kind: str, **options: object) -> Spec:
    """A layer or optimizer. The options have the names of PyTorch's arguments."""
    return {"type": kind, **options}


def conv(outputs: int, kernel: list[int], **options: object) -> Spec:
    return spec("conv", outputs=outputs, kernel_size=kernel, **options)


def pool(kind: str, size: list[int], stride: list[int], **options: object) -> Spec:
    return spec(kind, kernel_size=size, stride=stride, **options)


def dense(outputs: int, **options: object) -> Spec:
    return spec("dense", outputs=outputs, **options)


def residual(layers: list[Spec], shortcut: list[Spec]) -> Spec:
    return spec("residual", layers=layers, shortcut=shortcut)


NETS: dict[str, Spec] = {
    "convolutions": {
        "input": [2, 9, 11],
        "layers": [
            conv(4, [3, 2], stride=[2, 1], padding=[1, 2]),
            spec("relu"),
            conv(3, [2, 4], padding="same", bias=False),
            spec("gelu"),
            conv(3, [1, 3], stride=[2, 3], padding=[2, 0]),
            dense(4),
        ],
        "optimizer": spec("sgd", lr=0.05, momentum=0.9, nesterov=True, weight_decay=0.01),
    },
    "max_pools": {
        "input": [1, 13, 12],
        "layers": [
            conv(3, [3, 3], padding="same"),
            pool("max_pool", [3, 2], [1, 2], padding=[1, 1]),
            spec("tanh"),
            pool("max_pool", [2, 2], [2, 2], ceil_mode=True),
            pool("max_pool", [2, 3], [2, 2], padding=[1, 1], ceil_mode=True),
            dense(3, bias=False),
        ],
        "optimizer": spec("adam", lr=0.01, betas=[0.7, 0.9], eps=1e-4, weight_decay=0.1),
        "label_smoothing": 0.1,
    },
    "tied_maxima": {
        "input": [2, 4, 6],
        "layers": [conv(2, [1, 1]), pool("max_pool", [2, 3], [2, 3]), dense(3)],
        "optimizer": spec("sgd", lr=0.1),
        "zeroed": "0.weight",
    },
    "average_pools": {
        "input": [2, 14, 11],
        "layers": [
            conv(3, [1, 1]),
            pool("avg_pool", [3, 4], [2, 2], padding=[1, 1], ceil_mode=True),
            spec("sigmoid"),
            pool("avg_pool", [2, 3], [1, 1], padding=[0, 1]),
            pool("avg_pool", [2, 3], [2, 2], padding=[1, 0], ceil_mode=True),
            spec("global_avg_pool"),
            dense(5),
        ],
        "optimizer": spec("adamw", lr=0.02, betas=[0.9, 0.999], eps=1e-6, weight_decay=0.2),
    },
    "residuals": {
        "input": [3, 6, 5],
        "layers": [
            spec("batch_norm", eps=1e-3, momentum=0.3),
            residual(
                [
                    conv(4, [3, 3], stride=[2, 2], padding=[1, 1], bias=False),
                    spec("batch_norm"),
                    residual([spec("relu"), conv(4, [3, 3], padding=[1, 1])], []),
                ],
                [conv(4, [1, 1], stride=[2, 2]), spec("batch_norm")],
            ),
            residual([], []),
            residual([dense(6), spec("tanh")], [spec("global_avg_pool"), dense(6)]),
        ],
        "optimizer": spec("sgd", lr=0.03, momentum=0.5),
        "label_smoothing": 0.3,
    },
    "flat_features": {
        "input": [7],
        "layers": [
            dense(9),
            spec("batch_norm"),
            spec("gelu"),
            spec("flatten"),
            residual([], [dense(9), spec("sigmoid")]),
            dense(2),
        ],
        "optimizer": spec("adagrad", lr=0.05, eps=1e-3, weight_decay=0.05),
    },
    "ends_on_an_image": {
        "input": [2, 5, 4],
        "layers": [conv(5, [2, 2]), spec("relu"), conv(4, [1, 1]), spec("global_avg_pool")],
        "optimizer": spec("adadelta", lr=0.8, rho=0.6, eps=1e-4, weight_decay=0.02),
    },
    "squared_error": {
        "input": [6],
        "layers": [
            dense(5, rate_multiplier=[0.5, 2], decay_multiplier=[3, 0]),
            spec("batch_norm", rate_multiplier=[2, 0]),
            dense(4),
        ],
        "optimizer": spec("adamw", lr=0.02, eps=1e-3, weight_decay=0.2),
        "loss": "mse",
        "clip_norm": 0.3,
    },
    "clipped_values": {
        "input": [6],
        "layers": [dense(5, decay_multiplier=[2, 0.5]), spec("tanh"), dense(3)],
        "optimizer": spec("sgd", lr=0.1, momentum=0.8, weight_decay=0.1),
        "clip_value": 0.05,
    },
}

SCHEDULE_STEPS = 20
# A recipe's [schedule] table, and the scheduler that it stands for.
SCHEDULES: dict[str, tuple[str, Spec]] = {
    "type = 'step', unit = 'step', step_size = 6": ("StepLR", {"step_size": 6}),
    "type = 'step', unit = 'step', milestones = [3, 11], gamma = 0.5": (
        "MultiStepLR",
        {"milestones": [3, 11], "gamma": 0.5},
    ),
    "type = 'exponential', unit = 'step', gamma = 0.8": ("ExponentialLR", {"gamma": 0.8}),
    "type = 'cosine'": ("CosineAnnealingLR", {"T_max": SCHEDULE_STEPS}),
    "type = 'one_cycle'": ("OneCycleLR", {"max_lr": 1, "total_steps": SCHEDULE_STEPS}),
    "type = 'one_cycle', warmup = 0.42, div_factor = 4, base_momentum = 0.5": (
        "OneCycleLR",
        {
            "max_lr": 1,
            "total_steps": SCHEDULE_STEPS,
            "pct_start": 0.42,
            "div_factor": 4,
            "base_momentum": 0.5,
        },
    ),
}


class Residual(nn.Module):
    def __init__(self, layers: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.layers = layers
        self.shortcut = shortcut

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return torch.add(self.layers(values), self.shortcut(values))


def options_of(entry: Spec) -> Spec:
    ours = ("type", "outputs", "rate_multiplier", "decay_multiplier")
    return {key: value for key, value in entry.items() if key not in ours}


def make_layer(layer: Spec, example: torch.Tensor) -> nn.Module:
    channels, options = example.shape[1], options_of(layer)
    match layer["type"]:
        case "conv":
            return nn.Conv2d(channels, layer["outputs"], **options)
        case "dense":
            return nn.Linear(channels, layer["outputs"], **options)
        case "batch_norm":
            return (nn.BatchNorm2d if example.dim() == 4 else nn.BatchNorm1d)(channels, **options)
        case "global_avg_pool":
            return nn.AdaptiveAvgPool2d(1)
        case "residual":
            return Residual(
                make_net(layer["layers"], example), make_net(layer["shortcut"], example)
            )
    modules: dict[str, type[nn.Module]] = {
        "max_pool": nn.MaxPool2d,
        "avg_pool": nn.AvgPool2d,
        "relu": nn.ReLU,
        "tanh": nn.Tanh,
        "sigmoid": nn.Sigmoid,
        "gelu": nn.GELU,
        "flatten": nn.Flatten,
    }
    return modules[layer["type"]](**options)


def make_net(layers: list[Spec], example: torch.Tensor) -> nn.Sequential:
    net = nn.Sequential()
    for layer in layers:
        if layer["type"] == "dense" and net(example).dim() == 4:
            net.append(nn.Flatten())
        net.append(make_layer(layer, net(example)))
    return net


def wave(shape: list[int], phase: int) -> torch.Tensor:
    """Irregular values within ±1. golden_test.cpp has the same formula."""
    values = [math.sin(phase + 0.375 * index * index) for index in range(math.prod(shape))]
    return torch.tensor(values).reshape(shape)


def set_starting_values(tensors: dict[str, torch.Tensor], zeroed: str | None) -> None:
    for phase, (name, tensor) in enumerate(tensors.items()):
        offset = 1 if name.endswith("running_var") else 0
        tensor.copy_(offset + wave(list(tensor.shape), phase) / 2)
        if name == zeroed:
            tensor.zero_()


def digest(tensor: torch.Tensor) -> list[float]:
    """Projections on a few directions, which any changed or misplaced value alters."""
    return [float((tensor * wave(list(tensor.shape), phase)).sum()) for phase in (1, 2)]


def parameter_groups(case: Spec, net: nn.Sequential) -> list[Spec]:
    """Multipliers are read only from nets with no residual and no implied flatten."""
    groups = []
    for name, tensor in net.named_parameters():
        index, side = int(name.split(".")[0]), int(name.endswith("bias"))
        layer = case["layers"][index] if len(net) == len(case["layers"]) else {}
        rate, decay = (layer.get(f"{key}_multiplier", [1, 1])[side] for key in ("rate", "decay"))
        decay *= case["optimizer"].get("weight_decay", 0)
        tensor.requires_grad_(rate > 0)
        groups.append({"params": [tensor], "multiplier": rate, "weight_decay": decay})
    return groups


def loss_of(case: Spec, outputs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    if case.get("loss") == "mse":
        return nn.MSELoss()(outputs, torch.eye(outputs.shape[1])[labels])
    return nn.CrossEntropyLoss(label_smoothing=case.get("label_smoothing", 0.0))(outputs, labels)


def train(case: Spec) -> Spec:
    batch_shape = [BATCH, *case["input"]]
    net = make_net(case["layers"], torch.zeros(batch_shape))
    classes = net(torch.zeros(batch_shape)).shape[1]
    tensors = {name: t for name, t in net.state_dict().items() if t.is_floating_point()}
    set_starting_values(tensors, case.get("zeroed"))
    settings = case["optimizer"]
    optimizer = OPTIMIZERS[settings["type"]](parameter_groups(case, net), **options_of(settings))
    losses = []
    for step, factor in enumerate(RATE_FACTORS):
        labels = (torch.arange(BATCH) + step) % classes
        loss = loss_of(case, net(wave(batch_shape, step)).flatten(1), labels)
        optimizer.zero_grad()
        loss.backward()
        if "clip_norm" in case:
            nn.utils.clip_grad_norm_(net.parameters(), case["clip_norm"])
        if "clip_value" in case:
            nn.utils.clip_grad_value_(net.parameters(), case["clip_value"])
        for group in optimizer.param_groups:
            group["lr"] = settings["lr"] * factor * group["multiplier"]
        optimizer.step()
        losses.append(loss.item())
    return {
        "batch": BATCH,
        "rate_factors": RATE_FACTORS,
        "losses": losses,
        "logits": net.eval()(wave(batch_shape, -1)).flatten().tolist(),
        "tensors": {
            name: {"shape": list(tensor.shape), "digest": digest(tensor)}
            for name, tensor in tensors.items()
        },
    }


def follow_schedule(name: str, options: Spec) -> Spec:
    optimizer = torch.optim.SGD([nn.Parameter(torch.zeros(1))], lr=1)
    scheduler = getattr(torch.optim.lr_scheduler, name)(optimizer, **options)
    rates, momenta = [], []
    for _ in range(SCHEDULE_STEPS):
        rates.append(optimizer.param_groups[0]["lr"])
        momenta.append(optimizer.param_groups[0]["momentum"])
        optimizer.step()
        scheduler.step()
    return {"rates": rates, "momenta": momenta}


def write(name: str, cases: list[Spec]) -> None:
    lines = ",\n".join(json.dumps(case) for case in cases)
    Path(__file__).with_name(name).write_text(f"[\n{lines}\n]\n")


def main() -> None:
    torch.set_default_dtype(torch.float64)
    write("golden.json", [{"name": name, **case, **train(case)} for name, case in NETS.items()])
    schedules = [{"keys": keys, **follow_schedule(*call)} for keys, call in SCHEDULES.items()]
    write("golden_schedules.json", schedules)


if __name__ == "__main__":
    main()
