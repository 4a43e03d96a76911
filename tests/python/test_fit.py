"""paceline.fit beside PyTorch's own training."""

import copy
import os
import signal

import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from torch import nn, optim

import paceline
from paceline.pytorch import Residual

IN_ORDER = {"batch_size": 16, "overrides": {"data.sampler": "in_order"}, "progress": False}


def conv_net():
    tanh = nn.Tanh()
    return nn.Sequential(
        nn.Sequential(nn.Conv2d(3, 8, 3, padding="same", bias=False), nn.BatchNorm2d(8), tanh),
        nn.MaxPool2d(3, 2, padding=1, ceil_mode=True),
        Residual(nn.Sequential(nn.Conv2d(8, 8, (1, 3), padding=(0, 1)), nn.GELU())),
        nn.Identity(),
        nn.Conv2d(8, 6, 2, padding="valid"),
        nn.AvgPool2d(2, padding=1),
        nn.Flatten(),
        nn.Linear(24, 10, bias=False),
        nn.BatchNorm1d(10, momentum=0.3),
        tanh,
        nn.Linear(10, 4),
        nn.LogSoftmax(1),
    )


def train_in_torch(net, optimizer, loss, x, y, epochs):
    for _ in range(epochs):
        for inputs, labels in zip(x.split(16), y.split(16), strict=True):
            optimizer.zero_grad()
            loss(net(inputs), labels).backward()
            optimizer.step()


def assert_trains_alike(net, make_optimizer, x, y, loss):
    twin, start = copy.deepcopy(net), copy.deepcopy(net.state_dict())
    losses = {"cross_entropy": F.cross_entropy, "mse": lambda out, y: F.mse_loss(out[:, 0], y)}
    train_in_torch(twin, make_optimizer(twin), losses[loss], x, y, 2)
    model = paceline.fit(net, x, y, loss=loss, optimizer=make_optimizer(net), epochs=2, **IN_ORDER)
    for name, expected in twin.state_dict().items():
        moved = (expected - start[name]).abs().max()
        assert (net.state_dict()[name] - expected).abs().max() <= 0.01 * moved + 1e-6, name
    assert net.training
    return model


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def test_a_conv_net_ends_where_pytorch_would_leave_it():
    # Only three of the four classes occur.
    net, x, y = conv_net(), 5 + torch.randn(56, 3, 7, 6), torch.arange(56) % 3

    def sgd(net):
        return optim.SGD(net.parameters(), 0.02, momentum=0.9, nesterov=True, weight_decay=0.01)

    model = assert_trains_alike(net, sgd, x, y, "cross_entropy")
    probabilities = torch.from_numpy(model.predict_proba(x))
    torch.testing.assert_close(probabilities, net.eval()(x).exp(), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "kind", [optim.SGD, optim.Adam, optim.AdamW, optim.Adagrad, optim.Adadelta]
)
def test_a_regression_does_so_under_each_optimizer(kind):
    net, x = nn.Sequential(nn.Linear(5, 8), nn.Sigmoid(), nn.Linear(8, 1)), torch.randn(56, 5)
    assert_trains_alike(net, lambda net: kind(net.parameters()), x, 10 + 3 * x[:, 0], "mse")


def test_weights_that_pytorch_would_leave_alone_stay():
    net = nn.Sequential(nn.Linear(5, 8), nn.Tanh(), nn.Linear(8, 8), nn.Linear(8, 3))
    net[3].bias.requires_grad_(False)
    x, y = torch.randn(56, 5), torch.arange(56) % 3
    assert_trains_alike(net, lambda net: optim.AdamW(net[2:].parameters()), x, y, "cross_entropy")


def test_bytes_and_sizes_that_hide_the_channels_mean_what_they_do_to_the_module():
    net = nn.Sequential(nn.Conv2d(6, 4, 3), nn.AdaptiveAvgPool2d(1), nn.Flatten())
    x, y = torch.randint(0, 9, (20, 6, 6, 6), dtype=torch.uint8), torch.arange(20) % 4
    model = paceline.fit(net, x, y, validation=(x, y), progress=False)
    loss = F.cross_entropy(net(x.float()), y).item()
    assert model.run.validation.loss == pytest.approx(loss, rel=1e-4)


