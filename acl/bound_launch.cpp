#include "acl/bound_launch.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "isa/edit/addresses.h"
#include "isa/literals.h"
#include "sources/c/ascend_kernel.h"
#include "sources/c/binder.h"

namespace npusim::acl {
namespace {

namespace c = sources::c;
using frontends::Parameter;

/// Where the first allocation lies for the timing model: above a launch's own workspaces.
constexpr int64_t kFirstPhysicalAddress = int64_t{1} << 40;

constexpr int64_t kNextBuffer = address_of(1) - address_of(0);

/// The tensor's type is that of the pointer, if that says anything.
DType element_type(const Parameter& parameter) {
  return parameter.kind == Parameter::Kind::pointer && !parameter.type.empty()
             ? parse_dtype(parameter.type)
             : DType::u8;
}

void store_word(const Allocation& allocation, int64_t offset, uint64_t word) {
  std::memcpy(&allocation.block.bytes()[offset], &word, sizeof(word));
}

/// Run::finish_outputs() makes these, after the last core has ended.
bool concerns_output(const Finding& finding) {
  return finding.site.core < 0 && (finding.kind == FindingKind::unwritten_output ||
                                   finding.kind == FindingKind::uninitialized);
}

}  // namespace

BoundLaunch::BoundLaunch(const sources::host::DeviceCode& code,
                         std::span<const std::byte> arguments, int64_t blocks, const Chip& chip,
                         Allocations& allocations, Findings& findings)
    : arguments_(arguments), allocations_(allocations), findings_(findings) {
  program_ = c::join_shares(code.shares, {.chip = chip}, [&](const c::Compilation& part) {
    return bind_parameters(part, code.workspace_from_end, chip);
  });
  program_.dialect = code.by_kind.begin()->second.dialect.name;
  program_.grid.blocks = blocks;
  follow_stored_pointers();
  choose_roles();
}

size_t BoundLaunch::tensor_at(uint64_t address, const std::string& name, DType type) {
  Allocation* allocation = allocations_.find_live(address);
  const auto known = allocation != nullptr
                         ? std::ranges::find(tensors_, allocation, &Tensor::allocation)
                         : std::ranges::find(tensors_, name, &Tensor::name);
  const size_t index = known - tensors_.begin();
  if (known == tensors_.end()) {
    const bool fits = allocation != nullptr && allocation->size % size_of(type) == 0;
    tensors_.push_back({name, allocation, fits ? type : DType::u8, address});
  }
  return index;
}

Operand BoundLaunch::pointer(c::Call& call, uint64_t address, const std::string& name, DType type) {
  if (address == 0) {
    return Operand::immediate(0);
  }
  const Tensor& tensor = tensors_[tensor_at(address, name, type)];
  std::optional<BufferId> id = call.program.find_buffer(tensor.name);
  if (!id || !is_bound(call.program.buffers[*id].role)) {
    id = call.add({.name = tensor.name, .role = Buffer::Role::inout, .type = tensor.type}).buffer();
  }
  return Operand::address(*id, tensor.allocation != nullptr
                                   ? static_cast<int64_t>(address - tensor.allocation->address)
                                   : 0);
}

Operand BoundLaunch::record(c::Call& call, const Parameter& parameter,
                            std::span<const std::byte> bytes) {
  std::vector<c::Item> items;
  for (int64_t at = 0; at < std::ssize(bytes); at += size_of(items.back().type)) {
    const DType type = at + 8 <= std::ssize(bytes) ? DType::u64 : DType::u8;
    const uint64_t word = load_bits(type, &bytes[at]);
    Operand value = Operand::immediate(static_cast<int64_t>(word));
    if (is_device_address(word) && allocations_.find(word) != nullptr) {
      const auto member = std::ranges::find(parameter.members, at, &frontends::Member::offset);
      value = pointer(call, word,
                      member != parameter.members.end()
                          ? fmt::format("{}.{}", parameter.name, member->name)
                          : fmt::format("{}+{}", parameter.name, at));
    }
    items.push_back({at, type, value});
  }
  return call.add_block(parameter.name, std::ssize(bytes), items);
}

Program BoundLaunch::bind_parameters(const c::Compilation& compilation, size_t workspace_from_end,
                                     const Chip& chip) {
  c::Call call(compilation.entry().program);
  std::span<const std::byte> rest = arguments_;
  const std::vector<Parameter>& parameters = compilation.entry().parameters;
  for (const Parameter& parameter : parameters) {
    const std::span<const std::byte> bytes = rest.first(parameter.passed_bytes());
    rest = rest.subspan(bytes.size());
    if (!call.reads(parameter.name)) {
      continue;
    }
    if (parameter.kind == Parameter::Kind::record && !parameter.is_global) {
      call.pass(parameter.name, record(call, parameter, bytes));
      continue;
    }
    const bool is_number = parameter.kind == Parameter::Kind::number;
    const uint64_t bits =
        load_bits(is_number ? parse_dtype(parameter.type) : DType::u64, bytes.data());
    Operand value = is_number && allocations_.find_live(bits) == nullptr
                        ? Operand::immediate(static_cast<int64_t>(bits))
                        : pointer(call, bits, parameter.name, element_type(parameter));
    if (&parameter + workspace_from_end == std::to_address(parameters.end()) &&
        value.kind == Operand::Kind::address) {
      value.value += chip.library_workspace_bytes;
    }
    call.pass(parameter.name, value);
  }
  c::pass_system_workspace(call, chip.library_workspace_bytes);
  return std::move(call.program);
}

void BoundLaunch::follow_stored_pointers() {
  c::Call call(std::move(program_));
  // The list grows meanwhile.
  for (size_t index = 0; index < tensors_.size(); ++index) {
    Allocation* holder = tensors_[index].allocation;
    for (const int64_t offset : holder != nullptr ? holder->pointers : std::set<int64_t>{}) {
      if (const uint64_t address = holder->word_at(offset);
          allocations_.find_live(address) != nullptr) {
        pointer(call, address, fmt::format("{}[{}]", tensors_[index].name, offset / 8));
        stored_.push_back({holder, offset, address});
      }
    }
  }
  program_ = std::move(call.program);
}

void BoundLaunch::choose_roles() {
  for (Tensor& tensor : tensors_) {
    tensor.id = std::ranges::find_if(program_.buffers,
                                     [&](const Buffer& buffer) {
                                       return buffer.name == tensor.name && is_bound(buffer.role);
                                     }) -
                program_.buffers.begin();
    Buffer& buffer = program_.buffers[tensor.id];
    const Allocation* allocation = tensor.allocation;
    buffer.shape = Shape{allocation != nullptr ? allocation->size / size_of(tensor.type) : 0};
    const edit::Usage usage = edit::usage_of(program_, Operand::address(tensor.id));
    may_store_pointers_ = may_store_pointers_ || usage.escapes || !stored_.empty();
    // The role only saves copies: a store to an input reaches the allocation too.
    if (allocation == nullptr || (usage.read && !usage.written && !usage.escapes &&
                                  (stored_.empty() || !allocation->pointers.empty()))) {
      buffer.role = Buffer::Role::input;
    } else if (allocation->undefined.contains(allocation->extent())) {
      buffer.role = Buffer::Role::output;
    }
  }
}

int64_t BoundLaunch::translated(uint64_t address) const {
  const Allocation* target = allocations_.find_live(address);
  return address_of(std::ranges::find(tensors_, target, &Tensor::allocation)->id,
                    static_cast<int64_t>(address - target->address));
}

std::vector<Binding> BoundLaunch::bind() {
  for (const StoredPointer& stored : stored_) {
    store_word(*stored.holder, stored.offset, translated(stored.address));
  }
  std::vector<Binding> bindings;
  for (const Tensor& tensor : tensors_) {
    Binding& binding = bindings.emplace_back(Binding{.tensor = tensor.id, .looks_zeroed = true});
    if (tensor.allocation == nullptr) {
      continue;
    }
    Allocation& allocation = *tensor.allocation;
    allocation.name = tensor.name;
    binding.bytes = allocation.bytes(allocation.extent());
    binding.address = kFirstPhysicalAddress +
                      static_cast<int64_t>(allocation.address - npusim_acl::kFirstDeviceAddress);
    allocation.undefined.for_each<true>(allocation.extent(),
                                        [&](Range range) { binding.undefined.push_back(range); });
    if (program_.buffers[tensor.id].role == Buffer::Role::inout) {
      const std::span<std::byte> original = originals_.emplace_back(allocation.size).bytes();
      allocation.undefined.for_each<false>(allocation.extent(), [&](Range range) {
        std::ranges::copy(allocation.bytes(range), original.begin() + range.begin);
      });
      binding.original = original;
    }
  }
  return bindings;
}

std::vector<std::vector<std::byte>> BoundLaunch::run_renumbered(const Chip& chip,
                                                                const Launch& first) const {
  Program program = program_;
  program.buffers.insert(
      program.buffers.begin(),
      {.name = "(renumbered)", .role = Buffer::Role::workspace, .shape = Shape{0}});
  for (Instruction& instruction : program.instructions) {
    for_each_operand(instruction, [](Operand& operand) {
      operand.value += operand.kind == Operand::Kind::address ? kNextBuffer : 0;
    });
  }
  Launch launch{.bindings = first.bindings,
                .instruction_limit = first.instruction_limit,
                .allow = first.allow,
                .poll = first.poll};
  std::vector<std::vector<std::byte>> contents(tensors_.size());
  for (size_t index = 0; index < tensors_.size(); ++index) {
    Binding& binding = launch.bindings[index];
    const std::span<const std::byte> before =
        binding.original.empty() ? binding.bytes : binding.original;
    contents[index].assign(before.begin(), before.end());
    for (const StoredPointer& stored : stored_) {
      if (stored.holder == tensors_[index].allocation) {
        const int64_t word = translated(stored.address) + kNextBuffer;
        std::memcpy(&contents[index][stored.offset], &word, sizeof(word));
      }
    }
    binding.bytes = contents[index];
    binding.original = {};
    program.buffers[++binding.tensor].role = Buffer::Role::inout;
  }
  simulate(program, chip, launch);
  return contents;
}

void BoundLaunch::find_new_pointers(const Chip& chip, const Launch& launch,
                                    const Simulation& simulation) {
  std::vector<std::vector<std::byte>> renumbered;
  for (size_t index = 0; may_store_pointers_ && index < tensors_.size(); ++index) {
    const Leftovers::Tensor& left = simulation.leftovers.tensors[index];
    const std::span<const std::byte> after =
        left.changed.empty() ? std::span<const std::byte>(launch.bindings[index].bytes)
                             : left.changed;
    for (const Range& range : left.written) {
      for (int64_t at = range.begin / 8 * 8; at < range.end && at + 8 <= std::ssize(after);
           at += 8) {
        uint64_t word = 0;
        std::memcpy(&word, &after[at], sizeof(word));
        const uint64_t id = tag_of(word) - 1;
        const auto target = id < program_.buffers.size()
                                ? std::ranges::find(tensors_, id, &Tensor::id)
                                : tensors_.end();
        if (target == tensors_.end() || target->allocation == nullptr ||
            static_cast<uint64_t>(offset_of(word)) >
                static_cast<uint64_t>(target->allocation->size)) {
          continue;
        }
        // Data may look like an address, but it does not follow its buffer's number.
        if (renumbered.empty()) {
          renumbered = run_renumbered(chip, launch);
        }
        if (load_bits(DType::u64, &renumbered[index][at]) == word + kNextBuffer) {
          new_pointers_.push_back(
              {tensors_[index].allocation, at, target->allocation->address + offset_of(word)});
        }
      }
    }
  }
}

std::string BoundLaunch::explain_stray(const Tensor& tensor) {
  const Allocation* near = allocations_.find(tensor.address);
  if (near != nullptr && !near->is_on_host) {
    return fmt::format("'{}' points to {}, which were freed at {}", tensor.name,
                       allocations_.describe(*near), findings_.place_of(*near->freed));
  }
  return fmt::format(
      "'{}' points to {}, and a kernel reaches only memory from aclrtMalloc", tensor.name,
      near != nullptr ? allocations_.describe(*near) : "no allocation of the device");
}

void BoundLaunch::finish(Simulation& simulation, const Actor& actor, const Origin& origin) {
  std::vector<Finding>& findings = simulation.findings;
  const auto deferred = std::ranges::stable_partition(findings, std::not_fn(concerns_output));
  const std::vector<Finding> causes(deferred.begin(), deferred.end());
  findings.erase(deferred.begin(), deferred.end());

  for (size_t index = 0; index < tensors_.size(); ++index) {
    const Tensor& tensor = tensors_[index];
    Leftovers::Tensor& left = simulation.leftovers.tensors[index];
    for (Finding& finding : findings) {
      if (finding.kind != FindingKind::out_of_bounds || finding.site.buffer != tensor.name) {
        continue;
      }
      if (tensor.allocation == nullptr) {
        finding.message = explain_stray(tensor);
        finding.hint = "pass live device memory, and copy the data there with aclrtMemcpy";
      } else if (!finding.other) {
        finding.other = findings_.site_of(tensor.allocation->made);
      }
    }
    if (tensor.allocation == nullptr) {
      continue;
    }
    Allocation& allocation = *tensor.allocation;
    std::ranges::copy(left.changed, allocation.block.bytes().begin());
    if (is_returned(program_.buffers[tensor.id].role)) {
      allocation.blank.clear();
    }
    // A launch that stopped has not listed its last accesses.
    if (!left.written.empty() || !simulation.completed) {
      allocation.undefined.clear();
      for (const Range& range : left.written) {
        allocation.blank.remove(range);
      }
      // After an error, its undefined results would only repeat it.
      for (const Range& range : simulation.has_errors() ? std::vector<Range>{} : left.undefined) {
        allocation.undefined.add(range);
      }
      allocation.causes.clear();
      std::ranges::copy_if(causes, std::back_inserter(allocation.causes),
                           [&](const Finding& cause) { return cause.site.buffer == tensor.name; });
    }
    allocations_.access(allocation, actor, origin, false, std::move(left.read));
    allocations_.access(allocation, actor, origin, true, std::move(left.written));
  }
  for (const StoredPointer& stored : stored_) {
    if (stored.holder->word_at(stored.offset) ==
        static_cast<uint64_t>(translated(stored.address))) {
      store_word(*stored.holder, stored.offset, stored.address);
    }
  }
  for (const StoredPointer& stored : new_pointers_) {
    store_word(*stored.holder, stored.offset, stored.address);
    stored.holder->pointers.insert(stored.offset);
  }
}

}  // namespace npusim::acl
