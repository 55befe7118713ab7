// Readies objects for registers. A kernel's class holds its queues and tensors, and LLVM keeps all
// of an object in memory if one array in it has an index that is not constant.

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

#include <algorithm>

#include "frontends/ir/unit.h"

namespace npusim::frontends {
namespace {

/// A larger variable would cost too many stores at the start of each block.
constexpr uint64_t kLargestLocalized = 256;

/// A smaller array of tiling data costs less to copy than to read in place a few times.
constexpr uint64_t kLargestCopiedArray = 32;

/// A longer array is nearly always indexed by a variable, and so stays in memory anyway.
constexpr uint64_t kMostUnrolledElements = 16;

/// The copy that fills a whole object from the kernel's tiling argument, if there is one.
llvm::MemCpyInst* tiling_copy(llvm::AllocaInst& object) {
  const auto size = object.getAllocationSize(object.getDataLayout());
  for (llvm::User* user : object.users()) {
    auto* copy = llvm::dyn_cast<llvm::MemCpyInst>(user);
    if (copy == nullptr || !size) {
      continue;
    }
    const auto* length = llvm::dyn_cast<llvm::ConstantInt>(copy->getLength());
    const auto* source =
        llvm::dyn_cast<llvm::CallInst>(llvm::getUnderlyingObject(copy->getSource()));
    const llvm::StringRef name = source != nullptr ? source->getCalledOperand()->getName() : "";
    if (length != nullptr && length->equalsInt(*size) && name.starts_with(kArgumentPrefix) &&
        name.contains_insensitive("tiling")) {
      return copy;
    }
  }
  return nullptr;
}

bool only_reads(const llvm::Use& use) {
  const llvm::User* user = use.getUser();
  return llvm::isa<llvm::LoadInst>(user) ||
         (llvm::isa<llvm::MemTransferInst>(user) && use.getOperandNo() == 1) ||
         (llvm::isa<llvm::GetElementPtrInst>(user) && llvm::all_of(user->uses(), only_reads));
}

/// A use of the address `offset`, which reaches the bytes from `begin` to `end`.
struct Reach {
  llvm::Use* use;
  uint64_t offset;
  uint64_t begin;
  uint64_t end;
};

class Splitter {
 public:
  explicit Splitter(llvm::AllocaInst& object)
      : object_(object), layout_(object.getDataLayout()), tiling_(tiling_copy(object)) {}

  void run() {
    if (!follow(object_, 0)) {
      return;
    }
    std::ranges::stable_sort(reaches_, {}, &Reach::begin);
    for (auto first = reaches_.begin(); first != reaches_.end();) {
      uint64_t end = first->end;
      auto last = std::next(first);
      for (; last != reaches_.end() && last->begin < end; ++last) {
        end = std::max(end, last->end);
      }
      place(llvm::make_range(first, last), first->begin, end);
      first = last;
    }
    if (tiling_ != nullptr) {
      tiling_->eraseFromParent();
    }
  }

 private:
  /// Gives these uses a variable of their own. An array of tiling data that the kernel only reads
  /// stays where it is, since a card's copy is far faster than scalar loads of each element.
  void place(llvm::iterator_range<std::vector<Reach>::iterator> reaches, uint64_t begin,
             uint64_t end) {
    llvm::IRBuilder<> builder(&object_);
    const auto at = [&](llvm::Value* address, uint64_t offset) {
      return builder.CreateConstGEP1_64(builder.getInt8Ty(), address, offset);
    };
    const auto is_stale = [&](const Reach& reach) {
      const auto* user = llvm::cast<llvm::Instruction>(reach.use->getUser());
      return user->getParent() == tiling_->getParent() && user->comesBefore(tiling_);
    };
    const bool is_in_place = tiling_ != nullptr && end - begin > kLargestCopiedArray &&
                             llvm::all_of(reaches, [&](const Reach& one) {
                               return is_stale(one) || only_reads(*one.use);
                             });
    llvm::AllocaInst* part = builder.CreateAlloca(
        llvm::ArrayType::get(builder.getInt8Ty(), end - begin), nullptr, object_.getName());
    part->setAlignment(object_.getAlign());
    part->copyMetadata(object_);
    for (const Reach& reach : reaches) {
      if (is_in_place && !is_stale(reach)) {
        builder.SetInsertPoint(tiling_);
        reach.use->set(at(tiling_->getSource(), reach.offset));
      } else {
        builder.SetInsertPoint(&object_);
        reach.use->set(at(part, reach.offset - begin));
      }
    }
    if (tiling_ != nullptr && !is_in_place) {
      builder.SetInsertPoint(tiling_);
      builder.CreateMemCpy(part, part->getAlign(), at(tiling_->getSource(), begin),
                           llvm::commonAlignment(tiling_->getSourceAlign().valueOrOne(), begin),
                           end - begin);
    }
  }

