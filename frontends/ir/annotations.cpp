// The headers spell each vendor qualifier as an `annotate` attribute; this reads them.

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Regex.h>

#include "frontends/ir/debug_types.h"
#include "frontends/ir/source_files.h"
#include "frontends/ir/unit.h"

namespace npusim::frontends {
namespace {

constexpr llvm::StringLiteral kKernel = "npusim.kernel";
constexpr llvm::StringLiteral kInstance = "npusim.instance";
/// Followed by the memory's name.
constexpr llvm::StringLiteral kMemory = "npusim.in.";
/// Followed by a digit for each member of Cores.
constexpr llvm::StringLiteral kCores = "npusim.cores.";

/// LLVM gives a variable with no initialiser the same zeros as `= {0}`; only the source differs.
bool is_written_with_initializer(const llvm::DIVariable& variable) {
  const std::string source = read_file(variable.getFilename().str());
  llvm::StringRef rest = source;
  for (unsigned line = 1; line < variable.getLine(); ++line) {
    rest = rest.split('\n').second;
  }
  const llvm::Regex pattern("(^|[^[:alnum:]_])" + llvm::Regex::escape(variable.getName()) +
                            "[^;,={]*[={]");
  return pattern.match(rest.split(';').first);
}

void add_callers(const Unit& unit, const llvm::Function& function, Placed& placed) {
  if (!placed.callers.insert(function.getName().str()).second) {
    return;
  }
  for (const llvm::User* user : function.users()) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
    if (call != nullptr && call->getCalledFunction() == &function) {
      add_callers(unit, *call->getFunction(), placed);
    } else if (!llvm::is_contained(unit.kernels, &function) &&
               (llvm::isa<llvm::Instruction>(user) ||
                llvm::cast<llvm::Constant>(user)->isConstantUsed())) {
      // Any function may call it through a pointer.
      placed.function.clear();
    }
  }
}

/// Replaces a variable by a declaration and an entry in `placed`.
void place(Unit& unit, llvm::Value& storage, llvm::Type* type, const llvm::DIVariable* variable,
           llvm::StringRef memory) {
  // `__nram__ T *p` says where p points, not where it is.
  if (type->isPointerTy() || variable == nullptr) {
    return;
  }
  llvm::Module& module = *unit.module;
  auto* declaration = new llvm::GlobalVariable(
      module, llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), 0), false,
      llvm::GlobalValue::ExternalLinkage, nullptr, "npusim.placed." + variable->getName());
  declaration->setAlignment(llvm::Align(64));
  Placed& placed = unit.placed[declaration->getName().str()] = {
      .name = variable->getName().str(),
      .memory = memory.str(),
      .size = static_cast<int64_t>(module.getDataLayout().getTypeAllocSize(type)),
      .elements = array_type(variable->getType()),
      .file = variable->getFilename().str(),
      .line = variable->getLine()};
  storage.replaceAllUsesWith(declaration);
  auto* global = llvm::dyn_cast<llvm::GlobalVariable>(&storage);
  if (global == nullptr) {
    const llvm::Function& function = *llvm::cast<llvm::Instruction>(storage).getFunction();
    placed.function = function.getName();
    add_callers(unit, function, placed);
    return;
  }
  if (global->getInitializer()->isNullValue()) {
    placed.zeroed = memory.str() == kGlobalMemoryName || is_written_with_initializer(*variable);
  } else {
    placed.has_data = true;
    global->setName(declaration->getName() + ".data");
  }
}

void read_global_annotations(Unit& unit) {
  llvm::GlobalVariable* table = unit.module->getGlobalVariable("llvm.global.annotations");
  if (table == nullptr) {
    return;
  }
  llvm::SetVector<std::pair<llvm::Value*, llvm::StringRef>> rows;
  for (const llvm::Use& operand : table->getInitializer()->operands()) {
    const auto* row = llvm::cast<llvm::ConstantStruct>(operand);
    rows.insert({row->getOperand(0), text_of(row->getOperand(1))});
  }
  table->eraseFromParent();
  for (auto [value, text] : rows) {
    auto* global = llvm::dyn_cast<llvm::GlobalVariable>(value);
    // A function is registered after its definition, so a pointer to it bears the mark.
    auto* function = llvm::dyn_cast_or_null<llvm::Function>(
        global != nullptr && global->hasInitializer() ? global->getInitializer() : value);
    if (function != nullptr && (text == kKernel || text == kInstance)) {
      if (function->getSubprogram() != nullptr && !llvm::is_contained(unit.kernels, function)) {
        unit.kernels.push_back(function);
      }
      if (text == kInstance && !function->isDeclaration()) {
        unit.instance = function;
      }
    } else if (function != nullptr && text.consume_front(kCores)) {
      unit.cores[function] = {text[0] - '0', text[1] - '0',
                              static_cast<Cores::Mixed>(text[2] - '0')};
    } else if (global != nullptr && global->hasInitializer() && text.consume_front(kMemory)) {
      llvm::SmallVector<llvm::DIGlobalVariableExpression*> described;
      global->getDebugInfo(described);
      place(unit, *global, global->getValueType(),
            described.empty() ? nullptr : described[0]->getVariable(), text);
    }
  }
}

