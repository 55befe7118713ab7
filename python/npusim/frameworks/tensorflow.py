"""A kernel as a TensorFlow operation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from npusim import _core
from npusim.frameworks.operation import Operation, Signature

# Stand-ins for the dimensions that a trace leaves open.
_PROBES = (2, 6)


class TensorFlowOperation(Operation):
    """Call it on tensors, eagerly or inside `tf.function`. It has no gradient."""

    def __call__(self, *inputs: Any) -> Any:
        # AutoGraph would otherwise rewrite npusim's own code, and a TIK kernel's.
        return tf.autograph.experimental.do_not_convert(self._apply)(inputs)

    def _apply(self, inputs: Sequence[Any]) -> Any:
        tensors = [tf.convert_to_tensor(each) for each in inputs]
        if tf.executing_eagerly():
            outputs = list(map(tf.constant, self._run([each.numpy() for each in tensors])))
        else:
            signatures = self._infer_open(tensors)
            outputs = tf.numpy_function(
                lambda *arrays: self._run(arrays),
                tensors,
                [tf.as_dtype(dtype) for dtype, _ in signatures],
                name="npusim",
            )
            outputs = [
                tf.ensure_shape(output, shape)
                for output, (_, shape) in zip(outputs, signatures, strict=True)
            ]
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _infer_open(self, tensors: Sequence[Any]) -> list[Signature]:
        """An output's dimension stays open if it changes with the inputs' open ones."""
        if any(each.shape.rank is None for each in tensors):
            raise _core.InputError("an input's rank is unknown; set it with tf.ensure_shape")
        is_open = not all(each.shape.is_fully_defined() for each in tensors)
        probed = [
            self._infer(
                [
                    (each.dtype.name, [probe if size is None else size for size in each.shape])
                    for each in tensors
                ]
            )
            for probe in (_PROBES if is_open else _PROBES[:1])
        ]
        return [
            (dtype, [a if a == b else None for a, b in zip(first, last, strict=True)])
            for (dtype, first), (_, last) in zip(probed[0], probed[-1], strict=True)
        ]


wrap = TensorFlowOperation
