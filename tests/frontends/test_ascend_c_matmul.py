"""Ascend C's Matmul against NumPy, on the cube core alone and as a server."""

import numpy as np
import pytest

START = """
    #include "kernel_operator.h"
    #include "lib/matmul_intf.h"
    using namespace AscendC;
    template <class T> __aicore__ GlobalTensor<T> In(GM_ADDR address) {
      GlobalTensor<T> tensor;
      tensor.SetGlobalBuffer((T*)address);
      return tensor;
    }
    template <class T, TPosition at = TPosition::GM, LayoutMode layout = LayoutMode::NONE>
    using Rows = MatmulType<at, CubeFormat::ND, T, true, layout>;
    __aicore__ TCubeTiling Tiling(int m, int n, int k, int base, int order = 0) {
      TCubeTiling t;
      t.M = t.singleCoreM = m, t.N = t.singleCoreN = n, t.Ka = t.Kb = t.singleCoreK = k;
      t.baseM = t.baseN = t.baseK = base;
      t.stepM = t.stepN = t.stepKa = 1, t.stepKb = t.depthA1 = t.dbL0C = 2, t.depthB1 = 4;
      t.iterateOrder = order;
      return t;
    }
"""
CUBE_ONLY = "#define ASCENDC_CUBE_ONLY\n" + START
M, N, K = 70, 88, 150


def whole(rng, *shape, dtype="float16"):
    """Small integers, whose products are exact in any order."""
    return rng.integers(-4, 5, shape).astype(dtype)


def product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def kernel(body, start=START):
    arguments = "GM_ADDR a, GM_ADDR b, GM_ADDR bias, GM_ADDR c, int m, int n, int k"
    return f"{start} __global__ __aicore__ void f({arguments}) {{ TPipe pipe; {body} }}"


@pytest.mark.parametrize(
    ("types", "factor", "total", "target"),
    [
        ("half, float", "float16", "float32", "ascend910b"),
        ("float, float", "float32", "float32", "ascend910b"),
        ("int8_t, int32_t", "int8", "int32", "ascend910b"),
        ("half, float", "float16", "float32", "ascend310p"),
    ],
)
def test_tails_transposes_and_bias(kernels, rng, types, factor, total, target):
    first, second = types.split(", ")
    body = f"""
      using A = {first}; using C = {second};
      Matmul<Rows<A>, Rows<A>, Rows<C>> mm;
      TCubeTiling tiling = Tiling(m, n, k, 64);
      REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);
      for (int way = 0; way < 4; ++way) {{
        mm.SetTensorA(In<A>(a)[way / 2 * m * k], way / 2);
        mm.SetTensorB(In<A>(b)[way % 2 * n * k], way % 2);
        mm.SetBias(In<C>(bias));
        mm.IterateAll(In<C>(c)[way * m * n]);
      }}
      mm.End();"""
    m, n, k = (80, 96, 144) if target == "ascend310p" else (M, N, K)
    a, b, bias = whole(rng, m, k, dtype=factor), whole(rng, k, n, dtype=factor), whole(rng, n)
    file = kernels.write("k.cpp", kernel(body, CUBE_ONLY))
    tensors = {"a": np.append(a, a.T), "b": np.append(b, b.T), "bias": bias.astype(total)}
    run = kernels.run(file, "--chip", target, **tensors, c=(total, 4 * m * n), m=m, n=n, k=k)
    for result in run.c.reshape(4, m, n):
        np.testing.assert_array_equal(result, product(a, b) + bias)


def test_a_server_has_room_for_25_blocks(kernels):
    body = """
      Matmul<Rows<half>, Rows<half>, Rows<float>> mm;
      TCubeTiling tiling = Tiling(m, n, k, 16);
      REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);
      mm.End();"""
    file = kernels.write(
        "k.cpp", kernel("KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);" + body)
    )
    given = dict.fromkeys(("a", "b", "bias", "c"), np.zeros(8, np.float32)) | dict.fromkeys(
        "mnk", 16
    )
    assert kernels.run(file, **given, blocks=25).faults == []
    [finding] = kernels.run(file, **given, blocks=26, exit=1)["findings"]
    assert "messages of only 25 blocks" in finding["message"]


