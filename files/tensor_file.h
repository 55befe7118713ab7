#pragma once

// Tensors in files. The extension picks the format: .npy; raw .bin, .dat or .raw; text .txt, .csv
// or .tsv. docs/tensor-files.md has the details.

#include <string>

#include "files/output_file.h"
#include "files/tensor.h"

namespace npusim::inline files {

/// Raw and text files need the hint's type, and must hold exactly as many elements as its shape. If
/// it has none, a raw file has rank 1, and text has its rows and columns. A .npy file keeps its own
/// type and shape, except that uint16 and int16 data become bfloat16 if the hint says so.
/// Throws InputError naming the path, the line of a text file, and the cause.
Tensor read_tensor(const std::string& path, const TensorHint& hint = {});
/// The same from a file's bytes, which the result may share.
Tensor decode_tensor(const Tensor& file, const std::string& path, const TensorHint& hint = {});

/// Opens an output, having checked that its extension names a format. A path with no extension,
/// such as /dev/stdout, gets .npy.
OutputFile create_tensor_file(const std::string& path);
/// Writes and finishes the file; the caller commits it.
void write_tensor(OutputFile& file, const Tensor& tensor);
/// Creates, writes and commits.
void write_tensor(const std::string& path, const Tensor& tensor);

}  // namespace npusim::inline files
