#pragma once

// The facade that the command line and Python both call. See also api/sweep.h.

#include <memory>
#include <string>

#include "api/request.h"
#include "api/result.h"

namespace npusim::api {

/// Lowers, simulates, checks the outputs and writes the request's files. A kernel's faults are in
/// the result. Throws InputError, and whatever the request's callbacks throw.
Result run(const Request& request);

/// The program that run() would simulate; print() gives its assembly. Throws InputError.
std::shared_ptr<const Program> lower(const Request& request);

/// The outputs that run() would give, with -1 for a dimension that only the run decides. Inputs
/// need only be declared. Throws InputError.
std::vector<TensorInfo> infer_outputs(const Request& request);

/// For Request::kernel, so that many runs parse or compile it once. Throws InputError.
std::shared_ptr<const LoadedKernel> open_kernel(const KernelSource& source);

/// load_chip(), but each built-in chip is parsed only once.
std::shared_ptr<const Chip> shared_chip(const std::string& name_or_path);

}  // namespace npusim::api