def multiply(kernels, factor, a, b, setting=""):
    body = f"""
      Matmul<Rows<{factor}>, Rows<{factor}>, Rows<float>> mm;
      TCubeTiling tiling = Tiling(m, n, k, 64);
      REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);
      {setting}
      mm.SetTensorA(In<{factor}>(a));
      mm.SetTensorB(In<{factor}>(b));
      mm.IterateAll(In<float>(c));
      mm.End();"""
    file = kernels.write("k.cpp", kernel(body, CUBE_ONLY))
    tensors = {"a": a, "b": b, "bias": np.zeros(8, np.float32), "c": ("float32", M * N)}
    return kernels.run(file, **tensors, m=M, n=N, k=K).c.reshape(M, N)


def test_bfloat16_factors_pass_the_range_of_half(kernels, rng):
    a, b = whole(rng, M, K, dtype="float32") * 2**20, whole(rng, K, N, dtype="float32")
    bits = [(factor.view(np.uint32) >> 16).astype(np.uint16) for factor in (a, b)]
    np.testing.assert_array_equal(multiply(kernels, "bfloat16_t", *bits), product(a, b))


def test_hf32_drops_the_low_bits_of_a_factor(kernels, rng):
    a, b = whole(rng, M, K, dtype="float32"), whole(rng, K, N, dtype="float32")
    # HF32 stores 11 bits, so this is an eighth of its last place.
    nudged = a * np.float32(1 + 2**-14)
    result = multiply(kernels, "float", nudged, b, setting="mm.SetHF32(true);")
    np.testing.assert_array_equal(result, product(a, b))


def as_nz(matrix, width):
    return matrix.reshape(len(matrix), -1, width).transpose(1, 0, 2).copy()


def test_nz_matrices_and_a_scale_for_each_column(kernels, rng):
    body = """
      using A = MatmulType<TPosition::GM, CubeFormat::NZ, int8_t>;
      MatmulImpl<A, A, MatmulType<TPosition::GM, CubeFormat::NZ, half>, Rows<int32_t>> mm;
      TCubeTiling tiling = Tiling(m, n, k, 64, 1);
      mm.Init(&tiling, &pipe);
      mm.SetTensorA(In<int8_t>(a));
      mm.SetTensorB(In<int8_t>(b));
      mm.SetQuantVector(In<uint64_t>(bias));
      while (mm.Iterate()) mm.GetTensorC(In<half>(c));"""
    m, n, k = 80, 96, 160
    a, b = whole(rng, m, k, dtype="int8"), whole(rng, k, n, dtype="int8")
    scales = (2.0 ** rng.integers(-2, 2, n)).astype(np.float32)
    words = scales.view(np.uint32).astype(np.uint64)
    tensors = {"a": as_nz(a, 32), "b": as_nz(b, 32), "bias": words, "c": ("float16", m * n)}
    run = kernels.run(kernels.write("k.cpp", kernel(body)), **tensors, m=m, n=n, k=k)
    np.testing.assert_array_equal(run.c, as_nz(product(a, b) * scales, 16).ravel())


SERVED = """
    Matmul<Rows<half>, Rows<half>, Rows<float, TPosition::VECIN>> mm;
    TCubeTiling tiling = Tiling(m, n, k, 32);
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);
    TQue<TPosition::VECOUT, 1> queue;
    pipe.InitBuffer(queue, 2, 4096);
    mm.SetWorkspace(In<float>(bias)[GetBlockIdx() * m * n]);
    mm.SetTensorA(In<half>(a)[GetBlockIdx() * m * k]);
    mm.SetTensorB(In<half>(b));
    for (int tile = GetBlockIdx() * m * n; mm.Iterate<SYNC>(); tile += 1024) {
      auto sums = queue.AllocTensor<float>();
      mm.GetTensorC<SYNC>(sums, false, true);
      Relu(sums, sums, 1024);
      queue.EnQue(sums);
      DataCopy(In<float>(c)[tile], queue.DeQue<float>(), 1024);
      queue.FreeTensor(sums);
    }
    mm.End();
"""


