// LLVM would give an uninitialised variable any value that suits it, and so hide the bug.

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ValueSymbolTable.h>

#include "frontends/ir/source_files.h"
#include "frontends/ir/unit.h"

namespace npusim::frontends {
namespace {

/// Tells the stores that mark a variable from the kernel's own, as SROA keeps locations.
constexpr unsigned kMarkColumn = UINT16_MAX;
/// A larger array is one copy from kUndefinedBytes, of which SROA keeps the parts that are read.
constexpr uint64_t kLargestUnrolledArray = 512;
constexpr llvm::StringRef kUndefinedBytes = "__npusim_undefined_bytes";
/// The last argument of each is the size.
constexpr llvm::StringRef kAllocators[] = {"malloc", "aligned_alloc", "memalign"};

/// Where a value may become part of a word, it is cut from a whole register, so that the bits above
/// it are defined.
llvm::Value* undefined_value(llvm::IRBuilder<>& builder, llvm::Type* type, bool is_part_of_word) {
  const unsigned bits = type->getPrimitiveSizeInBits();
  if (is_part_of_word && bits > 0 && bits < 64) {
    llvm::Value* whole = undefined_value(builder, builder.getInt64Ty(), false);
    return builder.CreateBitCast(builder.CreateTrunc(whole, builder.getIntNTy(bits)), type);
  }
  std::string name(kUndefinedPrefix);
  llvm::raw_string_ostream(name) << *type;
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  auto* undefined = llvm::cast<llvm::Function>(module.getOrInsertFunction(name, type).getCallee());
  undefined->setDoesNotAccessMemory();
  undefined->setDoesNotThrow();
  undefined->setWillReturn();
  return builder.CreateCall(undefined);
}

/// The library's classes set their own members.
void store_undefined(llvm::IRBuilder<>& builder, llvm::Type* type, llvm::Value* address,
                     bool is_member) {
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  const auto* record = llvm::dyn_cast<llvm::StructType>(type);
  const uint64_t size = module.getDataLayout().getTypeAllocSize(type);
  if (record != nullptr && record->hasName() && record->getName().contains(".AscendC::")) {
    return;
  }
  if (type->isArrayTy() && size > kLargestUnrolledArray) {
    llvm::Type* bytes = llvm::ArrayType::get(builder.getInt8Ty(), 0);
    builder.CreateMemCpy(address, {}, module.getOrInsertGlobal(kUndefinedBytes, bytes), {}, size);
  } else if (type->isAggregateType()) {
    const auto count =
        type->isArrayTy() ? type->getArrayNumElements() : type->getNumContainedTypes();
    for (unsigned at = 0; at < count; ++at) {
      store_undefined(builder, type->getContainedType(type->isArrayTy() ? 0 : at),
                      builder.CreateConstInBoundsGEP2_32(type, address, 0, at), true);
    }
  } else {
    builder.CreateStore(undefined_value(builder, type, is_member), address);
  }
}

/// Whether the first write from here on is an initialiser that fills the variable.
bool is_filled_at_once(const llvm::AllocaInst& local, const llvm::Instruction* next) {
  while (next != nullptr && !next->mayWriteToMemory()) {
    next = next->getNextNode();
  }
  const auto* fill = llvm::dyn_cast_or_null<llvm::MemIntrinsic>(next);
  const auto* length =
      fill != nullptr ? llvm::dyn_cast<llvm::ConstantInt>(fill->getLength()) : nullptr;
  return length != nullptr && fill->getDest() == &local &&
         length->equalsInt(local.getDataLayout().getTypeAllocSize(local.getAllocatedType()));
}

/// Replaces the block's marks, with one call for each run of adjacent ones.
void forget_marked(llvm::BasicBlock& block) {
  const llvm::DataLayout& layout = block.getDataLayout();
  llvm::CallInst* run = nullptr;
  const llvm::Value* run_base = nullptr;
  int64_t run_begin = 0;
  int64_t run_end = 0;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(block)) {
    auto* mark = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    if (mark == nullptr || !mark->getDebugLoc() || mark->getDebugLoc().getCol() != kMarkColumn) {
      run_base = instruction.mayReadOrWriteMemory() ? nullptr : run_base;
      continue;
    }
    int64_t offset = 0;
    const llvm::Value* base =
        llvm::GetPointerBaseWithConstantOffset(mark->getPointerOperand(), offset, layout);
    llvm::IRBuilder<> builder(mark);
    if (base != run_base || offset != run_end) {
      run = call_forget(*mark, mark->getPointerOperand(), builder.getInt64(0));
      run_base = base;
      run_begin = offset;
    }
    run_end =
        offset + static_cast<int64_t>(layout.getTypeStoreSize(mark->getValueOperand()->getType()));
    run->setArgOperand(1, builder.getInt64(run_end - run_begin));
    mark->eraseFromParent();
  }
}

/// `address` lies in kUndefinedBytes.
void replace_reads(llvm::Value& address) {
  for (llvm::User* user : llvm::make_early_inc_range(address.users())) {
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(user)) {
      llvm::IRBuilder<> builder(load);
      load->replaceAllUsesWith(undefined_value(builder, load->getType(), true));
      load->eraseFromParent();
    } else if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(user)) {
      call_forget(*copy, copy->getRawDest(), copy->getLength());
      copy->eraseFromParent();
    } else if (llvm::isa<llvm::GEPOperator>(user)) {
      replace_reads(*user);
    }
  }
}

}  // namespace

