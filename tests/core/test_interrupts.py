"""Ctrl-C stops compiled loops, which hold no GIL, within a second."""

import signal
import threading
import time

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import gcsi_fast as gcsi


def deep_model(layers):
    nodes = [helper.make_node("Gemm", ["x", "spread"], ["0"])]
    nodes += [helper.make_node("Gemm", [f"{i}", "same"], [f"{i + 1}"]) for i in range(layers)]
    nodes += [helper.make_node("Gemm", [f"{layers}", "spread"], ["y"], transB=1)]
    graph = helper.make_graph(
        nodes,
        "deep",
        [helper.make_tensor_value_info("x", TensorProto.DOUBLE, ["n", 1])],
        [helper.make_tensor_value_info("y", TensorProto.DOUBLE, ["n", 1])],
        [
            numpy_helper.from_array(np.ones((1, 256)), "spread"),
            numpy_helper.from_array(np.eye(256), "same"),
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return gcsi.OnnxModel(model.SerializeToString())


@pytest.mark.parametrize(
    "job",
    [
        lambda model: gcsi.minimize(model, [(0, 1)], iterations=1000, threads=1),
        lambda model: gcsi.minimize(model, [(0, 1)], iterations=1000, threads=2),
        lambda model: model(np.zeros((500_000, 1)), threads=2),
        lambda _: gcsi.latin_hypercube(20_000, [(0, 1)] * 40, space_filling=True),
    ],
    ids=["search", "search on two threads", "one long batch", "space-filling design"],
)
def test_ctrl_c_stops_a_long_job(job):
    model, delay = deep_model(layers=20), 0.2
    # A job started in the background inherits a handler that ignores the signal.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(delay, signal.raise_signal, [signal.SIGINT])
    start = time.perf_counter()
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            job(model)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
    assert time.perf_counter() - start < delay + 1
    assert model([[2]]) == 512


def test_progress_rises_and_can_stop_the_search():
    fractions = []

    def progress(fraction):
        fractions.append(fraction)
        if len(fractions) == 3:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        gcsi.minimize(deep_model(layers=1), [(0, 1)], iterations=100_000, progress=progress)
    assert 0 <= fractions[0] < fractions[2] < 1
