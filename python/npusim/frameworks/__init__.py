"""Kernels as operations of TensorFlow and PyTorch. See docs/frameworks.md."""
