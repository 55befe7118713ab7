#pragma once

// Tensors in files. The extension picks the format: .npy; the archives .npz and .safetensors; raw
// .bin, .dat or .raw; text .txt, .csv or .tsv. docs/tensor-files.md has the details.

#include <optional>
#include <string>

#include "files/output_file.h"
#include "files/tensor.h"

namespace npusim::inline files {

/// "FILE", or "FILE:KEY" for one tensor of an archive.
struct TensorPath {
  explicit TensorPath(const std::string& path);

  std::string file;
  std::optional<std::string> key{};
  bool is_archive = false;
  /// Whether the file tells a tensor's type and shape.
  bool is_typed = false;
  bool is_raw = false;
};

/// Raw and text files need the hint's type, and must hold exactly as many elements as its shape. If
/// it has none, a raw file has rank 1, and text has its rows and columns. Other files keep their
/// own type and shape, except that the hint may take 16-bit integers for bfloat16, and booleans for
/// int8. `name` is the key where the path gives none. The result may share the file's bytes.
/// Throws InputError naming the path, the line of a text file, and the cause.
Tensor decode_tensor(const Tensor& file, const std::string& path, const TensorHint& hint = {},
                     const std::string& name = {});

/// Opens an output, having checked that its extension names a format. A path with no extension,
/// such as /dev/stdout, gets .npy.
OutputFile create_tensor_file(const std::string& path);
/// Writes and finishes the file; the caller commits it. Only an archive takes several tensors.
void write_tensors(OutputFile& file, const NamedTensors& tensors);

}  // namespace npusim::inline files
