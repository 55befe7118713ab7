#include "frontends/dialect.h"

#include <boost/algorithm/string/predicate.hpp>

namespace npusim::frontends {

std::span<const Dialect> dialects() {
  static const std::vector<Dialect> kDialects{
      {.name = "tpu-kernel",
       .extensions = {".c"},
       .language = "c",
       .standard = "gnu11",
       .headers = {{"tpu_kernel.h", "tpu_kernel.h"},
                   {"tpu_defs.h", "tpu_kernel.h"},
                   {"bmcompiler_tpulayer_device.h", "bmcompiler_tpulayer_device.h"},
                   {"bmcompiler_defs.h", "bmcompiler_tpulayer_device.h"}},
       .chip = "bm1684x",
       .convention = Convention::function},
      {.name = "bang",
       .extensions = {".mlu"},
       .language = "c++",
       .standard = "gnu++14",
       .prelude = "bang.h",
       .headers = {{"bang.h", "bang.h"},
                   {"mlu.h", "bang.h"},
                   {"bang_device_types.h", "bang.h"},
                   {"bang_device_functions_decls.h", "bang.h"},
                   {"bang_device_functions.h", "bang.h"},
                   {"cnrt.h", "cnrt.h"},
                   {"cn_api.h", "cnrt.h"}},
       .macros = {"__BANG__=1"},
       .chip = "mlu270",
       .convention = Convention::tasks}};
  return kDialects;
}

const Dialect* find_dialect(std::string_view path) {
  for (const Dialect& dialect : dialects()) {
    for (const std::string_view extension : dialect.extensions) {
      if (boost::iends_with(path, extension)) {
        return &dialect;
      }
    }
  }
  return nullptr;
}

}  // namespace npusim::frontends