def test_a_frames_columns_are_matched_by_name():
    frame, y = pd.DataFrame(torch.randn(56, 3).numpy(), columns=list("abc")), torch.arange(56) % 2
    net = nn.Sequential(nn.Linear(3, 2))
    model = paceline.fit(net, frame, y, test=(frame[list("cba")], y), progress=False)
    assert model.run.test.loss == pytest.approx(model.evaluate(frame.to_numpy(), y).loss)


def test_ctrl_c_leaves_the_module_with_what_it_has_learned():
    net = nn.Sequential(nn.Linear(5, 3))
    x, y = torch.randn(56, 5), torch.arange(56) % 3
    with pytest.raises(KeyboardInterrupt) as caught:
        paceline.fit(net, x, y, callbacks=[lambda *_: os.kill(os.getpid(), signal.SIGINT)])
    assert net[0].bias.tolist() == caught.value.model.weights["0.bias"].tolist()


class Doubled(nn.ReLU):
    def forward(self, x):
        return 2 * x


def hooked():
    layer = nn.ReLU()
    layer.register_forward_hook(lambda *_: None)
    return layer


def masked():
    layer = nn.Conv2d(4, 4, 1)
    layer.weight.register_hook(torch.zeros_like)
    return layer


def patched():
    layer = nn.ReLU()
    layer.forward = torch.abs
    return layer


def tied():
    pair = nn.Sequential(nn.Conv2d(4, 4, 1), nn.Conv2d(4, 4, 1))
    pair[1].weight.data = pair[0].weight.data
    return pair


SHARED = nn.Conv2d(4, 4, 1)


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (nn.SiLU(), "layer 1, SiLU: Paceline has no such layer"),
        (nn.Sequential(nn.ReLU(), nn.Dropout2d()), "layer 1.1, Dropout2d"),
        (Doubled(), "layer 1, Doubled"),
        (hooked(), "hooks"),
        (masked(), "weight has hooks"),
        (patched(), "forward of its own"),
        (tied(), "shares its weight"),
        (nn.Conv2d(4, 4, 1, groups=2), "groups must be 1"),
        (nn.Conv2d(4, 4, 1, dilation=2), "dilation"),
        (nn.Conv2d(4, 4, 3, padding=1, padding_mode="reflect"), "padding_mode"),
        (nn.AvgPool2d(3, 1, 1, count_include_pad=False), "count_include_pad"),
        (nn.GELU("tanh"), "approximate"),
        (nn.BatchNorm2d(4, affine=False), "affine"),
        (nn.BatchNorm2d(4, momentum=None), "momentum"),
        (nn.BatchNorm2d(4).eval(), "eval mode"),
        (nn.Linear(5, 5), "needs a Flatten"),
        (nn.Softmax(1), "leave it out"),
        (nn.Sequential(SHARED, SHARED), "shares its weight"),
        (Residual(nn.Sequential(nn.Dropout(0), nn.ReLU(inplace=True))), "in place"),
        (nn.Conv2d(9, 4, 1), "does not take x"),
    ],
)
def test_a_layer_that_would_compute_otherwise_is_named(layer, message):
    net = nn.Sequential(nn.Conv2d(3, 4, 1), layer, nn.Flatten(), nn.Linear(100, 2))
    with pytest.raises(paceline.InputError, match=message):
        paceline.fit(net, torch.randn(8, 3, 5, 5), torch.arange(8) % 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda net: {"optimizer": optim.RMSprop(net.parameters())}, "RMSprop"),
        (lambda net: {"optimizer": optim.Adam(net.parameters(), amsgrad=True)}, "amsgrad"),
        (lambda net: {"optimizer": optim.SGD(nn.Linear(1, 1).parameters())}, "no weight"),
        (lambda net: {"overrides": {"data.normalize": "standard"}}, "would not follow"),
    ],
)
def test_so_is_such_an_option(options, message):
    net = nn.Sequential(nn.Linear(5, 2))
    with pytest.raises(paceline.InputError, match=message):
        paceline.fit(net, torch.randn(8, 5), torch.arange(8) % 2, **options(net))
