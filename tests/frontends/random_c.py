"""Seeded random scalar C programs that have no undefined behaviour."""

import random

INTEGERS = [f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float", "double"]
INPUTS = 8
OUTPUTS = 16

PRELUDE = """
#include <math.h>
#include <stdint.h>
#include <string.h>
typedef struct { int16_t small; float real[2]; uint32_t low : 5; int32_t high : 11; } record;
typedef struct { float x, y; } point;
static int64_t whole(double x) { return fabs(x) < 1e15 ? (int64_t)x : isnan(x) ? 7 : -7; }
__attribute__((noinline)) static point turn(point p, int k) { return (point){p.y + k, -p.x}; }
__attribute__((noinline)) static record mix(record r, uint8_t k) {
  r.low += k; r.high = r.small % 1000; r.real[k & 1] += 0.5f; return r;
}
static uint32_t branch_out(uint32_t n, uint32_t s) {
  uint32_t seen[2] = {s, n};
  return n < 2 ? s + n : branch_out(n - 1, s * 3) ^ (branch_out(n - 2, s + 1) + seen[s & 1]);
}
static int32_t halve(int32_t x) { return x / 2; }
static int32_t flip(int32_t x) { return ~x; }
static int32_t (*const steps[])(int32_t) = {halve, flip};
static const int16_t table[8] = {3, -1, 400, -32768, 0, 77, 32767, -9};
"""


class Program:
    """`void NAME(const uint64_t *in, uint64_t *out)`."""

    def __init__(self, name, seed):
        self.random = random.Random(seed)
        self.integers = {f"v{i}": self.random.choice(INTEGERS) for i in range(INPUTS)}
        self.floats = {f"f{i}": self.random.choice(FLOATS) for i in range(3)}
        self.counters = []
        lines = [f"{t} {v} = in[{i}];" for i, (v, t) in enumerate(self.integers.items())]
        lines += [f"{t} {v} = (int8_t)v{i} / 4.0;" for i, (v, t) in enumerate(self.floats.items())]
        lines += [
            f"{self.random.choice(INTEGERS)} a[8] = {{1, 2, 3}};",
            "record r = {5};",
        ]
        lines += ["point p = {1, 2};", self.block(3, 14)]
        results = [*self.integers, *(f"whole({v} * 1024)" for v in self.floats)]
        results += [
            "r.low + r.high",
            "whole(r.real[0] - r.real[1])",
            "whole(p.x + p.y)",
        ]
        results += ["a[v0 & 7]", "a[1] ^ a[6]"]
        lines += [f"out[{i}] = {result};" for i, result in enumerate(results)]
        self.text = "\n".join([f"void {name}(const uint64_t *in, uint64_t *out) {{", *lines, "}\n"])

    def pick(self, *makers):
        return self.random.choice(makers)()

    def integer(self, depth):
        choice = self.random.choice
        if depth == 0:
            constant = choice([0, 1, 2, 3, 7, 100, 255, -1, -128, 65536, 2**31 - 1, 2**40])
            return choice([*self.integers, *self.counters, f"({constant})", "r.low", "r.high"])
        a, b, real = (
            self.integer(depth - 1),
            self.integer(depth - 1),
            self.real(depth - 1),
        )
        t, wide = choice(INTEGERS), choice(["uint32_t", "uint64_t"])
        count = self.random.randrange(1, 31)
        return choice(
            [
                f"({t})(({wide}){a} {choice('+-*')} ({wide}){b})",
                f"({t})(({wide}){a} {choice('+-*')} ({wide}){b})",
                f"({a} {choice('&|^')} {b})",
                f"(({t}){a} {choice('/%')} (({t})({b} & 63) + 1))",
                f"(({t}){a} {choice('/%')} {choice([3, 8, 10, -7])})",
                f"(({t}){a} >> ({b} & 31))",
                f"(({wide}){a} << ({b} & 31))",
                f"((uint32_t){a} << {count} | (uint32_t){a} >> {32 - count})",
                f"((uint32_t){a} >> ({b} & 31) | (uint32_t){a} << (-(uint32_t){b} & 31))",
                f"({self.condition(depth - 1)} ? {a} : {b})",
                f"(({t}){a} < ({t}){b} ? ({t}){a} : ({t}){b})",
                f"(({wide}){a} > ({wide}){b} ? ({wide}){a} - ({wide}){b} : 0)",
                f"(({a} > {b}) - ({a} < {b}))",
                f"({t})~{a}",
                f"__builtin_{choice(['popcount', 'clz', 'ctz', 'bswap32'])}({a} | 16)",
                f"__builtin_{choice(['add', 'sub', 'mul'])}_overflow"
                f"(({t}){a}, ({t}){b}, &({t}){{0}})",
                f"{choice(['a', 'table'])}[{a} & 7]",
                f"steps[{a} & 1]({b})",
                f"whole({real})",
                f"branch_out({a} & 3, {b})",
                self.condition(depth - 1),
            ]
        )

    def real(self, depth):
        choice = self.random.choice
        if depth == 0:
            return choice([*self.floats, "0.25f", "-3.5", "p.x", "r.real[1]"])
        a, b = self.real(depth - 1), self.real(depth - 1)
        return self.pick(
            lambda: f"({a} {choice('+-*/')} {b})",
            lambda: f"({choice(FLOATS)}){self.integer(depth - 1)}",
            lambda: f"{choice(['fabs', 'floorf', 'ceil', 'roundf', 'truncf', 'sqrt'])}({a})",
            lambda: f"({self.condition(depth - 1)} ? {a} : -({b}))",
        )

    def condition(self, depth):
        choice = self.random.choice
        relation = choice(["<", "<=", "==", "!=", ">", ">="])
        deeper = max(depth - 1, 0)
        tests = [
            lambda: f"({self.integer(depth)} {relation} {self.integer(depth)})",
            lambda: f"{choice(['', '!'])}({self.real(depth)} {relation} {self.real(depth)})",
            lambda: f"!{choice(['isnan', 'isfinite', 'isnormal'])}((float){self.real(depth)})",
        ]
        if depth > 0:
            join = choice(["&&", "||"])
            tests.append(lambda: f"({self.condition(deeper)} {join} {self.condition(deeper)})")
        return self.pick(*tests)

    def loop(self, depth):
        counter = f"i{len(self.counters)}"
        kind, limit = self.random.choice(INTEGERS), self.integer(1)
        self.counters.append(counter)
        way_out = self.random.choice(["break", "continue"])
        body = f"{self.block(depth, 2)} if ({self.condition(0)}) {way_out}; {self.block(depth, 1)}"
        self.counters.pop()
        return f"for ({kind} {counter} = 0; {counter} < ({limit} & 7); ++{counter}) {{ {body} }}"

    def switch(self, depth):
        labels = self.random.sample(range(-6, 7), self.random.randint(2, 7))
        cases = [
            f"case {label}: {self.block(depth, 1)} {self.random.choice(['break;', ''])}"
            for label in labels
        ]
        return f"switch ((int8_t){self.integer(1)} % 7) {{ {' '.join(cases)} default: v0 ^= 1; }}"

    def statement(self, depth):
        choice = self.random.choice
        x, y = self.random.sample(list(self.integers), 2)
        makers = [
            lambda: f"{x} = {self.integer(2)};",
            lambda: f"{x} ^= {self.integer(3)};",
            lambda: f"{choice(list(self.floats))} = {self.real(2)};",
            lambda: f"a[{self.integer(1)} & 7] = {self.integer(2)};",
            lambda: f"{{ uint64_t t = {x}; {x} = {y}; {y} = t; }}",
            lambda: choice(
                [
                    f"r.small = {x}; r = mix(r, {y});",
                    f"p = turn(p, {x} & 3);",
                    f"memmove(a + ({x} & 3), a + ({y} & 3), 4 * sizeof *a);",
                    f"memset(a, {x}, ({y} & 7) * sizeof *a);",
                ]
            ),
        ]
        if depth > 0:
            makers += [
                lambda: self.loop(depth - 1),
                lambda: self.switch(0),
                lambda: (
                    f"if ({self.condition(1)}) {self.block(depth - 1, 2)}"
                    f" else {self.block(depth - 1, 1)}"
                ),
            ]
        return self.pick(*makers)

    def block(self, depth, length):
        return "{\n" + "\n".join(self.statement(depth) for _ in range(length)) + "\n}"


def source(seeds, rounds):
    """A file whose `run_all(in, out)` runs each seed's program on `rounds` sets of inputs."""
    programs = [Program(f"program{seed}", seed).text for seed in seeds]
    calls = [f"program{seed}(in, out); out += {OUTPUTS};" for seed in seeds]
    driver = f"for (int i = 0; i < {rounds}; ++i, in += {INPUTS}) {{ {' '.join(calls)} }}"
    return "\n".join(
        [
            PRELUDE,
            *programs,
            f"void run_all(const uint64_t *in, uint64_t *out) {{ {driver} }}\n",
        ]
    )
