#include "frontends/compiled.h"

#include <boost/locale/encoding_utf.hpp>
#include <nlohmann/json.hpp>

#include "isa/errors.h"
#include "isa/types.h"

namespace npusim::frontends {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Member, name, type, offset, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, name, kind, type, is_const, members, size, is_global)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cores, cube, vector, mixed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BlockLaunch, cores, may_use_cube, tiling_keys)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CompiledFunction, assembly, parameters, overlaid, composed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostKernel, name, symbol, key, cores, parameters)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostCode, bitcode, kernels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CompiledKernel, format_version, name, convention, functions,
                                   enumerators, launch, host, warnings, files_read)

namespace {

// JSON holds only Unicode, and a file's name may be any bytes, so each byte goes as a code point.

std::string widened(const std::string& bytes) {
  return boost::locale::conv::utf_to_utf<char>(
      std::u32string(reinterpret_cast<const uint8_t*>(bytes.data()),
                     reinterpret_cast<const uint8_t*>(bytes.data()) + bytes.size()));
}

std::string narrowed(const std::string& text) {
  const std::u32string points = boost::locale::conv::utf_to_utf<char32_t>(text);
  return {points.begin(), points.end()};
}

nlohmann::json with_strings(nlohmann::json json, std::string (*convert)(const std::string&)) {
  if (json.is_structured()) {
    for (nlohmann::json& part : json) {
      part = with_strings(std::move(part), convert);
    }
  }
  return json.is_string() ? nlohmann::json(convert(json)) : std::move(json);
}

}  // namespace

int64_t Parameter::passed_bytes() const {
  return kind == Kind::number                 ? size_of(parse_dtype(type))
         : kind == Kind::record && !is_global ? size
                                              : int64_t{sizeof(void*)};
}

std::string to_text(const CompiledKernel& kernel) { return with_strings(kernel, widened).dump(); }

CompiledKernel parse_compiled_kernel(std::string_view text) {
  const auto json = nlohmann::json::parse(text, nullptr, false);
  if (!json.is_object() || json.value("format_version", 0) != kCompiledVersion) {
    throw InputError("npusim-cc is from another version of npusim; build or install both again");
  }
  return with_strings(json, narrowed).get<CompiledKernel>();
}

std::string overridden_macro(const std::string& name) {
  return "this #define overrides the value that is given for " + name + "; put it under #ifndef " +
         name;
}

}  // namespace npusim::frontends
