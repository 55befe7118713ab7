// The user's names for things, which the optimiser would lose.

#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>

#include "frontends/ir/source_files.h"
#include "frontends/ir/symbols.h"
#include "frontends/ir/unit.h"

namespace npusim::frontends {
namespace {

/// clang names each address of a member after the member, and numbers all but the first.
llvm::StringRef member_name(llvm::GetElementPtrInst& member) {
  llvm::StringRef name = member.getName();
  for (const llvm::Instruction& other : llvm::instructions(member.getFunction())) {
    if (member.isSameOperationAs(&other) && name.starts_with(other.getName()) &&
        other.getOperand(2) == member.getOperand(2)) {
      name = other.getName();
    }
  }
  return name;
}

/// Of the variable at an address, in code that is not yet optimised.
std::string variable_name(llvm::Value* address) {
  if (auto* element = llvm::dyn_cast<llvm::GetElementPtrInst>(address)) {
    return element->getSourceElementType()->isStructTy() && element->getNumIndices() == 2
               ? member_name(*element).str()
               : variable_name(element->getPointerOperand());
  }
  if (auto* pointer = llvm::dyn_cast<llvm::LoadInst>(address)) {
    return variable_name(pointer->getPointerOperand());
  }
  if (const auto records = llvm::findDVRDeclares(address); !records.empty()) {
    return records.front()->getVariable()->getName().str();
  }
  // A temporary has the name of what it is assigned to.
  for (llvm::User* user : address->users()) {
    if (auto* copy = llvm::dyn_cast<llvm::MemCpyInst>(user);
        copy != nullptr && copy->getRawDest() != address && llvm::isa<llvm::AllocaInst>(address)) {
      return variable_name(copy->getRawDest());
    }
  }
  const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(address);
  return global != nullptr ? source_name(*global) : "tensor";
}

std::string function_name(const llvm::Function& function) {
  llvm::ItaniumPartialDemangler demangler;
  const std::string symbol = symbol_to_demangle(function);
  if (demangler.partialDemangle(symbol.c_str())) {
    return symbol;
  }
  const std::unique_ptr<char, decltype(&free)> name(demangler.getFunctionBaseName(nullptr, nullptr),
                                                    free);
  return name ? name.get() : symbol;
}

/// A header function has no lines of its own, so a call through a pointer must name it too.
void call_header_functions_directly(llvm::Module& module) {
  std::vector<llvm::CallBase*> calls;
  std::vector<llvm::Function*> callees;
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() && function.getSubprogram() == nullptr &&
        function.hasAddressTaken()) {
      callees.push_back(&function);
    }
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
          call != nullptr && call->isIndirectCall()) {
        calls.push_back(call);
      }
    }
  }
  for (llvm::CallBase* call : calls) {
    for (llvm::Function* callee : callees) {
      if (callee->getFunctionType() == call->getFunctionType()) {
        llvm::promoteCallWithIfThenElse(*call, callee);
      }
    }
  }
}

}  // namespace

std::string source_name(const llvm::GlobalVariable& global) {
  const std::string symbol = llvm::demangle(symbol_to_demangle(global));
  const llvm::StringRef name = llvm::StringRef(symbol).rtrim(".0123456789 ()");
  return name.substr(name.find_last_of(":.") + 1)
      .take_while([](char c) { return llvm::isAlnum(c) || c == '_'; })
      .str();
}

void name_variables(Unit& unit) {
  llvm::Function* asks = unit.module->getFunction("__npusim_name");
  while (asks != nullptr && !asks->user_empty()) {
    auto* question = llvm::cast<llvm::CallBase>(asks->user_back());
    const auto position = llvm::cast<llvm::ConstantInt>(question->getArgOperand(0))->getZExtValue();
    llvm::Value* variable =
        llvm::cast<llvm::CallBase>(question->user_back())->getArgOperand(position);
    question->replaceAllUsesWith(
        llvm::IRBuilder<>(question).CreateGlobalString(variable_name(variable)));
    question->eraseFromParent();
  }
}

void name_calls(Unit& unit) {
  call_header_functions_directly(*unit.module);
  llvm::LLVMContext& context = unit.module->getContext();
  llvm::DenseMap<const llvm::Function*, llvm::DISubprogram*> frames;
  for (llvm::Function& function : *unit.module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
      if (callee == nullptr || callee->isDeclaration() || callee->getSubprogram() != nullptr ||
          !call->getDebugLoc()) {
        continue;
      }
      // The callee's code takes the call's location, so that gets a frame with the callee's name.
      llvm::DISubprogram*& frame = frames[callee];
      if (frame == nullptr) {
        llvm::DIFile* file = llvm::DIFile::get(context, header_folder().native(), "");
        frame = llvm::DISubprogram::getDistinct(context, file, function_name(*callee), "", file, 1,
                                                nullptr, 1, nullptr, 0, 0, llvm::DINode::FlagZero,
                                                llvm::DISubprogram::SPFlagDefinition,
                                                function.getSubprogram()->getUnit());
      }
      instruction.setDebugLoc(llvm::DILocation::get(context, 1, 0, frame, call->getDebugLoc()));
    }
  }
}

}  // namespace npusim::frontends
