// The buffers that a kernel places as it runs: those of Ascend C's queues, and its static tensors.

#include <fmt/format.h>
#include <llvm/ADT/SCCIterator.h>
#include <llvm/IR/CFG.h>

#include "frontends/translate/translator.h"

namespace npusim::frontends {
namespace {

/// As headers/npusim_isa.h has them.
constexpr int64_t kMostBuffers = 16;
constexpr int64_t kMostInLoop = 64;

}  // namespace

bool Translator::may_run_again(const llvm::Instruction& instruction) {
  if (once_.empty()) {
    for (auto part = llvm::scc_begin(&entry_); !part.isAtEnd(); ++part) {
      if (!part.hasCycle()) {
        once_.insert(part->front());
      }
    }
  }
  return !once_.contains(instruction.getParent());
}

Operand Translator::new_buffers(const llvm::CallInst& call) {
  const Operand count = value(call.getArgOperand(2));
  const Operand serial = value(call.getArgOperand(3));
  // A line in a loop makes other buffers each time, and picks them by their serial numbers.
  const bool picks = may_run_again(call) && !is_number(serial);
  const int64_t made = picks              ? kMostInLoop
                       : is_number(count) ? std::clamp<int64_t>(count.value, 1, kMostBuffers)
                                          : kMostBuffers;
  const std::string name = text_of(call.getArgOperand(0)).str();
  const Operand first = Operand::address(program_.buffers.size());
  for (int64_t index = 0; index < made; ++index) {
    program_.buffers.push_back(
        {.name = picks || made == 1 ? name : fmt::format("{}[{}]", name, index),
         .role = Buffer::Role::scoped,
         .memory = text_of(call.getArgOperand(1)).str(),
         .location = out_.location});
  }
  out_.buffer_count = program_.buffers.size();
  return picks ? out_.add(first, out_.scale(serial, int64_t{1} << kOffsetBits)) : first;
}

Operand Translator::view(const llvm::CallInst& call) {
  const std::string memory = text_of(call.getArgOperand(1)).str();
  const llvm::StringRef name = text_of(call.getArgOperand(0));
  const Operand address = value(call.getArgOperand(2));
  const Operand bytes = value(call.getArgOperand(3));
  Buffer buffer{.name = name.empty() ? memory : name.str(),
                .memory = memory,
                .is_alias = true,
                .is_view = true};
  const auto add = [&] {
    buffer.location = out_.location;
    program_.buffers.push_back(buffer);
    return Operand::address(program_.buffers.size() - 1);
  };
  const auto fixed = [&](int64_t at, int64_t size) {
    buffer.address = at;
    buffer.size = size;
    const auto [entry, is_new] = views_.try_emplace({buffer.name, memory, at, size});
    return is_new ? entry->second = add() : entry->second;
  };
  if (is_number(address) && is_number(bytes)) {
    return fixed(address.value, bytes.value);
  }
  if (may_run_again(call)) {
    // An earlier tensor from this line may still be in use, so it cannot have bounds of its own.
    buffer.name = memory;
    return out_.add(fixed(0, kWholeMemory), address);
  }
  buffer.role = Buffer::Role::scoped;
  const Operand made = add();
  out_.emit(Opcode::alloc, DType::i64, {made, address, bytes});
  return made;
}

}  // namespace npusim::frontends