@pytest.mark.parametrize("sync", ["true", "false"])
def test_vector_cores_take_tiles_from_their_server(kernels, rng, sync):
    m, n, k = 96, 64, 40
    a, b = whole(rng, 4 * m, k), whole(rng, k, n)
    file = kernels.write("k.cpp", kernel(SERVED.replace("SYNC", sync)))
    tensors = {"a": a, "b": b, "bias": np.zeros(4 * m * n, np.float32), "c": ("float32", 4 * m * n)}
    cycles = set()
    for threads in (1, 4):
        run = kernels.run(file, "--threads", threads, **tensors, m=m, n=n, k=k, blocks=2)
        tiles = product(a, b).clip(0).reshape(4, 3, 32, 2, 32).transpose(0, 3, 1, 2, 4)
        np.testing.assert_array_equal(run.c, tiles.ravel())
        cycles.add(run["cycles"])
    assert len(cycles) == 1


def test_a_result_read_without_waiting_is_a_finding(kernels, rng):
    body = """
      Matmul<Rows<half>, Rows<half>, Rows<float>> mm;
      TCubeTiling tiling = Tiling(m, n, k, 32);
      REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);
      TBuf<> buffer;
      pipe.InitBuffer(buffer, 4096);
      mm.SetTensorA(In<half>(a));
      mm.SetTensorB(In<half>(b));
      mm.IterateAll<false>(In<float>(c)[GetBlockIdx() * 1024], 0, false, true);
      if (k == 16) mm.WaitIterateAll();
      DataCopy(buffer.Get<float>(), In<float>(c)[GetBlockIdx() * 1024], 1024);
      SetFlag<HardEvent::MTE2_MTE3>(0);
      WaitFlag<HardEvent::MTE2_MTE3>(0);
      DataCopy(In<float>(bias)[GetBlockIdx() * 1024], buffer.Get<float>(), 1024);"""
    file = kernels.write("k.cpp", kernel(body))
    a, room = whole(rng, 32, 32), ("float32", 2048)
    values = {"a": a, "b": a, "bias": room, "c": room, "m": 32, "n": 32}
    kernels.run(file, **values, k=16)
    assert "core-overlap" in dict(kernels.run(file, exit=1, **values, k=32).faults)


def test_factors_from_ub_and_from_l1(kernels, rng):
    body = """
      using Resident = MatmulType<TPosition::TSCM, CubeFormat::NZ, half>;
      Matmul<Rows<half, TPosition::VECOUT>, Resident, Rows<float>> mm;
      TCubeTiling tiling = Tiling(m, n, k, 32);
      REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);
      TBuf<TPosition::VECOUT> buffer;
      TSCM<TPosition::GM, 1> queue;
      pipe.InitBuffer(buffer, m * k * 2);
      pipe.InitBuffer(queue, 1, k * n * 2);
      auto left = buffer.Get<half>();
      DataCopy(left, In<half>(a), m * k);
      SetFlag<HardEvent::MTE2_V>(0);
      WaitFlag<HardEvent::MTE2_V>(0);
      Abs(left, left, m * k);
      auto right = queue.AllocTensor<half>();
      DataCopy(right, In<half>(b)[GetBlockIdx() * k * n], Nd2NzParams(1, k, n, 0, n, k, 1, 0));
      queue.EnQue(right);
      mm.SetTensorA(left);
      mm.SetTensorB(queue.DeQue<half>());
      mm.IterateAll(In<float>(c)[GetBlockIdx() * m * n]);
      queue.FreeTensor(right);"""
    m, n, k = 48, 80, 64
    a, b = whole(rng, m, k), whole(rng, 2, k, n)
    file = kernels.write("k.cpp", kernel(body))
    run = kernels.run(file, a=a, b=b, bias=a, c=("float32", 2 * m * n), m=m, n=n, k=k)
    np.testing.assert_array_equal(run.c, product(abs(a), b).ravel())


