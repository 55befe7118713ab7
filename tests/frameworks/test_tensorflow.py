"""Kernels inside real TensorFlow. `make test-frameworks` installs it."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import npusim
from npusim.frameworks.tensorflow import wrap

ROOT = Path(__file__).resolve().parents[2]
MEANS = [123.68, 116.78, 103.94]


def images(batch):
    return tf.constant(np.random.default_rng(batch).uniform(0, 255, (batch, 24, 32, 3)), "float32")


def test_split_sub_concat_replaces_three_operations_in_a_model():
    weights = tf.random.stateless_normal((3, 3, 3, 4), (1, 2))

    def split_sub_concat(x):
        return tf.concat([c - mean for c, mean in zip(tf.split(x, 3, 3), MEANS, strict=True)], 3)

    def model(centre):
        @tf.function(input_signature=[tf.TensorSpec((None, 24, 32, 3))])
        def layers(x):
            centred = centre(x)
            assert centred.shape.as_list() == [None, 24, 32, 3]
            return tf.nn.relu(tf.nn.conv2d(centred, weights, 1, "SAME"))

        return layers

    fused = wrap("split-sub-concat", chip="mlu270", means=MEANS)
    ours, theirs = model(fused), model(split_sub_concat)
    cycles = 0
    for batch in (1, 3):
        np.testing.assert_array_equal(ours(images(batch)), theirs(images(batch)))
        cycles += npusim.run("split-sub-concat", {"x": images(batch).numpy()}, chip="mlu270").cycles
    assert (fused.calls, fused.cycles) == (2, cycles)


def test_a_graphs_shape_is_inferred_without_running_it():
    operation = wrap(ROOT / "examples/graphs/absadd_concat.toml")
    traced = tf.function(operation.__call__).get_concrete_function(tf.TensorSpec((1, None, 4, 5)))
    assert traced.structured_outputs.shape.as_list() == [2, None, 4, 5]
    assert operation.calls == 0
    np.testing.assert_array_equal(traced(-tf.ones((1, 3, 4, 5))), np.full((2, 3, 4, 5), 2.23, "f"))


@pytest.mark.parametrize("mode", [lambda function: function, tf.function])
def test_kernels_from_files(mode):
    x = images(1) - 100
    add = wrap(ROOT / "examples/tik/vadd.py", ["x", "y"], "z", entry="vadd_static")
    clip = wrap(ROOT / "examples/tpu-kernel/clip.c", low=0, high=6)
    leaky = wrap(ROOT / "examples/bang/leaky_relu.mlu", outputs="y", n=24 * 32 * 3, slope=0.5)
    y = mode(lambda x: add(clip(x), leaky(x)))(x)
    np.testing.assert_array_equal(y, tf.nn.relu6(x) + tf.nn.leaky_relu(x, 0.5))


def test_rpn_equals_tensorflows_suppression_and_has_an_open_size():
    random = np.random.default_rng(0)
    corner = random.integers(0, 300, (400, 2))
    boxes = np.hstack([corner, corner + random.integers(20, 200, (400, 2))]).astype("f")
    scores = random.random(400, "f")
    rpn = wrap("rpn", ["scores", "deltas", "anchors"], "boxes", iou=0.45)

    @tf.function
    def propose(scores, boxes):
        kept = rpn(scores, tf.zeros_like(boxes), boxes)
        assert kept.shape.as_list() == [None, 4]
        return kept

    chosen = tf.image.non_max_suppression(boxes, scores, 300, 0.45)
    np.testing.assert_array_equal(propose(scores, boxes), boxes[chosen])


def test_errors_come_through():
    with pytest.raises(npusim.InputError, match="takes the inputs x, but is given 2"):
        wrap("vadd")(images(1), images(1))
    with pytest.raises(npusim.KernelFault, match="out-of-bounds"):
        wrap(ROOT / "examples/bang/leaky_relu.mlu", outputs="y", n=10**5, slope=0)(images(1))


@pytest.mark.parametrize(
    "prepare", [lambda function: function, tf.function], ids=["eager", "graph"]
)
def test_a_gradient_needs_a_backward(prepare):
    x = tf.constant([[-1.0, 2.0] * 32])

    def gradient(operation):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = prepare(lambda values: operation(values))(x) + x
        return tape.gradient(y, x).numpy()

    with pytest.raises(LookupError, match="gradient"):
        gradient(wrap("relu"))
    relu = wrap("relu", backward=lambda x, gradient: tf.where(x > 0, gradient, 0))
    assert gradient(relu).tolist() == [[1, 2] * 32]


def test_open_dimensions_that_the_kernel_constrains():
    add, centre = wrap("vadd", ["x", "y"]), wrap("split-sub-concat", means=[1.0, 2.0, 3.0])
    specs = [tf.TensorSpec((None, 256)), tf.TensorSpec((4, 256))]
    ones = tf.ones((4, 256))
    assert (
        (tf.function(lambda a, b: add(a, b), input_signature=specs)(ones, ones) == 2).numpy().all()
    )
    traced = tf.function(lambda a: centre(a), input_signature=[tf.TensorSpec((1, 2, 2, None))])
    assert traced(tf.zeros((1, 2, 2, 3)))[0, 0, 0].numpy().tolist() == [-1, -2, -3]


def test_bool_stays_bool():
    reverse = wrap("reverse", axes=[0])
    flipped = tf.function(lambda x: reverse(x))(tf.constant([True, False, False]))
    assert (flipped.dtype, flipped.numpy().tolist()) == (tf.bool, [False, False, True])