  /// The bytes of the object's member that holds this one, or with `to_array` of the first array on
  /// the way down to it.
  [[nodiscard]] std::pair<uint64_t, uint64_t> part_at(uint64_t offset, bool to_array) const {
    llvm::Type* type = object_.getAllocatedType();
    uint64_t begin = 0;
    while (auto* record = llvm::dyn_cast<llvm::StructType>(type)) {
      const llvm::StructLayout& members = *layout_.getStructLayout(record);
      if (offset - begin >= members.getSizeInBytes() || record->getNumElements() == 0) {
        break;
      }
      const unsigned index = members.getElementContainingOffset(offset - begin);
      begin += members.getElementOffset(index);
      type = record->getElementType(index);
      if (!to_array) {
        break;
      }
    }
    return to_array && !type->isArrayTy()
               ? std::pair<uint64_t, uint64_t>()
               : std::pair(begin, begin + layout_.getTypeAllocSize(type));
  }

  /// Returns false if some use may reach any byte.
  bool follow(llvm::Value& address, uint64_t offset) {
    for (llvm::Use& use : address.uses()) {
      llvm::User* user = use.getUser();
      if (user == tiling_) {
        continue;
      }
      auto* element = llvm::dyn_cast<llvm::GetElementPtrInst>(user);
      const auto* bytes = llvm::dyn_cast<llvm::MemIntrinsic>(user);
      const auto* length =
          llvm::dyn_cast_or_null<llvm::ConstantInt>(bytes ? bytes->getLength() : nullptr);
      llvm::APInt step(64, 0);
      std::pair<uint64_t, uint64_t> reached;
      if (element != nullptr) {
        llvm::Type* type = element->getSourceElementType();
        const bool is_member =
            type->isIntegerTy(8) || (type->isStructTy() && element->getNumIndices() > 1);
        const bool is_constant = element->accumulateConstantOffset(layout_, step);
        if (is_member && is_constant) {
          if (!follow(*element, offset + step.getZExtValue())) {
            return false;
          }
          continue;
        }
        reached = part_at(offset, true);
        // LLVM gives an array's end and the next member one value, which may be either's.
        if (is_constant && offset + step.getZExtValue() == reached.second && reached.second != 0 &&
            reached.second < layout_.getTypeAllocSize(object_.getAllocatedType())) {
          reached.second = part_at(reached.second, false).second;
        }
      } else if (llvm::isa<llvm::LoadInst>(user) ||
                 (llvm::isa<llvm::StoreInst>(user) && use.getOperandNo() == 1)) {
        reached = {offset, offset + layout_.getTypeStoreSize(llvm::getLoadStoreType(user))};
      } else if (length != nullptr) {
        reached = {offset, offset + length->getZExtValue()};
      } else if (offset != 0) {
        reached = part_at(offset, false);
        if (const auto [begin, end] = part_at(offset - 1, true);
            end == offset && !llvm::isa<llvm::StoreInst, llvm::CallInst>(user)) {
          reached.first = std::min(reached.first, begin);
        }
      }
      if (offset < reached.first || offset >= reached.second) {
        return false;
      }
      reaches_.push_back({&use, offset, reached.first, reached.second});
    }
    return true;
  }

