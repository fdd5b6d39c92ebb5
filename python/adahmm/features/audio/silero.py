"""The probability of speech, from Silero VAD: the trained model in its makers' package."""

from collections.abc import Iterable
from importlib import metadata
from itertools import chain

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from adahmm._support.extras import require
from adahmm.features.audio.steps import STEP, Samples

_MODEL = "silero_vad/data/silero_vad_16k_sequence.onnx"
_CHUNK, _CONTEXT = 512, 64  # The model judges so many samples, given so many before them.
_REST = np.zeros((1, 1, 128), np.float32)


class Silero:
    def __init__(self) -> None:
        runtime = require("onnxruntime", "speech")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        # Importing the package would load PyTorch, and set it to one thread for the whole process.
        model = metadata.distribution("silero-vad").locate_file(_MODEL)
        self._session = runtime.InferenceSession(str(model), options, ["CPUExecutionProvider"])

    def chances(self, blocks: Iterable[Samples], microphones: int) -> NDArray[np.float32]:
        """The probability (microphones, steps) of speech in consecutive blocks of a recording."""
        states = [{"h": _REST, "c": _REST} for _ in range(microphones)]
        held = np.zeros((microphones, _CONTEXT), np.float32)
        found = []
        for block in chain(blocks, [np.zeros((microphones, _CHUNK), np.float32)]):
            held = np.concatenate([held, block], axis=1)
            if held.shape[1] >= _CONTEXT + _CHUNK:
                chunks = sliding_window_view(held, _CONTEXT + _CHUNK, axis=1)[:, ::_CHUNK]
                found.append(np.stack(list(map(self._advance, chunks, states))))
                held = held[:, chunks.shape[1] * _CHUNK :]
        by_chunk = np.concatenate(found, axis=1)
        return by_chunk[:, np.arange(STEP // 2, by_chunk.shape[1] * _CHUNK, STEP) // _CHUNK]

    def _advance(self, chunks: Samples, state: dict[str, NDArray]) -> NDArray[np.float32]:
        feed = {"input": np.ascontiguousarray(chunks), **state}
        chances, state["h"], state["c"] = self._session.run(["speech_probs", "hn", "cn"], feed)
        return chances.ravel()
