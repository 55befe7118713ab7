#pragma once

// The parts of the module npusim._core. npusim/_core.pyi declares what they define.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <memory>

#include "sources/kernel.h"

namespace npusim::python {

namespace nb = nanobind;

void bind_builder(nb::module_& module);
void bind_kernel(nb::module_& module);
void bind_facade(nb::module_& module);

/// Wraps an object that has `name`, `default_chip` and `lower(target)`. Needs the GIL.
std::shared_ptr<const sources::LoadedKernel> wrap_kernel(nb::object kernel);

/// For KernelSource::open_python.
std::shared_ptr<const sources::LoadedKernel> open_python_file(const sources::KernelSource& source);

}  // namespace npusim::python