  llvm::AllocaInst& object_;
  const llvm::DataLayout& layout_;
  llvm::MemCpyInst* tiling_;
  std::vector<Reach> reaches_{};
};

}  // namespace

void unroll_array_constructors(llvm::Function& function) {
  for (llvm::BasicBlock& loop : function) {
    auto* element = llvm::dyn_cast<llvm::PHINode>(&loop.front());
    auto* back = llvm::dyn_cast<llvm::BranchInst>(loop.getTerminator());
    if (element == nullptr || !element->getName().starts_with("arrayctor.cur") || back == nullptr ||
        !back->isConditional() || back->getSuccessor(1) != &loop) {
      continue;
    }
    // It runs until the next element is `first + count`.
    const auto* is_done = llvm::cast<llvm::ICmpInst>(back->getCondition());
    const auto* end = llvm::dyn_cast<llvm::GetElementPtrInst>(is_done->getOperand(1));
    const auto* count =
        end != nullptr ? llvm::dyn_cast<llvm::ConstantInt>(end->getOperand(1)) : nullptr;
    if (count == nullptr || count->getZExtValue() > kMostUnrolledElements) {
      continue;
    }
    // Copies of the body construct the later elements, and the branch then leaves.
    const auto body = llvm::to_vector(llvm::make_pointer_range(
        llvm::make_range(std::next(element->getIterator()), back->getIterator())));
    llvm::Value* next = element->getIncomingValueForBlock(&loop);
    llvm::ValueToValueMapTy copies;
    copies[next] = next;
    for (uint64_t done = 1; done < count->getZExtValue(); ++done) {
      llvm::Value* current = copies[next];
      copies[element] = current;
      for (llvm::Instruction* instruction : body) {
        llvm::Instruction* copy = instruction->clone();
        copy->insertBefore(back);
        llvm::RemapInstruction(copy, copies,
                               llvm::RF_NoModuleLevelChanges | llvm::RF_IgnoreMissingLocals);
        copies[instruction] = copy;
      }
    }
    back->setCondition(llvm::ConstantInt::getTrue(function.getContext()));
  }
}

void localize_globals(llvm::Function& entry) {
  llvm::IRBuilder<> builder(&entry.front(), entry.front().begin());
  for (llvm::GlobalVariable& global : entry.getParent()->globals()) {
    const uint64_t size = entry.getDataLayout().getTypeAllocSize(global.getValueType());
    if (global.isConstant() || !global.hasInitializer() || size > kLargestLocalized) {
      continue;
    }
    llvm::convertUsersOfConstantsToInstructions({&global});
    if (global.use_empty() || !llvm::all_of(global.users(), [&](const llvm::User* user) {
          const auto* instruction = llvm::dyn_cast<llvm::Instruction>(user);
          return instruction != nullptr && instruction->getFunction() == &entry;
        })) {
      continue;
    }
    builder.SetInsertPoint(entry.front().begin());
    llvm::AllocaInst* local =
        builder.CreateAlloca(global.getValueType(), nullptr, source_name(global));
    global.replaceAllUsesWith(local);
    if (global.getInitializer()->isNullValue()) {
      builder.CreateMemSet(local, builder.getInt8(0), size, local->getAlign());
    } else {
      builder.CreateStore(global.getInitializer(), local);
    }
  }
}

void split_objects(llvm::Function& function) {
  std::vector<llvm::AllocaInst*> objects;
  for (llvm::Instruction& instruction : function.front()) {
    auto* object = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (object != nullptr && object->getAllocatedType()->isStructTy()) {
      objects.push_back(object);
    }
  }
  for (llvm::AllocaInst* object : objects) {
    Splitter(*object).run();
  }
}

}  // namespace npusim::frontends
