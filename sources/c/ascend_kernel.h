#pragma once

// An Ascend C kernel, for a caller that stands in for its host.

#include <functional>
#include <optional>

#include "sources/c/call.h"
#include "sources/c/teams.h"

namespace npusim::sources::c {

constexpr int64_t kMostBlocks = 65535;
/// Of ge::Format.
constexpr int kFormatNd = 2;

/// One of the graph engine's data types.
struct AscendType {
  /// Of ge::DataType.
  int number;
  std::string_view name;
  /// In a kernel.
  std::string_view spelling;
  /// The tensors that hold it.
  DType stored;
  /// Of one element, if that is not one stored element.
  int bits = 0;
};
/// Those that npusim has come first, in DType's order.
std::span<const AscendType> ascend_types();
/// The macros that an operator's build defines for a tensor.
std::vector<std::string> tensor_macros(const std::string& tensor, const AscendType& type,
                                       int format = kFormatNd);

bool runs_ascend_c(const CoreKind& kind);
/// Those of the chip's memories and of this kind of core. Throws InputError unless it is an Ascend.
std::vector<std::string> chip_macros(const Chip& chip, const CoreKind& kind);
/// Adds a note if the kernel uses calls of the high-level library.
void note_composed_calls(const std::vector<Share>& shares, std::vector<std::string>& notes);
/// Gives the kernel the library's part of the workspace, if it asks for that.
void pass_system_workspace(Call& call, int64_t bytes);

/// Accepts a parameter of the launch. Nothing if the caller did not give it.
std::optional<uint64_t> take_number(const Target& target, Lowered& lowered, const std::string& name,
                                    uint64_t least, uint64_t most);

struct HostChoices {
  /// In place of the dialect's default.
  std::string chip{};
  /// Hold over what the kernel states.
  std::optional<frontends::Cores> cores{};
  /// Passes the kernel's arguments, in place of binding them by name.
  std::function<void(const Function&, Call&, Lowered&)> pass{};
};

class AscendSource : public LoadedKernel {
 public:
  [[nodiscard]] Lowered lower(const Target& target) const final { return lower_with(target, {}); }
  [[nodiscard]] virtual Lowered lower_with(const Target& target,
                                           const HostChoices& choices) const = 0;
};

std::shared_ptr<const AscendSource> open_ascend_kernel(const KernelSource& source);

}  // namespace npusim::sources::c
