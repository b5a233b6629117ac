"""Rewrites an int8 model so that it needs less memory and time. Its results stay the same, bit for bit."""

import json
from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, helper, numpy_helper

from mercury_bot.search.worker.onnx_model import MODEL_FILE, TABLE_FILE, TOKEN_ROWS
from mercury_bot.search.worker.onnx_tokenizer import split_tokenizer

# These mask nothing but padding. Some other kinds also mask distant tokens.
FULL_ATTENTION = ("bert", "roberta", "xlm-roberta")


def trim(source: Path, target: Path) -> None:
    split_tokenizer(target)
    model = onnx.load(target / MODEL_FILE)
    _move_table(model.graph, target / TABLE_FILE)
    if json.loads((source / "config.json").read_bytes()).get("model_type") in FULL_ATTENTION:
        _skip_masking(model.graph)
    _remove_unused(model.graph)
    onnx.save(model, target / MODEL_FILE)


def _move_table(graph: GraphProto, file: Path) -> None:
    """Moves the tokens' vectors, which are most of a model, to a file. A text's rows become an input."""
    weights = {each.name: each for each in graph.initializer}
    lookups = [
        node
        for node in graph.node
        if node.op_type == "Gather" and node.input[0] in weights and node.input[1] == "input_ids"
    ]
    if len(lookups) == 1:
        node, table = lookups[0], weights[lookups[0].input[0]]
        np.save(file, numpy_helper.to_array(table))
        shape = ["texts", "tokens", *table.dims[1:]]
        graph.input.append(helper.make_tensor_value_info(TOKEN_ROWS, table.data_type, shape))
        node.CopyFrom(helper.make_node("Identity", [TOKEN_ROWS], node.output))


def _skip_masking(graph: GraphProto) -> None:
    """Each text runs alone, with no padding. So its mask adds zeros, and no softmax has a NaN to replace."""
    makers = {name: node for node in graph.node for name in node.output}

    def is_made_by(name: str, operation: str) -> bool:
        return name in makers and makers[name].op_type == operation

    for node in graph.node:
        if node.op_type == "Softmax" and is_made_by(node.input[0], "Add"):
            scores, mask = makers[node.input[0]].input
            if is_made_by(mask, "Where"):
                node.input[0] = scores
        elif node.op_type == "Where":
            condition, _, weights = node.input
            if is_made_by(condition, "IsNaN") and is_made_by(weights, "Softmax"):
                node.CopyFrom(helper.make_node("Identity", [weights], node.output))


def _remove_unused(graph: GraphProto) -> None:
    used = {each.name for each in graph.output}
    for at in reversed(range(len(graph.node))):
        if used.isdisjoint(graph.node[at].output):
            del graph.node[at]
        else:
            used.update(graph.node[at].input)
    for at in reversed(range(len(graph.initializer))):
        if graph.initializer[at].name not in used:
            del graph.initializer[at]
