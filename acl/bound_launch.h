#pragma once

// One launch's arguments, bound to its kernel. Each allocation that they lead to is a tensor.

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "acl/allocations.h"
#include "sources/c/call.h"

namespace npusim::acl {

class BoundLaunch {
 public:
  /// `arguments` has each parameter's bytes in turn.
  BoundLaunch(const sources::host::DeviceCode& code, std::span<const std::byte> arguments,
              int64_t blocks, const Chip& chip, Allocations& allocations, Findings& findings);

  [[nodiscard]] const Program& program() const { return program_; }
  std::vector<Binding> bind();
  /// Looks for addresses among the words that the launch has written. Call it before finish().
  void find_new_pointers(const Chip& chip, const Launch& launch, const Simulation& simulation);
  /// Takes what the launch has left into the allocations, and moves its findings on their undefined
  /// bytes there: those matter only if the host copies them.
  void finish(Simulation& simulation, const Actor& actor, const Origin& origin);

 private:
  struct Tensor {
    std::string name{};
    /// Null if the pointer leads to no live allocation.
    Allocation* allocation = nullptr;
    DType type = DType::u8;
    /// The pointer itself.
    uint64_t address = 0;
    BufferId id = 0;
  };
  /// A device address in an allocation, which the kernel must see as one of its own.
  struct StoredPointer {
    Allocation* holder = nullptr;
    int64_t offset = 0;
    uint64_t address = 0;
  };

  /// The index of the tensor for an address, which it adds if it is new.
  size_t tensor_at(uint64_t address, const std::string& name, DType type);
  Program bind_parameters(const sources::c::Compilation& compilation, size_t workspace_from_end,
                          const Chip& chip);
  Operand pointer(sources::c::Call& call, uint64_t address, const std::string& name,
                  DType type = DType::u8);
  Operand record(sources::c::Call& call, const frontends::Parameter& parameter,
                 std::span<const std::byte> bytes);
  void follow_stored_pointers();
  void choose_roles();
  [[nodiscard]] int64_t translated(uint64_t address) const;
  /// What each tensor holds after the same launch with each buffer's number one higher.
  [[nodiscard]] std::vector<std::vector<std::byte>> run_renumbered(const Chip& chip,
                                                                   const Launch& first) const;
  std::string explain_stray(const Tensor& tensor);

  std::span<const std::byte> arguments_;
  Allocations& allocations_;
  Findings& findings_;
  std::vector<Tensor> tensors_;
  std::vector<StoredPointer> stored_;
  bool may_store_pointers_ = false;
  std::vector<StoredPointer> new_pointers_;
  std::deque<HostBlock> originals_;
  Program program_;
};

}  // namespace npusim::acl
