"""ONNX files as models, run by ONNX Runtime from C++."""

import functools
import importlib.util
import os
import sys
from pathlib import Path

from gcsi_fast import _core
from gcsi_fast.errors import InputError
from gcsi_fast.models import Model

_LIBRARY = {"win32": "onnxruntime.dll", "darwin": "libonnxruntime*.dylib"}.get(
    sys.platform, "libonnxruntime.so*"
)


class OnnxModel(Model):
    """An ONNX graph with one `(n, d)` input and one `(n, m)` output, in float32 or float64.

    `source` is the file's path or its content; `metadata` holds its custom metadata.
    """

    def __init__(self, source: str | os.PathLike[str] | bytes) -> None:
        graph = source if isinstance(source, bytes) else Path(source)
        if isinstance(graph, Path) and not graph.is_file():
            raise InputError(f"{graph}: there is no such file; give the path of an ONNX model")
        name = graph if isinstance(graph, Path) else "the ONNX model"
        runtime = _runtime()
        try:
            core = _core.onnx.OnnxModel(runtime, graph)
            self.metadata = core.metadata()
        except ValueError as error:
            raise InputError(
                f"{name}: {error}; export it with one (n, d) input and one (n, m) output, in "
                "float32 or float64, with d fixed and n either dynamic or 1"
            ) from None
        except RuntimeError as error:
            raise InputError(
                f"{name}: ONNX Runtime cannot run it ({str(error).strip()}); export it again, "
                "or upgrade onnxruntime"
            ) from None
        super().__init__(core)


@functools.cache
def _runtime() -> _core.onnx.Runtime:
    """The library inside the onnxruntime package, found without importing that."""
    package = importlib.util.find_spec("onnxruntime")
    folders = package.submodule_search_locations if package else None
    libraries = [path for folder in folders or [] for path in Path(folder, "capi").glob(_LIBRARY)]
    if not libraries:
        raise ImportError(f"found no onnxruntime/capi/{_LIBRARY}; run: pip install onnxruntime")
    # Read as the library starts, which is before its interface can be told anything.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    return _core.onnx.Runtime(libraries[0])
