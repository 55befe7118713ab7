// Buffers, addresses, loads and stores.

#include <llvm/IR/Operator.h>

#include <cstring>

#include "frontends/translate/translator.h"
#include "isa/chip.h"
#include "isa/errors.h"

namespace npusim::frontends {
namespace {

constexpr int64_t kPlacedAlignment = 64;
/// A longer copy or fill is a loop.
constexpr int64_t kMostUnrolledMoves = 16;

}  // namespace

BufferId Translator::add_buffer(Buffer buffer, llvm::StringRef name, int64_t alignment) {
  // The optimiser adds suffixes to names.
  name = name.ltrim("._").split('.').first;
  const std::string stem = name.empty() ? "local" : name.str();
  buffer.name = stem;
  const auto is_taken = [&](const std::string& candidate) {
    return program_.find_buffer(candidate) || llvm::any_of(unit_.entries, [&](const auto& entry) {
             return std::ranges::count(entry.second.compiled.parameters, candidate,
                                       &Parameter::name) != 0;
           });
  };
  for (int copy = 2; is_taken(buffer.name); ++copy) {
    buffer.name = stem + "_" + std::to_string(copy);
  }
  buffer.size = std::max<int64_t>(buffer.size, 1);
  if (buffer.memory == kGlobalMemoryName) {
    buffer.role = Buffer::Role::workspace;
    buffer.shape = buffer.shape.value_or(Shape{buffer.size / size_of(buffer.type)});
    buffer.size = 0;
    buffer.memory.clear();
  } else {
    buffer.address = static_cast<int64_t>(llvm::alignTo(taken_[buffer.memory], alignment));
    taken_[buffer.memory] = buffer.address + buffer.size;
  }
  program_.buffers.push_back(std::move(buffer));
  return program_.buffers.size() - 1;
}

Operand Translator::global_address(const llvm::GlobalVariable& global) {
  if (globals_.contains(&global)) {
    return Operand::address(globals_[&global]);
  }
  // Only typeid and dynamic_cast would read the C++ library's part of a class's type information.
  if (global.isDeclaration() && global.getName().starts_with("_ZTVN10__cxxabiv1")) {
    return number(0);
  }
  const llvm::GlobalVariable* contents = &global;
  BufferId buffer = 0;
  if (const auto found = unit_.placed.find(global.getName()); found != unit_.placed.end()) {
    const Placed& placed = found->second;
    const bool is_ours = placed.name.starts_with("__");
    buffer = add_buffer(
        {.type = is_ours ? DType::u8 : placed.elements.type.value_or(DType::u8),
         .shape = placed.elements.shape,
         .memory = placed.memory,
         .size = placed.size,
         .zeroed = placed.zeroed || placed.has_data,
         .location = is_ours ? out_.location : Location{program_.intern(placed.file), placed.line}},
        placed.name, kPlacedAlignment);
    contents = placed.has_data ? unit_.module->getNamedGlobal(found->first + ".data") : nullptr;
  } else if (global.hasInitializer() || global.getName() == "__npusim_heap") {
    contents = global.hasInitializer() ? &global : nullptr;
    buffer =
        add_buffer({.memory = std::string(kStackMemory),
                    .size = static_cast<int64_t>(layout_.getTypeAllocSize(global.getValueType())),
                    .zeroed = contents != nullptr,
                    .location = out_.location},
                   source_name(global), 8);
  } else {
    throw InputError(program_.describe(out_.location) + ": the variable '" + source_name(global) +
                     "' is not defined in any source file");
  }
  globals_[&global] = buffer;
  if (contents != nullptr) {
    initialize(buffer, *contents->getInitializer(), 0);
  }
  return Operand::address(buffer);
}

std::map<std::string, int64_t> Translator::overlay() const {
  std::vector<std::pair<BufferId, const Placed*>> variables;
  for (const auto& [global, id] : globals_) {
    if (const auto found = unit_.placed.find(global->getName()); found != unit_.placed.end()) {
      variables.emplace_back(id, &found->second);
    }
  }
  // Callers first, as on a stack.
  std::ranges::sort(variables, {}, [](const auto& variable) {
    return std::pair(variable.second->callers.size(), variable.first);
  });
  std::map<std::string, int64_t> addresses;
  for (auto later = variables.begin(); later != variables.end(); ++later) {
    const Placed& placed = *later->second;
    int64_t address = 0;
    for (const auto& [id, earlier] : llvm::make_range(variables.begin(), later)) {
      if (earlier->memory == placed.memory &&
          (earlier->function.empty() || placed.function.empty() ||
           placed.callers.contains(earlier->function))) {
        address = std::max(address, addresses[program_.buffers[id].name] + earlier->size);
      }
    }
    addresses[program_.buffers[later->first].name] =
        static_cast<int64_t>(llvm::alignTo(address, kPlacedAlignment));
  }
  return addresses;
}

void Translator::initialize(BufferId buffer, const llvm::Constant& contents, int64_t offset) {
  if (contents.isNullValue()) {
    return;
  }
  for (const auto [part, leaf] : llvm::zip(parts(&contents), leaves(contents.getType(), offset))) {
    if (part.kind == Operand::Kind::address) {
      relocations_.push_back({.opcode = Opcode::st,
                              .operands = {Operand::address(buffer), number(leaf.offset), part}});
    } else if (part.value != 0) {
      std::vector<std::byte>& data = program_.buffers[buffer].data;
      const size_t size = layout_.getTypeStoreSize(leaf.type);
      data.resize(leaf.offset + size);
      std::memcpy(&data[leaf.offset], &part.value, size);
    }
  }
}

void Translator::allocate(const llvm::AllocaInst& local) {
  const auto element = static_cast<int64_t>(layout_.getTypeAllocSize(local.getAllocatedType()));
  const Operand size = out_.scale(unsigned_value(local.getArraySize()), element);
  if (local.isStaticAlloca() && !is_recursive_) {
    const BufferId buffer = add_buffer(
        {.memory = std::string(kStackMemory), .size = size.value, .location = out_.location},
        local.getName(), 8);
    define(local, {Operand::address(buffer)});
    return;
  }
  define(local, {out_.compute(Opcode::mov, DType::i64, {stack_pointer_})});
  if (local.isArrayAllocation()) {
    out_.emit(Opcode::forget, DType::i64, {stack_pointer_, size});
  }
  const Operand rounded =
      out_.compute(Opcode::bit_and, DType::i64, {out_.add(size, number(7)), number(-8)});
  out_.emit(Opcode::add, DType::i64, {stack_pointer_, stack_pointer_, rounded});
}

auto Translator::element_address(const llvm::User& element) -> Address {
  llvm::MapVector<llvm::Value*, llvm::APInt> scaled;
  llvm::APInt fixed(64, 0);
  llvm::cast<llvm::GEPOperator>(element).collectOffset(layout_, 64, scaled, fixed);
  Address sum{value(element.getOperand(0)), number(fixed.getSExtValue())};
  for (const auto& [index, factor] : scaled) {
    sum = {out_.add(sum.first, sum.second), out_.scale(signed_value(index), factor.getSExtValue())};
  }
  return sum;
}

auto Translator::address(const llvm::Value* pointer, int64_t offset) -> Address {
  const auto found = addresses_.find(pointer);
  if (found == addresses_.end()) {
    return {value(pointer), number(offset)};
  }
  return {found->second.first, out_.add(found->second.second, number(offset))};
}

void Translator::load(const llvm::LoadInst& access) {
  Parts loaded;
  for (const Leaf& leaf : leaves(access.getType())) {
    const unsigned bits = bits_of(leaf.type);
    const auto piece = [&](DType type, int64_t offset) {
      const auto [base, index] = address(access.getPointerOperand(), leaf.offset + offset);
      return out_.compute(Opcode::ld, type, {base, index});
    };
    Operand whole = number(0);
    if (llvm::isPowerOf2_32(bits)) {
      whole = piece(type_of(leaf.type, !is_wanted_unsigned(access)), 0);
    } else {
      for (unsigned low = 0; low < bits; low += 8) {
        whole = out_.add(whole, out_.scale(piece(DType::u8, low / 8), int64_t{1} << low));
      }
    }
    loaded.push_back(whole);
  }
  define(access, loaded);
}

void Translator::store(const llvm::StoreInst& access) {
  const llvm::Value* stored = access.getValueOperand();
  for (const auto [part, leaf] : llvm::zip(parts(stored), leaves(stored->getType()))) {
    const unsigned bits = bits_of(leaf.type);
    const bool is_whole = llvm::isPowerOf2_32(bits);
    for (unsigned low = 0; low < (is_whole ? 1 : bits); low += 8) {
      const auto [base, index] = address(access.getPointerOperand(), leaf.offset + low / 8);
      out_.emit(Opcode::st, is_whole ? type_of(leaf.type) : DType::u8,
                {base, index,
                 low == 0 ? part : out_.compute(Opcode::shr, DType::u64, {part, number(low)})});
    }
  }
}

/// memcpy, memmove and memset.
void Translator::move_bytes(const llvm::MemIntrinsic& call) {
  const auto* transfer = llvm::dyn_cast<llvm::MemTransferInst>(&call);
  const Operand length = unsigned_value(call.getLength());
  const bool is_known = length.kind == Operand::Kind::immediate;
  // A struct moves by its members' width, so that an unset one leaves its neighbours defined.
  llvm::Align alignment =
      std::min(call.getDestAlign().valueOrOne(), llvm::Align(transfer != nullptr ? 4 : 8));
  if (transfer != nullptr) {
    alignment = std::min(alignment, transfer->getSourceAlign().valueOrOne());
  }
  const auto unit =
      static_cast<int64_t>(is_known ? llvm::commonAlignment(alignment, length.value).value() : 1);
  const DType type = integer_type(8 * unit, false);
  const Operand to = value(call.getRawDest());
  const Operand from = transfer != nullptr ? value(transfer->getRawSource())
                                           : out_.scale(unsigned_value(call.getArgOperand(1)),
                                                        unit == 1 ? 1 : 0x0101010101010101);
  const auto move = [&](Operand offset) {
    const Operand piece =
        transfer != nullptr ? out_.compute(Opcode::ld, type, {from, offset}) : from;
    out_.emit(Opcode::st, type, {to, offset, piece});
  };
  const bool may_overlap = llvm::isa<llvm::MemMoveInst>(call);
  if (is_known && !may_overlap &&
      static_cast<uint64_t>(length.value / unit) <= kMostUnrolledMoves) {
    for (int64_t offset = 0; offset < length.value; offset += unit) {
      move(number(offset));
    }
    return;
  }
  const Label done = out_.new_label();
  const Label backward = out_.new_label();
  const auto loop = [&](Operand first, Operand end, int64_t step) {
    const Operand offset = out_.new_register();
    const Label again = out_.new_label();
    out_.copy(offset, first);
    out_.place(again);
    move(offset);
    out_.emit(Opcode::add, DType::i64, {offset, offset, number(step)});
    out_.branch(Opcode::bne, DType::i64, offset, end, again);
    out_.jump(done);
  };
  if (!is_known || length.value == 0) {
    out_.branch(Opcode::beq, DType::i64, length, number(0), done);
  }
  if (may_overlap) {
    out_.branch(Opcode::blt, DType::u64, from, to, backward);
  }
  loop(number(0), length, unit);
  if (may_overlap) {
    out_.place(backward);
    loop(out_.add(length, number(-unit)), number(-unit), -unit);
  }
  out_.place(done);
}

}  // namespace npusim::frontends
