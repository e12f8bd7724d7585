import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import gcsi_fast as gcsi

WEIGHT = np.random.default_rng(0).normal(size=(4, 7))
FLOAT, DOUBLE = TensorProto.FLOAT, TensorProto.DOUBLE


def build(nodes, inputs, outputs, **constants):
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info(*port) for port in inputs],
        [helper.make_tensor_value_info(*port) for port in outputs],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def layer(given=DOUBLE, returned=DOUBLE, x_shape=("n", 4), y_shape=("n", 7), weight=WEIGHT):
    """tanh(x @ weight)"""
    nodes = [
        helper.make_node("Cast", ["x"], ["wide"], to=DOUBLE),
        helper.make_node("MatMul", ["wide", "weight"], ["product"]),
        helper.make_node("Tanh", ["product"], ["result"]),
        helper.make_node("Cast", ["result"], ["y"], to=returned),
    ]
    return build(nodes, [("x", given, x_shape)], [("y", returned, y_shape)], weight=weight)


def single(operator, *others, **constants):
    node = helper.make_node(operator, ["x", *others], ["y"])
    return build([node], [("x", DOUBLE, ["n", 4])], [("y", DOUBLE, None)], **constants)


def load(model):
    return gcsi.OnnxModel(model.SerializeToString())


def points(rows):
    return np.random.default_rng(rows).normal(size=(rows, 4))


@pytest.mark.parametrize("given", [FLOAT, DOUBLE])
@pytest.mark.parametrize("returned", [FLOAT, DOUBLE])
def test_matches_numpy_at_every_batch_size(given, returned):
    model = load(layer(given, returned))
    assert (model.inputs, model.outputs) == (4, 7)
    tolerance = 1e-14 if given == returned == DOUBLE else 1e-6
    for rows in [0, 1, 2, 255, 256, 257, 1000]:
        x = points(rows)
        np.testing.assert_allclose(model(x), np.tanh(points(rows) @ WEIGHT), atol=tolerance, rtol=0)
        np.testing.assert_array_equal(x, points(rows))


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (layer(x_shape=(1, 4), y_shape=(1, 7)), lambda x: np.tanh(x @ WEIGHT)),
        (layer(y_shape=("n", "m")), lambda x: np.tanh(x @ WEIGHT)),
        (layer(y_shape=("n",), weight=WEIGHT[:, 0]), lambda x: np.tanh(x @ WEIGHT[:, :1])),
        (single("Identity"), lambda x: x),
    ],
    ids=["one row at a time", "open output width", "flat output", "output is the input"],
)
def test_accepts_the_shapes_that_exporters_write(model, expected):
    np.testing.assert_allclose(load(model)(points(300)), expected(points(300)), atol=1e-14)


TWO_INPUTS = build(
    [helper.make_node("Add", ["a", "b"], ["y"])],
    [("a", DOUBLE, ["n", 4]), ("b", DOUBLE, ["n", 4])],
    [("y", DOUBLE, ["n", 4])],
)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (layer(x_shape=("n", "d")), r"input has shape \(\?, \?\).*d fixed"),
        (layer(x_shape=(32, 4), y_shape=(32, 7)), r"input has shape \(32, 4\).*dynamic"),
        (layer(x_shape=("n", 2, 4), y_shape=None), r"input has shape \(\?, 2, 4\)"),
        (layer(given=TensorProto.INT64), "input is not a tensor of float32"),
        (layer(returned=TensorProto.INT64), "output is not a tensor of float32"),
        (TWO_INPUTS, r"2 input\(s\)"),
        (single("Transpose"), r"output has shape \(4, 1\)"),
        (single("ReduceSum"), r"output has shape \(1, 1\) for 3 row"),
        (single("Reshape", "shape", shape=[1, 4]), "cannot run it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refuses_other_graphs_quietly(model, message, capfd):
    with pytest.raises(gcsi.InputError, match=message):
        load(model)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("content", [b"", b"well,x,y\n", layer().SerializeToString()[:200]])
def test_refuses_a_damaged_file_by_name(content, tmp_path):
    (tmp_path / "broken.onnx").write_bytes(content)
    with pytest.raises(gcsi.InputError, match=r"broken\.onnx: ONNX Runtime cannot run it"):
        gcsi.OnnxModel(tmp_path / "broken.onnx")
    with pytest.raises(gcsi.InputError, match="cannot run it"):
        gcsi.OnnxModel(content)


def test_refuses_a_missing_file(tmp_path):
    with pytest.raises(gcsi.InputError, match=r"absent\.onnx: there is no such file"):
        gcsi.OnnxModel(tmp_path / "absent.onnx")


def test_reads_a_file_with_metadata_and_weights_beside_it(tmp_path):
    graph, path = layer(), tmp_path / "modèle 水.onnx"
    helper.set_model_props(graph, {"format_version": "1", "unit": "µg/L"})
    onnx.save(graph, path, save_as_external_data=True, location="weights", size_threshold=0)
    model = gcsi.OnnxModel(str(path))
    np.testing.assert_allclose(model(points(5)), np.tanh(points(5) @ WEIGHT), atol=1e-14)
    assert model.metadata == {"format_version": "1", "unit": "µg/L"}
    assert load(layer()).metadata == {}


def test_refuses_rows_of_the_wrong_width():
    with pytest.raises(ValueError, match=r"shape \(n, 4\)"):
        load(layer())(np.zeros((2, 5)))


def test_threads_and_concurrent_callers_do_not_change_the_result():
    model, x = load(layer(FLOAT, FLOAT)), points(20_001)
    alone = model(x, threads=1)
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda threads: model(x, threads=threads), [1, 2, 3] * 4):
            np.testing.assert_array_equal(result, alone)


def run_script(script, folder, **variables):
    (folder / "model.onnx").write_bytes(layer().SerializeToString())
    subprocess.run(
        [sys.executable, "-c", script], cwd=folder, env=os.environ | variables, check=True
    )


@pytest.mark.parametrize("ours_first", [True, False])
def test_agrees_with_the_python_package_whichever_loads_first(ours_first, tmp_path):
    loads = [
        "ours = gcsi.OnnxModel('model.onnx')",
        "import onnxruntime; theirs = onnxruntime.InferenceSession('model.onnx')",
    ]
    script = [
        "import numpy as np, gcsi_fast as gcsi",
        *(loads if ours_first else loads[::-1]),
        "x = np.linspace(-1, 1, 40).reshape(10, 4)",
        "assert np.array_equal(ours(x), theirs.run(None, {'x': x})[0])",
    ]
    run_script("\n".join(script), tmp_path, ORT_DISABLE_TELEMETRY="1")


def test_telemetry_is_switched_off_before_the_library_loads(tmp_path):
    # The stand-in stops a library that would report before it can load.
    script = """
import os, sys
import gcsi_fast as gcsi
from gcsi_fast import _core

load, loads = _core.onnx.Runtime, []
def checked_load(library):
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    loads.append(library)
    return load(library)
_core.onnx.Runtime = checked_load
gcsi.OnnxModel("model.onnx")([[1, 2, 3, 4]])
assert len(loads) == 1 and "onnxruntime" not in sys.modules
"""
    # Telemetry would keep its device identifier and its queue of events here.
    cache = tmp_path / "cache"
    cache.mkdir()
    run_script(script, tmp_path, ORT_DISABLE_TELEMETRY="0", XDG_CACHE_HOME=str(cache))
    assert not list(cache.iterdir())
