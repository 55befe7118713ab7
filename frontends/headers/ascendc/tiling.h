#pragma once

// How an operator's tiling reaches its kernel. npusim-cc defines __NPUSIM_TILING as the registered
// struct, and npusim defines TILING_KEY_VAR.

#include "language.h"
#include "template_values.h"

#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))
#define TILING_KEY_LIST(...) ::AscendC::detail::IsAmong<TILING_KEY_VAR, __VA_ARGS__>()

#define REGISTER_TILING_DEFAULT(Struct) using __npusim_tiling = Struct
#define REGISTER_TILING_FOR_TILINGKEY(expression, Struct)
#define REGISTER_NONE_TILING

// The pointer variable shows npusim-cc which struct the argument holds.
#define GET_TILING_DATA_PTR_WITH_STRUCT(Struct, name, argument) \
  const Struct* name = reinterpret_cast<const Struct*>(argument);
#define GET_TILING_DATA_WITH_STRUCT(Struct, name, argument)          \
  GET_TILING_DATA_PTR_WITH_STRUCT(Struct, __npusim_##name, argument) \
  Struct name = *__npusim_##name;
#define GET_TILING_DATA_MEMBER(Struct, member, name, argument)       \
  GET_TILING_DATA_PTR_WITH_STRUCT(Struct, __npusim_##name, argument) \
  auto name = __npusim_##name->member;
#define GET_TILING_DATA(name, argument) GET_TILING_DATA_WITH_STRUCT(__NPUSIM_TILING, name, argument)
#define COPY_TILING_WITH_ARRAY(Element, count, pointer, name) \
  const Element(*name)[count] = reinterpret_cast<const Element(*)[count]>(pointer);
#define COPY_TILING_WITH_STRUCT(Struct, pointer, name) \
  const Struct __npusim_copy_##name = *(pointer);      \
  const Struct* name = &__npusim_copy_##name;

struct __npusim_no_tiling {
  __npusim_no_tiling(const __npusim_no_tiling&) __attribute__((
      unavailable("GET_TILING_DATA needs the tiling struct: name the header that defines it after "
                  "the kernel's file, such as op_host/NAME_tiling.h")));
};

#ifdef __NPUSIM_PROGRAM
#include <host/tiling_data.h>
#else
// A host's definition, as the plain struct that the vendor's build makes of it.
#define BEGIN_TILING_DATA_DEF(Struct) struct alignas(8) Struct {
#define TILING_DATA_FIELD_DEF(Type, name) Type name;
#define TILING_DATA_FIELD_DEF_ARR(Type, count, name) Type name[count];
#define TILING_DATA_FIELD_DEF_STRUCT(Type, name) alignas(8) Type name;
#define END_TILING_DATA_DEF \
  }                         \
  ;
#define REGISTER_TILING_DATA_CLASS(Operator, Struct)
#endif

// A kernel template's arguments come from its host's key or from --entry, so their declarations
// stand for nothing.
#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)

namespace AscendC::detail {

template <uint64_t key, uint64_t... keys>
constexpr bool IsAmong() {
  return ((key == keys) || ...);
}

}  // namespace AscendC::detail
