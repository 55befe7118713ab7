#include "frontends/compiled.h"

#include <nlohmann/json.hpp>

#include "isa/errors.h"

namespace npusim::frontends {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Member, name, type, offset, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, name, kind, type, is_const, members, size, is_global)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BlockLaunch, cube_cores, vector_cores, may_use_cube, tiling_keys)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CompiledFunction, assembly, parameters, overlaid)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CompiledKernel, format_version, name, convention, functions,
                                   enumerators, launch, warnings, files_read)

std::string to_text(const CompiledKernel& kernel) {
  return nlohmann::json(kernel).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

CompiledKernel parse_compiled_kernel(std::string_view text) {
  const auto json = nlohmann::json::parse(text, nullptr, false);
  if (!json.is_object() || json.value("format_version", 0) != kCompiledVersion) {
    throw InputError("npusim-cc is from another version of npusim; build or install both again");
  }
  return json.get<CompiledKernel>();
}

}  // namespace npusim::frontends
