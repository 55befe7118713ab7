"""The tree that a kernel's Python leaves behind: values, tensors and statements."""
