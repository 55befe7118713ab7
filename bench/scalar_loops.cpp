// Scalar loops of about eight integer instructions, against the same loops in native code.

#include "bench/harness.h"
#include "isa/assembly/assembly.h"

namespace npusim::bench {
namespace {

constexpr int64_t kTrips = 20'000'000;

struct Loop {
  std::string_view name;
  /// Updates %x and %sum in trip %i.
  std::string_view body;
  uint64_t (*native)();
};

template <class T, auto kStep>
uint64_t native_loop() {
  T x = 12345;
  T sum = 0;
  for (int64_t i = 0; i < kTrips; ++i) {
    kStep(x, sum, static_cast<T>(i));
    asm volatile("" : "+r"(x), "+r"(sum));  // Keeps the loop scalar, as the simulated one is.
  }
  return sum;
}

constexpr std::array kLoops{
    Loop{"linear congruential step and checksum",
         R"(mul %x, %x, 6364136223846793005
            add %x, %x, 1442695040888963407
            shr.u64 %t, %x, 33
            xor %t, %t, %i
            add %sum, %sum, %t
            and %sum, %sum, 0xffffffffff)",
         native_loop<uint64_t,
                     [](uint64_t& x, uint64_t& sum, uint64_t i) {
                       x = x * 6364136223846793005 + 1442695040888963407;
                       sum = (sum + ((x >> 33) ^ i)) & 0xffffffffff;
                     }>},
    Loop{"xorshift32 step and checksum",
         R"(shl.u32 %t, %x, 13
            xor.u32 %x, %x, %t
            shr.u32 %t, %x, 17
            xor.u32 %x, %x, %t
            shl.u32 %t, %x, 5
            xor.u32 %x, %x, %t
            add.u32 %sum, %sum, %x)",
         native_loop<uint32_t,
                     [](uint32_t& x, uint32_t& sum, uint32_t) {
                       x ^= x << 13;
                       x ^= (x >> 17);
                       x ^= x << 5;
                       sum += x;
                     }>},
    Loop{"32-bit generator and polynomial hash",
         R"(mul.u32 %x, %x, 1664525
            add.u32 %x, %x, 1013904223
            shr.u32 %t, %x, 16
            and.u32 %t, %t, 255
            mul.u32 %sum, %sum, 16777619
            xor.u32 %sum, %sum, %t)",
         native_loop<uint32_t,
                     [](uint32_t& x, uint32_t& sum, uint32_t) {
                       x = x * 1664525 + 1013904223;
                       sum = sum * 16777619 ^ ((x >> 16) & 255);
                     }>},
    Loop{"remainder and a branch on it",
         R"(rem.u32 %t, %i, %x
            bne.u32 %t, 0, other
            add.u32 %x, %x, 1
            other:
            mul.u32 %t, %t, 7
            xor.u32 %sum, %sum, %t
            add.u32 %sum, %sum, 3)",
         native_loop<uint32_t,
                     [](uint32_t& x, uint32_t& sum, uint32_t i) {
                       const uint32_t rest = i % x;
                       x += rest == 0 ? 1 : 0;
                       sum = (sum ^ (rest * 7)) + 3;
                     }>},
};

void compare(const Loop& loop) {
  api::Request request;
  request.kernel =
      api::program_kernel(std::make_shared<Program>(assemble(fmt::format(R"(.chip ascend910b
      .cores 1
      .output y u64 1
      mov %x, 12345
      mov %sum, 0
      mov %i, 0
    loop:
      {}
      add %i, %i, 1
      blt %i, {}, loop
      st.u64 @y, 0, %sum)",
                                                                         loop.body, kTrips),
                                                             "loop.s")));
  api::Result result;
  uint64_t expected = 0;
  const auto seconds =
      best_seconds({simulated(request, &result), timed([&] { expected = loop.native(); })}, 5);
  if (result.outputs.front().second.bits_at(0) != expected) {
    throw std::runtime_error("a simulated loop's checksum is wrong");
  }
  fmt::print("| {} | {:.0f} | {:.2f}x |\n", loop.name,
             static_cast<double>(result.simulation.instructions.scalar) / seconds[0] / 1e6,
             seconds[1] / seconds[0]);
}

}  // namespace
}  // namespace npusim::bench

int main() {
  using namespace npusim::bench;
  table("Scalar loops", {"loop", "million instructions a second", "of native"});
  std::ranges::for_each(kLoops, compare);
}
