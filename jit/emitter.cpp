#include "jit/emitter.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "jit/forms.h"

namespace npusim::jit {
namespace {

using Value = LLVMValueRef;
using Block = LLVMBasicBlockRef;

/// Whatever changes as the loop runs is a local variable, which LLVM then keeps in registers.
class Emitter {
 public:
  Emitter(LLVMModuleRef module, std::span<const LoopStep> steps, Value library)
      : module_(module), steps_(steps), library_(library) {
    std::array parameters{half_, pointer_, pointer_, word_, pointer_};
    function_ = LLVMAddFunction(module, kLoopName,
                                LLVMFunctionType(word_, parameters.data(), parameters.size(), 0));
    // LLVM's own idea of a library function may differ from the host's in the last bit.
    LLVMAddTargetDependentFunctionAttr(function_, "no-builtins", "");
    setup_ = new_block();
    finish_ = new_block();
    for (const LoopStep& step : steps) {
      blocks_[step.instruction] = new_block();
    }
    move_to(setup_);
    exit_ = local(sizeof(uint64_t));
    fuel_ = local(sizeof(uint64_t));
    store(fuel_, load(parameter(kFuel)));
  }

  void emit() {
    for (const LoopStep& step : steps_) {
      emit_step(step);
    }
    emit_finish();
    move_to(setup_);
    const Block nowhere = new_block();
    const Value choice = LLVMBuildSwitch(at(), parameter(kEntry), nowhere, 0);
    for (const LoopStep& step : steps_) {
      if (step.is_entry) {
        LLVMAddCase(choice, LLVMConstInt(half_, step.instruction, 0), blocks_.at(step.instruction));
      }
    }
    move_to(nowhere);
    LLVMBuildUnreachable(at());
  }

 private:
  enum Parameter : uint8_t { kEntry, kRegisters, kWindows, kTainted, kFuel };

  [[nodiscard]] LLVMBuilderRef at() const { return builder_.get(); }
  void move_to(Block block) { LLVMPositionBuilderAtEnd(at(), block); }
  Block new_block() { return LLVMAppendBasicBlockInContext(context_, function_, ""); }
  [[nodiscard]] Value parameter(Parameter which) const { return LLVMGetParam(function_, which); }
  [[nodiscard]] Value constant(uint64_t bits) const { return LLVMConstInt(word_, bits, 0); }
  Value load(Value place) { return LLVMBuildLoad2(at(), word_, place, ""); }
  void store(Value place, Value value) { LLVMBuildStore(at(), value, place); }
  Value add_to(Value place, Value addend) {
    const Value sum = LLVMBuildAdd(at(), load(place), addend, "");
    store(place, sum);
    return sum;
  }
  Value place_in(Value array, size_t offset) {
    Value bytes = constant(offset);
    return LLVMBuildInBoundsGEP2(at(), byte_, array, &bytes, 1, "");
  }
  Value home_of(uint32_t reg) { return place_in(parameter(kRegisters), reg * sizeof(uint64_t)); }

  /// Runs `emit` ahead of the loop.
  template <class Emit>
  Value in_setup(Emit emit) {
    const Block current = LLVMGetInsertBlock(at());
    move_to(setup_);
    const Value result = emit();
    move_to(current);
    return result;
  }
  Value local(size_t bytes) {
    return in_setup(
        [&] { return LLVMBuildAlloca(at(), LLVMArrayType2(word_, bytes / sizeof(uint64_t)), ""); });
  }
  Value call(Value function, std::vector<Value> arguments) {
    size_t length = 0;
    const char* name = LLVMGetValueName2(function, &length);
    const LLVMTypeRef type = LLVMGlobalGetValueType(function);
    const Value declared = LLVMGetNamedFunction(module_, name);
    return LLVMBuildCall2(at(), type,
                          declared != nullptr ? declared : LLVMAddFunction(module_, name, type),
                          arguments.data(), arguments.size(), "");
  }
  void copy(Value to, Value from, size_t bytes) {
    LLVMBuildMemCpy(at(), to, sizeof(uint64_t), from, sizeof(uint64_t), constant(bytes));
  }
  /// The Forms of a register or a constant.
  Value forms_of(const LoopStep::Source& source) {
    Value& forms = forms_[{source.is_register, source.value}];
    if (forms == nullptr) {
      forms = local(sizeof(Forms));
      in_setup([&] {
        const auto first = [&](LLVMTypeRef type) {
          return source.is_register ? LLVMBuildLoad2(at(), type, home_of(source.value), "")
                                    : LLVMConstInt(type, source.value, 0);
        };
        // If they came from one load, LLVM would keep only the wide form round the loop.
        store(place_in(forms, offsetof(Forms, bits)), first(word_));
        store(place_in(forms, offsetof(Forms, low)), first(half_));
        store(place_in(forms, offsetof(Forms, single)),
              LLVMBuildBitCast(at(), first(half_), LLVMFloatTypeInContext(context_), ""));
        return forms;
      });
    }
    return forms;
  }
  void save(uint32_t reg) { store(home_of(reg), load(forms_of({reg, true}))); }
  /// A copy in which what the window has never had is a constant. It also takes over the parts of
  /// the address that the loop leaves alone.
  Value local_window(LoopStep& step) {
    return in_setup([&] {
      const Value window = local(sizeof(ScalarWindow));
      copy(window, place_in(parameter(kWindows), *step.window * sizeof(ScalarWindow)),
           sizeof(ScalarWindow));
      if (!step.history.has_marks) {
        store(place_in(window, offsetof(ScalarWindow, marks)), LLVMConstNull(pointer_));
      } else if (!step.history.is_guarded) {
        store(place_in(window, offsetof(ScalarWindow, is_guarded)), LLVMConstNull(byte_));
      }
      for (LoopStep::Source& part : std::span(step.sources).first(2)) {
        const auto sets_it = [&](const LoopStep& other) {
          return part.is_register && other.result && other.result->reg == part.value;
        };
        if (std::ranges::none_of(steps_, sets_it)) {
          add_to(place_in(window, offsetof(ScalarWindow, low)),
                 LLVMBuildNeg(at(), load(forms_of(std::exchange(part, {}))), ""));
        }
      }
      return window;
    });
  }