def test_a_batch_shares_its_second_factor(kernels, rng):
    body = """
      using A = Rows<half, TPosition::GM, LayoutMode::NORMAL>;
      Matmul<A, A, Rows<float, TPosition::GM, LayoutMode::NORMAL>> mm;
      TCubeTiling tiling = Tiling(m, n, k, 32);
      REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);
      if (GetSubBlockIdx() == 1) return;
      mm.SetTensorA(In<half>(a));
      mm.SetTensorB(In<half>(b));
      mm.IterateBatch(In<float>(c), 4, 2, false);"""
    m, n, k = 33, 20, 40
    a, b = whole(rng, 2, 2, m, k), whole(rng, 2, 1, k, n)
    file = kernels.write("k.cpp", kernel(body))
    run = kernels.run(file, a=a, b=b, bias=a, c=("float32", 4 * m * n), m=m, n=n, k=k)
    np.testing.assert_array_equal(run.c, product(a, b).ravel())


PROGRAM = """
    #include "acl/acl.h"
    #include "opdev/fp16_t.h"
    #include "tiling/tiling_api.h"
    struct Job { TCubeTiling t; GM_ADDR of[3]; };
    __global__ __cube__ void f(Job job) {
      TPipe pipe;
      const TCubeTiling& t = job.t;
      const int down = t.M / t.singleCoreM, block = GetBlockIdx();
      const int row = block % down * t.singleCoreM, column = block / down * t.singleCoreN;
      Matmul<Rows<half>, Rows<half>, Rows<float>> mm;
      REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &t);
      mm.SetTensorA(In<half>(job.of[t.isBias])[row * t.Ka]);
      mm.SetTensorB(In<half>(job.of[1])[column]);
      mm.IterateAll(In<float>(job.of[2])[row * t.N + column]);
    }
    int main() {
      namespace mt = matmul_tiling;
      constexpr int n = 96;
      mt::MultiCoreMatmulTiling tiler(*platform_ascendc::PlatformAscendCManager::GetInstance());
      tiler.SetAType(mt::TPosition::GM, mt::CubeFormat::ND, mt::DataType::DT_FLOAT16);
      tiler.SetBType(mt::TPosition::GM, mt::CubeFormat::ND, mt::DataType::DT_FLOAT16);
      tiler.SetDim(4);
      Job job;
      const int64_t without_shape = tiler.GetTiling(job.t);
      tiler.SetShape(n, n, n);
      tiler.GetTiling(job.t);
      std::vector<op::fp16_t> halves(n * n, 0.5f);
      std::vector<float> c(n * n);
      aclrtSetDevice(0);
      for (GM_ADDR& matrix : job.of) {
        aclrtMalloc((void**)&matrix, 4 * n * n, ACL_MEM_MALLOC_HUGE_FIRST);
        aclrtMemcpy(matrix, 4 * n * n, halves.data(), 2 * n * n, ACL_MEMCPY_HOST_TO_DEVICE);
      }
      f<<<job.t.usedCoreNum, nullptr, nullptr>>>(job);
      aclrtSynchronizeDevice();
      aclrtMemcpy(c.data(), 4 * n * n, job.of[2], 4 * n * n, ACL_MEMCPY_DEVICE_TO_HOST);
      const long right = std::count(c.begin(), c.end(), n / 4);
      printf("%ld %d %ld\\n", without_shape, job.t.usedCoreNum, right);
    }
"""


def test_a_host_program_splits_a_product_over_cores(kernels, cli):
    kernels.write("tiled.asc", CUBE_ONLY + PROGRAM)
    done = cli("exec", "tiled.asc")
    assert done.stdout.startswith(f"-1 4 {96 * 96}\n")
    assert "npusim composes Matmul" in done.stdout + done.stderr
