"""An ONNX graph that is built once for each machine and run with ONNX Runtime."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock
from numpy.typing import NDArray

from recommender.encoders import config
from recommender.encoders.checkpoint import WEIGHTS_FILE, Checkpoint
from recommender.errors import EncoderError

if TYPE_CHECKING:
    import onnx
    import onnxruntime

    from recommender.encoders.graph_builder import GraphBuilder


@dataclass(frozen=True)
class Graph:
    name: str
    checkpoint: Checkpoint
    define: Callable[[GraphBuilder], onnx.ModelProto]
    quantize: bool

    def is_built(self) -> bool:
        return config.are_encoders_enabled() and self._get_path().exists()

    def ensure_built(self) -> Path:
        """Return the path of the ONNX file, converting the checkpoint if the file is missing."""
        config.require_encoders_enabled()
        path = self._get_path()
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                partial_path = path.with_suffix(".part")
                partial_path.write_bytes(self._convert_checkpoint().SerializeToString())
                partial_path.replace(path)
        return path

    def run(self, values: NDArray[Any]) -> NDArray[Any]:
        output: NDArray[Any] = self._session.run(None, {"input": values})[0]
        return output

    def _get_path(self) -> Path:
        precision = "int8" if self.quantize else "float32"
        return config.ensure_cache_directory() / f"{self.name}-{precision}.onnx"

    def _convert_checkpoint(self) -> onnx.ModelProto:
        from safetensors import SafetensorError

        from recommender.encoders.graph_builder import GraphBuilder

        weights_path = self.checkpoint.fetch_file(WEIGHTS_FILE)
        try:
            return self.define(GraphBuilder(weights_path, quantize=self.quantize))
        except SafetensorError as error:
            message = f"{weights_path} is not a checkpoint of {self.checkpoint.repository}: {error}"
            raise EncoderError(message) from error

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        import onnxruntime

        # Callers encode several files in parallel, which scales better than splitting one.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(self.ensure_built(), options)