llvm::CallInst* call_forget(llvm::Instruction& before, llvm::Value* address, llvm::Value* bytes) {
  llvm::IRBuilder<> builder(&before);
  llvm::CallInst* call = builder.CreateCall(
      before.getModule()->getOrInsertFunction(kForget, builder.getVoidTy(), builder.getPtrTy(),
                                              builder.getInt64Ty()),
      {address, bytes});
  call->setOnlyAccessesArgMemory();
  call->setDoesNotThrow();
  call->addFnAttr(llvm::Attribute::WillReturn);
  return call;
}

void mark_unset_variables(llvm::Function& function) {
  std::vector<llvm::DbgVariableRecord*> declared;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    for (llvm::DbgVariableRecord& record : llvm::filterDbgVars(instruction.getDbgRecordRange())) {
      if (!record.getVariable()->isParameter() && !record.getVariable()->isArtificial()) {
        declared.push_back(&record);
      }
    }
  }
  for (llvm::DbgVariableRecord* record : declared) {
    auto* local = llvm::dyn_cast_or_null<llvm::AllocaInst>(record->getAddress());
    if (local == nullptr || local->isArrayAllocation() || local->getName() == "result.ptr" ||
        is_filled_at_once(*local, record->getMarker()->MarkedInstr)) {
      continue;
    }
    llvm::IRBuilder<> builder(record->getMarker()->MarkedInstr);
    const llvm::DILocation* place = record->getDebugLoc();
    builder.SetCurrentDebugLocation(llvm::DILocation::get(function.getContext(), place->getLine(),
                                                          kMarkColumn, place->getScope()));
    store_undefined(builder, local->getAllocatedType(), local, false);
  }

  // The result of a function that ends without `return`.
  auto* result =
      llvm::dyn_cast_or_null<llvm::AllocaInst>(function.getValueSymbolTable()->lookup("retval"));
  const llvm::DISubprogram* source = function.getSubprogram();
  if (result != nullptr && !result->getAllocatedType()->isAggregateType() && source != nullptr &&
      is_users_file(source->getFilename())) {
    llvm::IRBuilder<> builder(&function.front(), function.front().getFirstNonPHIOrDbgOrAlloca());
    store_undefined(builder, result->getAllocatedType(), result, false);
  }
}

void forget_variables_in_memory(llvm::Module& module) {
  if (llvm::GlobalVariable* bytes = module.getNamedGlobal(kUndefinedBytes)) {
    replace_reads(*bytes);
  }
  for (llvm::Function& function : module) {
    llvm::for_each(function, forget_marked);
  }
}

void expose_unset_host_variables(llvm::Module& module) {
  llvm::IRBuilder<> builder(module.getContext());
  const llvm::FunctionCallee unset = module.getOrInsertFunction(
      "npusim_unset", builder.getVoidTy(), builder.getPtrTy(), builder.getInt64Ty());
  for (llvm::Function& function : module) {
    for (llvm::Instruction& write : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&write);
      const bool allocates =
          call != nullptr && llvm::is_contained(kAllocators, call->getCalledOperand()->getName());
      // Clang annotates only the writes of its pattern.
      if (!allocates && !write.hasMetadata(llvm::LLVMContext::MD_annotation)) {
        continue;
      }
      builder.SetInsertPoint(write.getNextNode());
      builder.SetCurrentDebugLocation(write.getDebugLoc());
      if (allocates) {
        builder.CreateCall(unset, {call, call->getArgOperand(call->arg_size() - 1)});
      } else if (auto* fill = llvm::dyn_cast<llvm::MemIntrinsic>(&write)) {
        builder.CreateCall(unset, {fill->getRawDest(), fill->getLength()});
      } else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&write)) {
        const uint64_t bytes =
            module.getDataLayout().getTypeStoreSize(store->getValueOperand()->getType());
        builder.CreateCall(unset, {store->getPointerOperand(), builder.getInt64(bytes)});
      }
    }
  }
}

}  // namespace npusim::frontends
