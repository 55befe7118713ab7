// What a short instruction costs, and what two threads gain where cores affect each other.

#include "bench/harness.h"
#include "bench/native.h"
#include "isa/assembly/assembly.h"

namespace npusim::bench {
namespace {

api::Request request_for(const std::string& text, int threads) {
  api::Request request{.verify = false, .launch = {.threads = threads}};
  request.kernel = api::program_kernel(
      std::make_shared<Program>(assemble(".chip ascend910b\n" + text, "job.s")));
  return request;
}

void short_instructions() {
  constexpr int kTrips = 500'000;
  table("A short add, with its barrier and its loop", {"what changes", "ns"});
  for (const auto& [name, line] : {std::pair{"nothing", "vadd.f32 @d, @a, @a"},
                                   {"addresses", "vadd.f32 %to, %from, %from"},
                                   {"addresses and mask", "vadd.f32 %to, %from, %from, mask=%mask"},
                                   {"addresses, mask and repeats",
                                    "vadd.f32 %to, %from, %from, mask=%mask, repeat=%repeats"}}) {
    const api::Request request = request_for(fmt::format(R"(.cores 1
        .buffer d ub 0 32768 zeroed
        .buffer a ub 65536 32768 zeroed
        mov %i, 0
      loop:
        and %mask, %i, 63
        shl %at, %mask, 8
        add %to, @d, %at
        add %from, @a, %at
        add %mask, %mask, 1
        shr %repeats, %i, 6
        and %repeats, %repeats, 1
        add %repeats, %repeats, 1
        {}
        barrier v
        add %i, %i, 1
        blt %i, {}, loop)",
                                                         line, kTrips),
                                             1);
    fmt::print("| {} | {:.0f} |\n", name, best_seconds({simulated(request)}, 3)[0] / kTrips * 1e9);
  }
}

/// 32 cores each take 32 tiles of 64 KiB from a tensor, starting with those of a later core.
std::string pass(std::string_view name, std::string_view from, std::string_view cores_on,
                 std::string_view then) {
  return fmt::format(R"(add %at, %block, {2}
      rem %at, %at, 32
      shl %at, %at, 21
      add %end, %at, 2097152
    {0}:
      add %gm, {1}, %at
      copy.f32 @tile, %gm, length=2048
      barrier all
      vexp.f32 @tile, @tile, total=16384
      barrier all
      vln.f32 @tile, @tile, total=16384
      barrier all
      {3}
      barrier all
      add %at, %at, 65536
      blt %at, %end, {0}
    )",
                     name, from, cores_on, then);
}

void interacting_cores() {
  table("Cores that affect each other: exp and ln over 16M elements",
        {"kernel", "gain of 2 threads"});
  const std::string head = R"(.cores 32
    .input x f32 16777216
    .buffer tile ub 0 65536
    .buffer sum ub 65536 65536 zeroed
    special %block, block_id
    )";
  const std::string whole = head + ".output y f32 16777216\n";
  const std::string sums = head + ".output y f32 16384 zeroed\n";
  const std::string store = "add %gm, @y, %at\ncopy.f32 %gm, @tile, length=2048";
  const Tensor x = sample(DType::f32, {1 << 24});
  for (const auto& [name, text] : std::vector<std::pair<std::string, std::string>>{
           {"independent cores", whole + pass("first", "@x", "0", store)},
           {"a barrier, then a pass over another core's results",
            whole + pass("first", "@x", "0", store) + "core_barrier all\n" +
                pass("second", "@y", "1", store)},
           {"an atomic add of each core's sums",
            sums + pass("first", "@x", "0", "vadd.f32 @sum, @sum, @tile, total=16384") +
                "copy.f32 @y, @sum, length=2048, atomic=1"},
           {"an atomic add of each tile",
            sums + pass("first", "@x", "0", "copy.f32 @y, @tile, length=2048, atomic=1")}}) {
    std::vector<Job> jobs;
    for (const int threads : {1, 2}) {
      api::Request request = request_for(text, threads);
      request.tensor("x").input = x;
      jobs.push_back(simulated(request));
    }
    const std::vector<double> seconds = best_seconds(jobs, 5);
    fmt::print("| {} | {:.2f}x |\n", name, seconds[0] / seconds[1]);
  }
}

}  // namespace
}  // namespace npusim::bench

int main() {
  npusim::bench::short_instructions();
  npusim::bench::interacting_cores();
}
