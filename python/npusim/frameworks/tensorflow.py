"""A kernel as a TensorFlow operation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from npusim import _core
from npusim.frameworks.operation import NO_GRADIENT, Operation, Signature

# Stand-ins for the dimensions that a trace leaves open. The last is far enough from the others to
# show an output that grows in steps.
_PROBES = (2, 6, 1031)
# For a kernel that takes none of those, such as one with a parameter for each channel.
_SMALL_SIZES = range(1, 65)


class TensorFlowOperation(Operation):
    """Call it on tensors, eagerly or inside `tf.function`."""

    def __call__(self, *inputs: Any) -> Any:
        # AutoGraph would otherwise rewrite npusim's own code, and a TIK kernel's.
        return tf.autograph.experimental.do_not_convert(self._apply)(inputs)

    def _apply(self, inputs: Sequence[Any]) -> Any:
        def forward(*tensors: Any) -> tuple[Any, Any]:
            def backward(*gradients: Any) -> list[Any]:
                if self._backward is None:
                    # TensorFlow's own error for this, which it defers until the gradient is used.
                    raise LookupError(NO_GRADIENT)
                return self._gradients(tensors, gradients)

            return self._compute(tensors), backward

        outputs = tf.custom_gradient(forward)(*map(tf.convert_to_tensor, inputs))
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _compute(self, tensors: Sequence[Any]) -> list[Any]:
        if tf.executing_eagerly():
            return list(map(tf.constant, self._run([each.numpy() for each in tensors])))
        signatures = self._infer_open(tensors)
        outputs = tf.numpy_function(
            lambda *arrays: self._run(arrays),
            list(tensors),
            [tf.as_dtype(dtype) for dtype, _ in signatures],
            name="npusim",
        )
        return [
            tf.ensure_shape(output, shape)
            for output, (_, shape) in zip(outputs, signatures, strict=True)
        ]

    def _infer_open(self, tensors: Sequence[Any]) -> list[Signature]:
        """An output's dimension is known if it is the same for all sizes of the open ones."""
        if any(each.shape.rank is None for each in tensors):
            raise _core.InputError("an input's rank is unknown; set it with tf.ensure_shape")

        def infer(probe: int) -> list[Signature]:
            return self._infer(
                [
                    (each.dtype.name, [probe if size is None else size for size in each.shape])
                    for each in tensors
                ]
            )

        if all(each.shape.is_fully_defined() for each in tensors):
            return infer(0)
        fixed = [size for each in tensors for size in each.shape if size is not None]
        probed: list[list[Signature]] = []
        refusals = []
        for probe in dict.fromkeys([*_PROBES, *fixed, *_SMALL_SIZES]):
            if probed and probe not in _PROBES:
                break
            try:
                probed.append(infer(probe))
            except _core.InputError as error:
                refusals.append(f"with {probe}, {error}")
        if not probed:
            raise _core.InputError(
                "the kernel takes no size that was tried for the open dimensions; set them with"
                f" tf.ensure_shape ({refusals[0]})"
            )
        return [
            (
                tried[0][0],
                [
                    sizes[0] if not refusals and len(set(sizes)) == 1 else None
                    for sizes in zip(*(shape for _, shape in tried), strict=True)
                ],
            )
            for tried in zip(*probed, strict=True)
        ]


wrap = TensorFlowOperation
