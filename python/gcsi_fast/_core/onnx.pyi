from pathlib import Path

from . import Model

class Runtime:
    def __init__(self, library: Path) -> None: ...

class OnnxModel(Model):
    def __init__(self, runtime: Runtime, source: bytes | Path, /) -> None: ...
    def metadata(self) -> dict[str, str]: ...
