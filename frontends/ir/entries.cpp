// Finds the functions to compile and describes their parameters from the debug information.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "frontends/ir/debug_types.h"
#include "frontends/ir/unit.h"
#include "frontends/translate/emitter.h"
#include "isa/errors.h"

namespace npusim::frontends {
namespace {

namespace dwarf = llvm::dwarf;

/// Whether any typedef or qualifier on the way to the underlying type passes the test.
template <class Test>
bool is_spelled(const llvm::DIType* type, Test test) {
  for (; type != underlying(type); type = pointee(type)) {
    if (test(*type)) {
      return true;
    }
  }
  return false;
}

/// NumPy's name for a number's or pointer's type; empty for any other.
std::string number_type(const llvm::DIType* type) {
  const std::optional<DType> scalar = scalar_type(type);
  return scalar ? std::string(name_of(*scalar)) : "";
}

/// Returns false if some part cannot be described.
bool add_members(const llvm::DIType* type, const std::string& name, int64_t offset, int64_t count,
                 std::vector<Member>& members) {
  type = underlying(type);
  if (std::string number = number_type(type); !number.empty()) {
    members.push_back({name, number, offset, count});
    return true;
  }
  const auto* composite = llvm::dyn_cast_or_null<llvm::DICompositeType>(type);
  if (composite == nullptr || composite->getSizeInBits() == 0 ||
      has_tag(type, dwarf::DW_TAG_union_type)) {
    return false;
  }
  if (has_tag(type, dwarf::DW_TAG_array_type)) {
    const llvm::DIType* element = underlying(composite->getBaseType());
    const auto length = static_cast<int64_t>(type->getSizeInBits() / element->getSizeInBits());
    const auto bytes = static_cast<int64_t>(element->getSizeInBits() / 8);
    return is_record(element)
               ? llvm::all_of(llvm::seq(length),
                              [&](int64_t at) {
                                return add_members(element, fmt::format("{}[{}]", name, at),
                                                   offset + at * bytes, count, members);
                              })
               : add_members(element, name, offset, count * length, members);
  }
  return count == 1 && llvm::all_of(composite->getElements(), [&](const llvm::DINode* node) {
           const auto* member = llvm::dyn_cast<llvm::DIDerivedType>(node);
           return member == nullptr || member->isStaticMember() ||
                  (!member->isBitField() &&
                   add_members(member->getBaseType(),
                               name + (name.empty() || member->getName().empty() ? "" : ".") +
                                   member->getName().str(),
                               offset + static_cast<int64_t>(member->getOffsetInBits() / 8), 1,
                               members));
         });
}

/// The struct in `T *p = (T *)parameter;`, here or in a function that is given it; or null.
const llvm::DIType* struct_cast_from(llvm::Value& parameter, int calls_left = 4) {
  for (llvm::User* load : parameter.users()) {
    for (const llvm::Use& use : load->uses()) {
      llvm::Value* passed = use.get();
      auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
      llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
      if (callee != nullptr && calls_left > 0 && use.getOperandNo() < callee->arg_size()) {
        passed = callee->getArg(use.getOperandNo());
      }
      for (llvm::User* user : passed->users()) {
        auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
        if (store == nullptr || store->getValueOperand() != passed) {
          continue;
        }
        for (const auto* record : llvm::findDVRDeclares(store->getPointerOperand())) {
          const llvm::DIType* type = underlying(record->getVariable()->getType());
          if (is_pointer(type) && is_record(underlying(pointee(type)))) {
            return underlying(pointee(type));
          }
        }
        if (const auto* type =
                passed == load ? nullptr
                               : struct_cast_from(*store->getPointerOperand(), calls_left - 1)) {
          return type;
        }
      }
    }
  }
  return nullptr;
}

/// The struct that a function declares for its tiling, which it then copies word by word; or null.
const llvm::DIType* tiling_variable(llvm::Function& function) {
  for (llvm::Instruction& instruction : function.front()) {
    for (const auto* record : llvm::findDVRDeclares(&instruction)) {
      const llvm::DIType* type = underlying(record->getVariable()->getType());
      if (is_record(type) && type->getName().contains_insensitive("tiling")) {
        return type;
      }
    }
  }
  return nullptr;
}

Parameter describe(const llvm::DILocalVariable& variable, llvm::Value& storage,
                   Convention convention) {
  Parameter parameter{.name = variable.getName().empty() ? fmt::format("arg{}", variable.getArg())
                                                         : variable.getName().str()};
  const llvm::DIType* type = underlying(variable.getType());
  if (is_pointer(type)) {
    parameter.kind = Parameter::Kind::pointer;
    parameter.is_const = is_spelled(pointee(type), [](const llvm::DIType& spelling) {
      return spelling.getTag() == dwarf::DW_TAG_const_type;
    });
    type = underlying(pointee(type));
    parameter.is_global = convention == Convention::blocks;
    if (type == nullptr && convention == Convention::function && variable.getArg() == 1) {
      parameter.kind = Parameter::Kind::record;
      type = struct_cast_from(storage);
    } else if (parameter.is_global && (type == nullptr || number_type(type) == "uint8")) {
      // GM_ADDR says nothing of the data.
      type = struct_cast_from(storage);
      if (type == nullptr && variable.getName().contains_insensitive("tiling")) {
        type = tiling_variable(*llvm::cast<llvm::Instruction>(storage).getFunction());
      }
    }
  } else if (is_spelled(variable.getType(), [](const llvm::DIType& spelling) {
               return spelling.getName() == "__npusim_address";
             })) {
    parameter.kind = Parameter::Kind::pointer;
    return parameter;
  }
  parameter.type = number_type(type);
  if (is_record(type)) {
    parameter.kind = Parameter::Kind::record;
    parameter.size = static_cast<int64_t>(type->getSizeInBits() / 8);
    if (!add_members(type, "", 0, 1, parameter.members)) {
      parameter.members.clear();
    }
  } else if (parameter.kind == Parameter::Kind::number && parameter.type.empty()) {
    throw_at(variable, "the type of the parameter '" + parameter.name + "' is not supported");
  }
  return parameter;
}

/// Overwrites the parameter with its launch argument, whatever the host's calling convention.
void read_from_argument(llvm::DbgVariableRecord& record, const Parameter& parameter,
                        const std::string& role) {
  llvm::IRBuilder<> builder(record.getMarker()->MarkedInstr);
  llvm::Value* storage = record.getAddress();
  // No caller gives an entry the bytes of a large struct, so nothing may copy them.
  if (auto* passed = llvm::dyn_cast<llvm::Argument>(storage); passed && passed->hasByValAttr()) {
    llvm::BasicBlock& first = passed->getParent()->front();
    storage = llvm::IRBuilder<>(&first, first.begin())
                  .CreateAlloca(passed->getParamByValType(), nullptr, passed->getName());
    passed->replaceAllUsesWith(storage);
  }
  const llvm::DIType* type = underlying(record.getVariable()->getType());
  llvm::Type* held = is_record(type) ? builder.getPtrTy()
                                     : llvm::cast<llvm::AllocaInst>(storage)->getAllocatedType();
  auto* read = llvm::Function::Create(
      llvm::FunctionType::get(held, false), llvm::GlobalValue::ExternalLinkage,
      fmt::format("{}{}.{}", kArgumentPrefix, parameter.name, role), record.getModule());
  read->setDoesNotAccessMemory();
  read->setDoesNotThrow();
  read->setWillReturn();
  if (is_record(type)) {
    const llvm::Align alignment = storage->getPointerAlignment(record.getModule()->getDataLayout());
    builder.CreateMemCpy(storage, alignment, builder.CreateCall(read), alignment, parameter.size);
  } else {
    builder.CreateStore(builder.CreateCall(read), storage);
  }
}

void add_entry(Unit& unit, const std::string& role, llvm::Function& source) {
  if (source.isDeclaration()) {
    const llvm::DISubprogram& declared = *source.getSubprogram();
    throw InputError(fmt::format("{}:{}: {} is only declared; also name the file that defines it",
                                 declared.getFilename().str(), declared.getLine(),
                                 declared.getName().str()));
  }
  // The source function stays as it is for whatever calls it.
  llvm::ValueToValueMapTy mapping;
  Entry& entry = unit.entries[role];
  entry.function = llvm::CloneFunction(&source, mapping);
  entry.function->setLinkage(llvm::GlobalValue::ExternalLinkage);
  entry.function->setComdat(nullptr);
  entry.cores = unit.cores[&source];
  for (llvm::DbgVariableRecord* record : parameter_records(*entry.function)) {
    entry.compiled.parameters.push_back(describe_parameter(*record, unit.dialect.convention));
    read_from_argument(*record, entry.compiled.parameters.back(), role);
  }
}

/// As the user would type it, and in one spelling.
std::string tidy_name(std::string name) {
  for (const auto& [spelling, tidy] :
       {std::pair{"_Float16", "half"}, {" *([<>,*&]) +| +([<>,*&])", "\\1\\2"}}) {
    for (const llvm::Regex pattern(spelling); pattern.match(name);) {
      name = pattern.sub(tidy, name);
    }
  }
  return name;
}

using Functions = std::map<std::string, llvm::Function*>;

std::string unqualified(const std::string& name) {
  const size_t end = name.rfind("::", name.find('<'));
  return end == std::string::npos ? name : name.substr(end + 2);
}

/// The names have their namespaces.
Functions by_source_name(const std::vector<llvm::Function*>& functions) {
  Functions named;
  for (llvm::Function* function : functions) {
    if (const llvm::DISubprogram* source = function->getSubprogram()) {
      std::string name = tidy_name(source->getName().str());
      for (const llvm::DIScope* scope = source->getScope();
           llvm::isa_and_nonnull<llvm::DINamespace>(scope); scope = scope->getScope()) {
        name.insert(0, scope->getName().empty() ? "" : scope->getName().str() + "::");
      }
      // Overloads are told apart by their lines.
      named.emplace(named.contains(name) ? fmt::format("{}:{}", name, source->getLine()) : name,
                    function);
    }
  }
  return named;
}

bool is_layer_function(const llvm::Function* function) { return function->arg_size() == 8; }

/// The names among which a missing `--entry` chooses.
std::vector<std::string> candidates(const Unit& unit, const Functions& defined) {
  std::vector<std::string> names;
  for (const auto& [name, function] : defined) {
    if (function->isDeclaration()) {
      continue;
    }
    if (llvm::is_contained(unit.kernels, function)) {
      names.push_back(name);
    } else if (name.ends_with("_global") && is_layer_function(function)) {
      names.push_back(name.substr(0, name.rfind('_')));
    }
  }
  if (names.empty() && !unit.dialect.marks_kernels()) {
    for (const auto& [name, function] : defined) {
      if (function->hasExternalLinkage() && function->use_empty()) {
        names.push_back(name);
      }
    }
  }
  return names;
}

/// Namespaces and a template's arguments may be left out, if only one kernel then fits.
std::string resolve(const std::string& name, const std::vector<std::string>& names) {
  if (llvm::is_contained(names, name)) {
    return name;
  }
  std::vector<std::string> matches;
  std::ranges::copy_if(names, std::back_inserter(matches), [&](const std::string& candidate) {
    return name.empty() || (candidate + "<").starts_with(name + "<") ||
           (unqualified(candidate) + "<").starts_with(name + "<");
  });
  if (matches.size() > 1) {
    throw InputError(fmt::format("there are several kernels; choose one with --entry: {}",
                                 fmt::join(matches, ", ")));
  }
  if (names.empty() && name.empty()) {
    throw InputError("the source defines no kernel; a template needs --entry 'NAME<ARGUMENTS>'");
  }
  return matches.empty() ? name : matches[0];
}

std::map<std::string, int64_t> enumerators_of(const llvm::Module& module) {
  std::map<std::string, int64_t> values;
  for (const llvm::DICompileUnit* source : module.debug_compile_units()) {
    for (const llvm::DICompositeType* type : source->getEnumTypes()) {
      for (const llvm::DINode* node : type->getElements()) {
        const auto* enumerator = llvm::cast<llvm::DIEnumerator>(node);
        values[enumerator->getName().str()] = enumerator->getValue().sextOrTrunc(64).getSExtValue();
      }
    }
  }
  return values;
}

}  // namespace

std::vector<llvm::DbgVariableRecord*> parameter_records(llvm::Function& function) {
  std::map<unsigned, llvm::DbgVariableRecord*> declared;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    for (llvm::DbgVariableRecord& record : llvm::filterDbgVars(instruction.getDbgRecordRange())) {
      if (record.getVariable()->isParameter()) {
        declared[record.getVariable()->getArg()] = &record;
      }
    }
  }
  const auto records = llvm::make_second_range(declared);
  return {records.begin(), records.end()};
}

