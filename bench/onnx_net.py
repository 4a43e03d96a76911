"""A net of convs, pools and dense layers as an ONNX model that gives probabilities."""

from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from bench.network import Layer
from bench.recipe import require_known
from bench.weights import Weights

OPERATORS = {
    "conv": "Conv",
    "dense": "Gemm",
    "max_pool": "MaxPool",
    "flatten": "Flatten",
    "relu": "Relu",
    "tanh": "Tanh",
    "sigmoid": "Sigmoid",
    "dropout": "Identity",
}
OPSET = 17


def _node(layer: Layer, source: str, weights: Weights) -> NodeProto:
    require_known("layer for ONNX", layer.type, OPERATORS)
    tensors = [name for role in ("weight", "bias") if (name := f"{layer.name}.{role}") in weights]
    window = layer.window
    placing = {
        "kernel_shape": window.size,
        "strides": window.stride,
        "pads": window.before + window.after,
    }
    settings: dict[str, dict[str, object]] = {
        "conv": {**placing},
        "max_pool": {**placing, "ceil_mode": int(window.ceil_mode)},
        "dense": {"transB": 1},
    }
    operator = OPERATORS[layer.type]
    return helper.make_node(
        operator, [source, *tensors], [layer.name], **settings.get(layer.type, {})
    )


def build(layers: list[Layer], weights: Weights) -> ModelProto:
    """Its input, "images", takes any number of preprocessed samples."""
    sources = ["images", *(layer.name for layer in layers)]
    nodes = [_node(layer, source, weights) for layer, source in zip(layers, sources, strict=False)]
    nodes.append(helper.make_node("Softmax", [sources[-1]], ["probabilities"]))
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["samples", *shape])]
        for name, shape in (("images", layers[0].input), ("probabilities", layers[-1].output))
    ]
    tensors = [numpy_helper.from_array(values, name) for name, values in weights.items()]
    graph = helper.make_graph(nodes, "net", *ends, tensors)
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])
