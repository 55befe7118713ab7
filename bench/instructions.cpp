// Times each family of vector instruction through simulate(), with checks and timing on, against a
// native loop over the same operands. An argument keeps only the rows whose name contains it.

#define HWY_COMPILE_ONLY_STATIC

#include <fmt/format.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>

#include "isa/assembly/assembly.h"
#include "isa/numbers.h"
#include "sim/simulate.h"

namespace npusim {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// An operand is 128 repeats of 256 bytes; strided ones lie in twice that.
constexpr int kBytes = 32768;
constexpr int kHalves = kBytes / 2;
constexpr int kFloats = kBytes / 4;

/// Odd multiples of 256 bytes apart, so that loads and stores do not alias in the host's cache.
struct alignas(64) Tiles {
  std::array<std::byte, 2 * kBytes + 256> d, f32, other, f16, offsets;
} memory;

template <class T>
T* as(auto& bytes) {
  return reinterpret_cast<T*>(bytes.data());
}
float* const d32 = as<float>(memory.d);
uint16_t* const d16 = as<uint16_t>(memory.d);
const float* const a32 = as<float>(memory.f32);
const float* const b32 = as<float>(memory.other);
const uint16_t* const a16 = as<uint16_t>(memory.f16);
const uint32_t* const offsets = as<uint32_t>(memory.offsets);

void fill_operands() {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> value(0.25F, 4);
  for (int i = 0; i < 2 * kFloats; ++i) {
    as<float>(memory.f32)[i] = value(random);
    as<float>(memory.other)[i] = value(random);
    as<uint32_t>(memory.offsets)[i] = random() % kFloats * 4;
  }
  std::generate_n(as<Float16>(memory.f16), 2 * kHalves,
                  [&] { return narrow<Float16>(value(random)); });
}

// Compilers do not vectorise float16 or libm calls, so those native loops are written in Highway.
constexpr hn::ScalableTag<float> kTag;
constexpr hn::Rebind<hwy::float16_t, hn::ScalableTag<float>> kHalfTag;
constexpr int kLanes = hn::MaxLanes(kTag);

auto halves(const uint16_t* from) {
  return hn::PromoteTo(kTag, hn::LoadU(kHalfTag, reinterpret_cast<const hwy::float16_t*>(from)));
}
void to_halves(int count, auto value) {
  for (int i = 0; i < count; i += kLanes) {
    hn::StoreU(hn::DemoteTo(kHalfTag, value(i)), kHalfTag,
               reinterpret_cast<hwy::float16_t*>(d16 + i));
  }
}
void to_floats(auto value) {
  for (int i = 0; i < kFloats; i += kLanes) {
    hn::StoreU(value(i), kTag, d32 + i);
  }
}
auto floats(int i) { return hn::LoadU(kTag, a32 + i); }

template <class T>
void each(int count, auto value) {
  T* __restrict const results = as<T>(memory.d);
  for (int i = 0; i < count; ++i) {
    results[i] = value(i);
  }
}

/// `lanes` of every `pitch` elements.
void add_runs(int runs, int pitch, int lanes) {
  for (int run = 0; run < runs; ++run) {
    for (int i = run * pitch; i < run * pitch + lanes; ++i) {
      d32[i] = a32[i] + b32[i];
    }
  }
}

/// One result for each 64 floats, in whatever order is fastest.
void reduce_repeats(auto combine, auto finish) {
  each<float>(kFloats / 64, [&](int repeat) {
    auto partial = floats(64 * repeat);
    for (int i = kLanes; i < 64; i += kLanes) {
      partial = combine(partial, floats(64 * repeat + i));
    }
    return hn::GetLane(finish(partial));
  });
}

template <class T, int kRows, int kColumns>
void transpose(int matrices) {
  const T* __restrict source = as<T>(memory.f16);
  T* __restrict results = as<T>(memory.d);
  for (int i = 0; i < matrices; ++i, source += kRows * kColumns, results += kRows * kColumns) {
    for (int column = 0; column < kColumns; ++column) {
      for (int row = 0; row < kRows; ++row) {
        results[column * kRows + row] = source[row * kColumns + column];
      }
    }
  }
}

struct Case {
  std::string_view name;
  std::string line;
  int elements;
  std::function<void()> native;
  std::string chip = "ascend910b";
};

std::string tile_addresses() {
  std::string text;
  for (int i = 0; i < 32; ++i) {
    text += fmt::format("@{}+{}, ", i < 16 ? "d" : "h", i % 16 * 32);
  }
  return text;
}

std::vector<Case> elementwise_cases() {
  const auto* const bytes = as<int8_t>(memory.f16);
  const auto* const integers = as<int32_t>(memory.offsets);
  return {
      {"add float32", "vadd.f32 @d, @a, @b, repeat=128", kFloats, [] { add_runs(1, 0, kFloats); }},
      {"add float16", "vadd.f16 @d, @h, @h+256, repeat=128", kHalves,
       [] { to_halves(kHalves, [](int i) { return halves(a16 + i) + halves(a16 + 128 + i); }); }},
      {"add bfloat16", "vadds.bf16 @d, @h, 2, repeat=128", kHalves,
       [] {
         each<BFloat16>(kHalves,
                        [](int i) { return narrow<BFloat16>(widen(BFloat16{a16[i]}) + 2); });
       }},
      {"multiply int8", "vmuls.i8 @d, @h, 7, repeat=128", kBytes,
       [=] { each<int8_t>(kBytes, [=](int i) { return bytes[i] * 7; }); }},
      {"divide", "vdiv.f32 @d, @a, @b, repeat=128", kFloats,
       [] { each<float>(kFloats, [](int i) { return a32[i] / b32[i]; }); }},
      {"maximum", "vmax.f32 @d, @a, @b, repeat=128", kFloats,
       [] { each<float>(kFloats, [](int i) { return a32[i] > b32[i] ? a32[i] : b32[i]; }); }},
      {"fill", "vdup.f16 @d, 1, repeat=128", kHalves,
       [] { each<uint16_t>(kHalves, [](int) { return 0x3c00; }); }},
      {"add, rounded down", "vadd.f32.floor @d, @a, @b, repeat=128", kFloats,
       [] { add_runs(1, 0, kFloats); }},
      {"exp", "vexp.f32 @d, @a, repeat=128", kFloats,
       [] { to_floats([](int i) { return hn::Exp(kTag, floats(i)); }); }},
      {"ln", "vln.f32 @d, @a, repeat=128", kFloats,
       [] { to_floats([](int i) { return hn::Log(kTag, floats(i)); }); }},
      {"tanh", "vtanh.f32 @d, @a, repeat=128", kFloats,
       [] { to_floats([](int i) { return hn::Tanh(kTag, floats(i)); }); }},
      {"sin", "vsin.f32 @d, @a, repeat=128", kFloats,
       [] { to_floats([](int i) { return hn::Sin(kTag, floats(i)); }); }},
      {"convert float16 to float32", "vconv.f32.f16 @d, @h, repeat=128", kFloats,
       [] { to_floats([](int i) { return halves(a16 + i); }); }},
      {"convert float32 to float16", "vconv.f16.f32 @d, @a, repeat=128", kFloats,
       [] { to_halves(kFloats, floats); }},
      {"convert float32 to float16, down", "vconv.f16.f32.floor @d, @a, repeat=128", kFloats,
       [] { to_halves(kFloats, floats); }},
      {"convert float32 to int32", "vconv.i32.f32.zero @d, @a, repeat=128", kFloats,
       [] { each<int32_t>(kFloats, [](int i) { return a32[i]; }); }},
      {"convert int32 to int8", "vconv.i8.i32 @d, @i, repeat=128", kFloats,
       [=] { each<int8_t>(kFloats, [=](int i) { return std::clamp(integers[i], -128, 127); }); }},
      {"convert int32 to float16, scaled", "vconv_scaled.f16.i32 @d, @i, 0.5, repeat=128", kFloats,
       [=] {
         to_halves(kFloats, [=](int i) {
           return hn::ConvertTo(kTag, hn::LoadU(hn::ScalableTag<int32_t>{}, integers + i)) *
                  hn::Set(kTag, 0.5F);
         });
       }},
      {"convert int32 to float16", "vconv_scaled.f16.i32 @d, @i, 1, repeat=128", kFloats,
       [=] {
         to_halves(kFloats, [=](int i) {
           return hn::ConvertTo(kTag, hn::LoadU(hn::ScalableTag<int32_t>{}, integers + i));
         });
       }},
      {"convert float32 to int64", "vconv.i64.f32.zero @d, @a, repeat=128", kFloats / 2,
       [] { each<int64_t>(kFloats / 2, [](int i) { return a32[i]; }); }},
      {"add, strided blocks", "vadd.f32 @d, @a, @b, repeat=128, blk=(2, 2, 2), rep=(16, 16, 16)",
       kFloats, [] { add_runs(1024, 16, 8); }},
      {"add, strided repeats", "vadd.f32 @d, @a, @b, repeat=128, rep=(16, 16, 16)", kFloats,
       [] { add_runs(128, 128, 64); }},
      {"add, masked", "vadd.f32 @d, @a, @b, repeat=128, mask=50", 128 * 50,
       [] { add_runs(128, 64, 50); }},
      {"add, every other lane", "vadd.f32 @d, @a, @b, repeat=128, bits=(0x5555555555555555, 0)",
       kFloats / 2, [] { add_runs(kFloats / 2, 2, 1); }},
      {"add, one repeat", "vadd.f32 @d, @a, @b", 64, [] { add_runs(1, 0, 64); }},
      {"add, flat", "vadd.f32 @d, @a, @b, count=8192", kFloats, [] { add_runs(1, 0, kFloats); },
       "mlu270"},
      {"subtract, cyclic", "vsub.f32 @d, @a, @b, count=8192, cycle=32", kFloats,
       [] {
         for (int run = 0; run < kFloats; run += 32) {
           std::transform(a32 + run, a32 + run + 32, b32, d32 + run, std::minus{});
         }
       },
       "mlu270"},
      {"add, 64 lanes", "vadd.f32 @d, @a, @b, shape=(1, 64, 1, 128)", kFloats,
       [] { add_runs(1, 0, kFloats); }, "bm1684x"},
  };
}

std::vector<Case> structured_cases() {
  const auto sum = [] {
    reduce_repeats([](auto a, auto b) { return a + b; },
                   [](auto v) { return hn::SumOfLanes(kTag, v); });
  };
  const auto* const bits = as<uint8_t>(memory.f16);
  const auto mask = [=](int i) { return hn::LoadMaskBits(kTag, bits + i / 8); };
  return {
      {"compare", "vcmp_lt.f32 @d, @a, @b, repeat=128", kFloats,
       [] {
         for (int i = 0; i < kFloats; i += kLanes) {
           hn::StoreMaskBits(kTag, floats(i) < hn::LoadU(kTag, b32 + i),
                             as<uint8_t>(memory.d) + i / 8);
         }
       }},
      {"select", "vsel.f32 @d, @h, @a, @b, repeat=128", kFloats,
       [=] {
         to_floats(
             [=](int i) { return hn::IfThenElse(mask(i), floats(i), hn::LoadU(kTag, b32 + i)); });
       }},
      {"pack", "vreduce.f32 @d, 0, @a, @h, repeat=128", kFloats,
       [=] {
         float* next = d32;
         for (int i = 0; i < kFloats; i += kLanes) {
           next += hn::CompressStore(floats(i), mask(i), kTag, next);
         }
       }},
      {"sum of repeats", "vcadd.f32 @d, @a, repeat=128", kFloats, sum},
      {"sum of repeats, masked", "vcadd.f32 @d, @a, repeat=128, mask=50", kFloats, sum},
      {"sum, one repeat", "vcadd.f32 @d, @a", 64, [] { d32[0] = std::reduce(a32, a32 + 64); }},
      {"sum, flat", "vcadd.f32 @d, @a, count=8192", kFloats, sum, "mlu270"},
      {"maximum of repeats, with position", "vcmax.f32 @d, @a, repeat=128", kFloats,
       [] {
         reduce_repeats([](auto a, auto b) { return hn::Max(a, b); },
                        [](auto v) { return hn::MaxOfLanes(kTag, v); });
         for (int repeat = 0; repeat < 128; ++repeat) {
           uint64_t equal = 0;
           for (int i = 0; i < 64; i += kLanes) {
             uint64_t part = 0;
             hn::StoreMaskBits(kTag, floats(64 * repeat + i) == hn::Set(kTag, d32[repeat]),
                               reinterpret_cast<uint8_t*>(&part));
             equal |= part << i;
           }
           d16[256 + repeat] = std::countr_zero(equal);
         }
       }},
      {"sum of pairs", "vcpadd.f32 @d, @a, repeat=128", kFloats,
       [] { each<float>(kFloats / 2, [](int i) { return a32[2 * i] + a32[2 * i + 1]; }); }},
      {"gather", "vgather.f32 @d, @a, @i, repeat=128", kFloats,
       [] { each<float>(kFloats, [](int i) { return a32[offsets[i] / 4]; }); }},
      {"transpose tiles", "vnchwconv.f16 " + tile_addresses() + "repeat=64, step=(16, 16)", kHalves,
       [] { transpose<uint16_t, 16, 16>(64); }},
      {"transpose one tile", "vtranspose.f16 @d, @h", 256, [] { transpose<uint16_t, 16, 16>(1); }},
      {"transpose a matrix", "vtranspose2d.f32 @d, @h, rows=64, count=128", kFloats,
       [] { transpose<uint32_t, 64, 128>(1); }, "mlu270"},
      {"transpose lanes", "vtranspose_lanes.f32 @d, @h, shape=(1, 128, 1, 64)", kFloats,
       [] { transpose<uint32_t, 64, 128>(1); }, "bm1684x"},
      {"extract scores", "vextract.f16 @d, @h, repeat=128, part=4", 2048,
       [] { each<uint16_t>(2048, [](int i) { return a16[8 * i + 4]; }); }},
      {"sort proposals", "vrpsort16.f32 @d, @a, repeat=64", kFloats,
       [] {
         using Proposal = std::array<float, 8>;
         auto* const sorted = static_cast<Proposal*>(std::memcpy(d32, a32, kBytes));
         for (int i = 0; i < 1024; i += 16) {
           std::sort(sorted + i, sorted + i + 16,
                     [](const Proposal& a, const Proposal& b) { return a[4] > b[4]; });
         }
       }},
      {"pool rows, 64 lanes", "vpool_sum.f32 @d, @a, 1, shape=(1, 64, 1, 128), window=(1, 128)",
       kFloats,
       [] {
         each<float>(64,
                     [](int row) { return std::reduce(a32 + 128 * row, a32 + 128 * (row + 1)); });
       },
       "bm1684x"},
      {"pool pixels, flat", "vpool_max.f32 @d, @a, 0, count=32, image=(128, 2), window=(1, 2)",
       kFloats,
       [] {
         for (int pixel = 0; pixel < 128; ++pixel) {
           const float* const left = a32 + 64 * pixel;
           std::transform(left, left + 32, left + 32, d32 + 32 * pixel,
                          [](float a, float b) { return a > b ? a : b; });
         }
       },
       "mlu270"},
  };
}

constexpr int kTrials = 5;

int rounds_for(const Case& test) { return 20'000'000 / std::max(test.elements, 256); }

double native_seconds(const Case& test) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < rounds_for(test); ++i) {
    test.native();
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The chip with every row, and room for all operands.
Chip roomy_chip(const std::string& name) {
  Chip chip = load_chip(name);
  chip.native_types.fill(kAnyType);
  Memory& local = chip.memories[chip.vector_memory];
  local.bytes = local.lanes == 1 ? std::max<int64_t>(local.bytes, sizeof memory) : local.bytes;
  return chip;
}

Program looped(const Case& test, const Chip& chip) {
  const Memory& local = chip.memories[chip.vector_memory];
  const int bytes = local.lanes == 1 ? sizeof memory.d : 4096;
  constexpr std::array kNames{"d", "a", "b", "h", "i"};
  std::string text = ".blocks 1\n";
  for (size_t i = 0; i < kNames.size(); ++i) {
    text += fmt::format(".buffer {} {} {} {}\n", kNames[i], local.name, i * bytes, bytes);
    text +=
        local.lanes == 1 ? "" : fmt::format("vdup.f32 @{}, 1, shape=(1, 64, 1, 1024)\n", kNames[i]);
  }
  text += fmt::format("mov r0, 0\nagain:\n{}\n{}\nadd r0, r0, 1\nblt r0, {}, again\n", test.line,
                      chip.ordering == Ordering::flags ? "barrier v" : "", rounds_for(test));
  Program program = assemble(text, "instructions.s");
  for (size_t i = 0; i < kNames.size() && local.lanes == 1; ++i) {
    const auto* const first = reinterpret_cast<const std::byte*>(&memory) + i * bytes;
    program.buffers[i].data.assign(first, first + bytes);
  }
  return program;
}

void measure(const Case& test) {
  const Chip chip = roomy_chip(test.chip);
  const Program program = looped(test, chip);
  double native = HUGE_VAL;
  double simulated = HUGE_VAL;
  for (int trial = 0; trial < kTrials; ++trial) {
    native = std::min(native, native_seconds(test));
    const Simulation simulation = simulate(program, chip, {.threads = 1});
    if (!simulation.findings.empty()) {
      throw std::runtime_error(fmt::format("{}: {}", test.name, simulation.findings[0].message));
    }
    simulated = std::min(simulated, simulation.seconds);
  }
  const double to_nanoseconds = 1e9 / rounds_for(test);
  fmt::print("| {} | {} | {:.0f} | {:.0f} | {:.2f} |\n", test.name, test.elements,
             simulated * to_nanoseconds, native * to_nanoseconds, native / simulated);
}

}  // namespace
}  // namespace npusim

int main(int argc, char** argv) {
  using namespace npusim;
  fill_operands();
  fmt::print(
      "\n## Single instructions\n\n| instruction | elements | npusim, ns | native, ns | speed "
      "ratio "
      "|\n|---|--:|--:|--:|--:|\n");
  for (const std::vector<Case>& cases : {elementwise_cases(), structured_cases()}) {
    for (const Case& test : cases) {
      if (argc < 2 || test.name.find(argv[1]) != std::string_view::npos) {
        measure(test);
      }
    }
  }
}
