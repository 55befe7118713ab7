"""Writes an input for absadd_concat.toml and NumPy's answer to the current folder, as raw files."""

import numpy as np

x = np.random.default_rng(0).standard_normal((1, 18, 14, 14), np.float32)
y = np.abs(x) + np.float32(1.23)
x.tofile("input_ref_data.dat")
np.concatenate([y, np.maximum(y, 0)]).tofile("output_ref_data.dat")