  /// Leaves the loop, in straight-line code or else at a label.
  void leave(uint32_t instruction, bool goes_on, bool is_straight) {
    for (const auto& [reg, last_read] : last_reads_) {
      if (is_straight && last_read >= instruction) {
        save(reg);
      }
    }
    store(exit_, constant(2 * uint64_t{instruction} + (goes_on ? 1 : 0)));
    LLVMBuildBr(at(), finish_);
  }
  void leave_unless(Value condition, uint32_t instruction, bool is_straight) {
    const Block stays = new_block();
    const Block leaves = new_block();
    const auto weight = [&](unsigned value) { return LLVMConstInt(half_, value, 0); };
    constexpr std::string_view kWeights = "branch_weights";
    std::array weights{LLVMMDStringInContext(context_, kWeights.data(), kWeights.size()),
                       weight(2000), weight(1)};
    LLVMSetMetadata(LLVMBuildCondBr(at(), condition, stays, leaves),
                    LLVMGetMDKindIDInContext(context_, "prof", 4),
                    LLVMMDNodeInContext(context_, weights.data(), weights.size()));
    move_to(leaves);
    leave(instruction, false, is_straight);
    move_to(stays);
  }
  void go_to(uint32_t instruction, bool is_straight) {
    if (const auto block = blocks_.find(instruction); block != blocks_.end()) {
      LLVMBuildBr(at(), block->second);
    } else {
      leave(instruction, true, is_straight);
    }
  }

  void emit_step(LoopStep step) {
    move_to(blocks_.at(step.instruction));
    std::erase_if(last_reads_, [&](const auto& entry) { return entry.second < step.instruction; });
    if (step.suspects != 0) {
      const Value tainted = LLVMBuildAnd(at(), parameter(kTainted), constant(step.suspects), "");
      leave_unless(LLVMBuildIsNull(at(), tainted, ""), step.instruction, true);
    }
    const Value window = step.window ? local_window(step) : LLVMConstNull(pointer_);
    const Value result = local(sizeof(Forms));
    const Value answer = call(
        LLVMGetAggregateElement(LLVMGetAggregateElement(library_, 0), step.step),
        {result, forms_of(step.sources[0]), forms_of(step.sources[1]), forms_of(step.sources[2]),
         window, LLVMConstInt(LLVMInt1TypeInContext(context_), step.is_hoisted ? 1 : 0, 0)});
    if (step.branch) {
      emit_branch(step, answer);
    } else {
      leave_unless(answer, step.instruction, true);
    }
    if (step.result) {
      const auto [reg, last_read] = *step.result;
      copy(forms_of({reg, true}), result, sizeof(Forms));
      if (last_read) {
        last_reads_[reg] = *last_read;
      } else {
        lasting_.insert(reg);
      }
    }
    go_to(step.instruction + 1, true);
  }

  void emit_branch(const LoopStep& step, Value is_taken) {
    const Block taken = new_block();
    const Block passed = new_block();
    LLVMBuildCondBr(at(), is_taken, taken, passed);
    move_to(taken);
    const uint32_t target = step.branch->target;
    add_to(forms_of({step.branch->counter, true}), constant(1));
    lasting_.insert(step.branch->counter);
    const Value fuel = add_to(fuel_, constant(uint64_t{target} - step.instruction - 1));
    if (target <= step.instruction) {
      leave_unless(LLVMBuildICmp(at(), LLVMIntSGE, fuel, constant(0), ""), target, false);
    }
    go_to(target, false);
    move_to(passed);
  }

  void emit_finish() {
    move_to(finish_);
    for (const uint32_t reg : lasting_) {
      save(reg);
    }
    store(parameter(kFuel), load(fuel_));
    LLVMBuildRet(at(), load(exit_));
  }

  LLVMModuleRef module_;
  LLVMContextRef context_ = LLVMGetModuleContext(module_);
  std::span<const LoopStep> steps_;
  Value library_;
  std::unique_ptr<LLVMOpaqueBuilder, void (*)(LLVMBuilderRef)> builder_{
      LLVMCreateBuilderInContext(context_), LLVMDisposeBuilder};
  LLVMTypeRef word_ = LLVMInt64TypeInContext(context_);
  LLVMTypeRef half_ = LLVMInt32TypeInContext(context_);
  LLVMTypeRef byte_ = LLVMInt8TypeInContext(context_);
  LLVMTypeRef pointer_ = LLVMPointerTypeInContext(context_, 0);
  Value function_;
  Block setup_;
  Block finish_;
  Value exit_;
  Value fuel_;
  /// By instruction.
  std::map<uint32_t, Block> blocks_;
  std::map<std::pair<bool, uint64_t>, Value> forms_;
  /// Of the registers that the loop sets: those that every exit saves, and for the others the last
  /// instruction that reads the current value.
  std::set<uint32_t> lasting_;
  std::map<uint32_t, uint32_t> last_reads_;
};

}  // namespace

void emit_loop(LLVMModuleRef module, std::span<const LoopStep> steps, LLVMValueRef library) {
  Emitter(module, steps, library).emit();
}

}  // namespace npusim::jit
