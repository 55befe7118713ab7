// Links a loop with its steps' bitcode, optimises it and loads it. This takes LLVM's C interface,
// whose headers compile in a moment.

#include <llvm-c/BitReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <mutex>
#include <string_view>

#include "jit/emitter.h"

namespace npusim::jit {
namespace {

constexpr uint32_t kBitcode[] = {
#include "steps.bc.inc"
};

/// The steps are optimised already, and every further pass adds to the wait.
constexpr const char* kPasses =
    "always-inline,globaldce,function(sroa,instsimplify,simplifycfg,instcombine<no-verify-fixpoint>"
    ",jump-threading,"
    "early-cse,simplifycfg,loop-mssa(licm))";

template <class T>
std::unique_ptr<T, void (*)(T*)> owned(T* object, void (*dispose)(T*)) {
  return {object, dispose};
}

bool succeeds(LLVMErrorRef error) {
  if (error != nullptr) {
    LLVMConsumeError(error);
  }
  return error == nullptr;
}

LLVMTargetMachineRef host_machine(const char* triple) {
  LLVMTargetRef target = nullptr;
  if (LLVMGetTargetFromTriple(triple, &target, nullptr) != 0) {
    return nullptr;
  }
  return LLVMCreateTargetMachine(target, triple,
                                 owned(LLVMGetHostCPUName(), LLVMDisposeMessage).get(),
                                 owned(LLVMGetHostCPUFeatures(), LLVMDisposeMessage).get(),
                                 LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelJITDefault);
}

/// The loop's function, and the steps that it calls.
LLVMModuleRef build_module(LLVMContextRef context, std::span<const LoopStep> steps) {
  LLVMModuleRef library = nullptr;
  LLVMGetBitcodeModuleInContext2(
      context,
      LLVMCreateMemoryBufferWithMemoryRange(reinterpret_cast<const char*>(kBitcode),
                                            sizeof kBitcode, "steps", 0),
      &library);
  LLVMModuleRef module = LLVMModuleCreateWithNameInContext(kLoopName, context);
  LLVMSetTarget(module, LLVMGetTarget(library));
  LLVMSetDataLayout(module, LLVMGetDataLayoutStr(library));
  LLVMValueRef table = LLVMGetNamedGlobal(library, "npusim_steps");
  emit_loop(module, steps, LLVMGetInitializer(table));
  // Only what the loop calls is then read and linked.
  LLVMSetLinkage(table, LLVMPrivateLinkage);
  LLVMLinkModules2(module, library);
  // LLVM takes long to set up each processor that a function names.
  for (LLVMValueRef function = LLVMGetFirstFunction(module); function != nullptr;
       function = LLVMGetNextFunction(function)) {
    for (const std::string_view name :
         {"target-cpu", "tune-cpu", "target-features", "min-legal-vector-width"}) {
      LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, name.data(),
                                       name.size());
    }
  }
  return module;
}

CompiledLoop compile(std::span<const LoopStep> steps) {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
  });
  const auto context = owned(LLVMOrcCreateNewThreadSafeContext(), LLVMOrcDisposeThreadSafeContext);
  LLVMContextSetDiscardValueNames(LLVMOrcThreadSafeContextGetContext(context.get()), 1);
  LLVMModuleRef module = build_module(LLVMOrcThreadSafeContextGetContext(context.get()), steps);
  auto unit = owned(LLVMOrcCreateNewThreadSafeModule(module, context.get()),
                    LLVMOrcDisposeThreadSafeModule);
  auto machine = owned(host_machine(LLVMGetTarget(module)), LLVMDisposeTargetMachine);
  if (!machine ||
      !succeeds(LLVMRunPasses(
          module, kPasses, machine.get(),
          owned(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions).get()))) {
    return {};
  }
  LLVMMemoryBufferRef object = nullptr;
  char* message = nullptr;
  LLVMOrcLLJITRef jit = nullptr;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine.get(), module, LLVMObjectFile, &message,
                                          &object) != 0 ||
      !succeeds(LLVMOrcCreateLLJIT(&jit, nullptr))) {
    return {};
  }
  const std::shared_ptr<void> owner(
      jit, [](LLVMOrcLLJITRef done) { succeeds(LLVMOrcDisposeLLJIT(done)); });
  LLVMOrcExecutorAddress address = 0;
  if (!succeeds(LLVMOrcLLJITAddObjectFile(jit, LLVMOrcLLJITGetMainJITDylib(jit), object)) ||
      !succeeds(LLVMOrcLLJITLookup(jit, &address, kLoopName))) {
    return {};
  }
  return {reinterpret_cast<LoopCode*>(address), owner};
}

}  // namespace
}  // namespace npusim::jit

extern "C" void npusim::npusim_compile_loop(std::span<const LoopStep> steps, CompiledLoop& loop) {
  loop = jit::compile(steps);
}
