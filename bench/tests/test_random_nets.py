import numpy as np

from bench import network, random_nets, recipe
from bench.data import Split, load_split
from bench.job import Job

NETS = [random_nets.draw(seed) for seed in range(300)]


def test_a_seed_always_gives_the_same_net():
    assert random_nets.draw(7) == NETS[7] != NETS[8]


def test_the_nets_span_the_stated_ranges():
    layers = [x for net in NETS for x in network.walk(network.resolve(net.layers, net.shape))]
    convs = [layer for layer in layers if layer.type == "conv"]
    units = [layer.output[0] for layer in layers if layer.type == "dense"]

    def span(values):
        return min(values), max(values)

    assert span([net.shape[0] for net in NETS]) == (1, 3)
    assert span([net.shape[1] for net in NETS]) == (16, 128)
    assert span([net.batch_size for net in NETS]) == (1, 1024)
    assert span([conv.output[0] for conv in convs]) == (6, 256)
    assert span(units) == (10, 4096)
    assert {conv.window.size[0] for conv in convs} == set(range(1, 8))
    assert {conv.window.stride[0] for conv in convs} == {1, 2}
    assert {layer.type for layer in layers} == set(network.LAYER_KEYS)
    assert {net.optimizer["type"] for net in NETS} == set(recipe.OPTIMIZER_DEFAULTS)


def test_a_written_net_reads_back_with_its_photos(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (5, 3, 32, 32), np.uint8)
    for seed, net in enumerate(NETS[:5]):
        read = recipe.load(random_nets.write(seed, Split(images, np.arange(5)), tmp_path))
        folder = tmp_path / read.data.source
        assert Job.plan(read, folder).layers == network.resolve(net.layers, net.shape)
        assert read.train.batch_size == net.batch_size
        corners = load_split(folder, train=True).images[:, :, 0, 0]
        np.testing.assert_array_equal(corners, images[:, : net.shape[0], 0, 0])