void read_local_annotations(Unit& unit) {
  for (llvm::Function& intrinsic : *unit.module) {
    if (intrinsic.getIntrinsicID() != llvm::Intrinsic::var_annotation) {
      continue;
    }
    while (!intrinsic.user_empty()) {
      auto* call = llvm::cast<llvm::CallInst>(intrinsic.user_back());
      auto* local = llvm::dyn_cast<llvm::AllocaInst>(call->getArgOperand(0));
      llvm::StringRef text = text_of(call->getArgOperand(1));
      llvm::Instruction& next = *call->getNextNode();
      const llvm::DebugLoc declaration = call->getDebugLoc();
      call->eraseFromParent();
      if (local == nullptr || local->getAllocatedType()->isPointerTy() ||
          !text.consume_front(kMemory)) {
        continue;
      }
      const auto records = llvm::findDVRDeclares(local);
      if (local->isArrayAllocation()) {
        throw_at(*records.front()->getVariable(),
                 "the size of an array in " + text.str() + " must be a constant");
      }
      const uint64_t size = local->getDataLayout().getTypeAllocSize(local->getAllocatedType());
      call_forget(next, local, llvm::IRBuilder<>(&next).getInt64(size))->setDebugLoc(declaration);
      place(unit, *local, local->getAllocatedType(),
            records.empty() ? nullptr : records.front()->getVariable(), text);
    }
  }
}

/// Gives each function that uses a built-in variable a copy of its own.
void compute_variable(llvm::GlobalVariable& variable, llvm::Function& getter) {
  llvm::DenseMap<llvm::Function*, llvm::Value*> copies;
  for (llvm::Use& use : llvm::make_early_inc_range(variable.uses())) {
    auto* user = llvm::dyn_cast<llvm::Instruction>(use.getUser());
    if (user == nullptr) {
      continue;
    }
    llvm::Function* function = user->getFunction();
    llvm::Value*& copy = copies[function];
    if (copy == nullptr) {
      llvm::IRBuilder<> builder(&function->front(), function->front().begin());
      copy = builder.CreateAlloca(variable.getValueType(), nullptr, variable.getName());
      builder.SetInsertPoint(function->front().getFirstNonPHIOrDbgOrAlloca());
      builder.SetCurrentDebugLocation(user->getDebugLoc());
      builder.CreateStore(builder.CreateCall(&getter), copy);
    }
    use.set(copy);
  }
}

}  // namespace

llvm::StringRef text_of(const llvm::Value* value) {
  llvm::StringRef text;
  llvm::getConstantStringInfo(value, text);
  return text;
}

void read_cores(Unit& unit, BlockLaunch& launch) {
  launch.cores = unit.entries.at("main").cores;
  llvm::Function* statement = unit.module->getFunction("__npusim_cores");
  int highest_rank = 0;
  while (statement != nullptr && !statement->user_empty()) {
    auto* call = llvm::cast<llvm::CallInst>(statement->user_back());
    const auto argument = [&](unsigned at) {
      return static_cast<int>(
          llvm::cast<llvm::ConstantInt>(call->getArgOperand(at))->getSExtValue());
    };
    if (argument(3) > highest_rank) {
      launch.cores = {argument(0), argument(1), static_cast<Cores::Mixed>(argument(2))};
      highest_rank = argument(3);
    }
    call->eraseFromParent();
  }
}

void read_annotations(Unit& unit) {
  for (llvm::GlobalVariable& variable : unit.module->globals()) {
    if (auto* getter =
            unit.module->getFunction((llvm::Twine(kGetter) + variable.getName()).str())) {
      compute_variable(variable, *getter);
    }
  }
  read_global_annotations(unit);
  read_local_annotations(unit);
}

}  // namespace npusim::frontends