Parameter describe_parameter(const llvm::DbgVariableRecord& record, Convention convention) {
  return describe(*record.getVariable(), *record.getAddress(), convention);
}

const llvm::DIType* underlying(const llvm::DIType* type) {
  while (llvm::isa_and_nonnull<llvm::DIDerivedType>(type) && !is_pointer(type)) {
    type = pointee(type);
  }
  return type;
}

void throw_at(const llvm::DIVariable& variable, const std::string& message) {
  throw InputError(
      fmt::format("{}:{}: {}", variable.getFilename().str(), variable.getLine(), message));
}

void choose_entries(Unit& unit, const std::string& name, bool with_local, CompiledKernel& kernel) {
  std::vector<llvm::Function*> functions = unit.kernels;
  if (!unit.dialect.marks_kernels()) {
    const auto all = llvm::make_pointer_range(*unit.module);
    functions.assign(all.begin(), all.end());
  }
  const Functions defined = by_source_name(functions);
  const std::vector<std::string> names = candidates(unit, defined);
  std::string main = unit.instance != nullptr ? by_source_name({unit.instance}).begin()->first
                                              : resolve(tidy_name(name), names);
  kernel.name = unqualified(main);
  kernel.enumerators = enumerators_of(*unit.module);

  const auto find = [&](const std::string& wanted) {
    return defined.contains(wanted) ? defined.at(wanted) : nullptr;
  };
  if (const llvm::Function* global = find(main + "_global");
      global != nullptr &&
      (find(main) == nullptr || (!unit.dialect.marks_kernels() && is_layer_function(global)))) {
    main += "_global";
  }
  if (find(main) == nullptr) {
    throw InputError(unknown_name("entry", name, names));
  }
  add_entry(unit, "main", *find(main));
  if (!unit.dialect.marks_kernels() && main.ends_with("_global") && is_layer_function(find(main))) {
    kernel.convention = Convention::layer;
    kernel.name = main.substr(0, main.rfind('_'));
    for (const std::string role : {"reshape", "local"}) {
      llvm::Function* function = find(kernel.name + "_" + role);
      if (function != nullptr && (with_local || role != "local")) {
        add_entry(unit, role, *function);
      }
    }
  }
}

}  // namespace npusim::frontends
