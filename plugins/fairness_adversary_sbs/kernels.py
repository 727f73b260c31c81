"""Compiles the hot loops, and spreads them over the cores, so that no machine changes a digit.

The solvers iterate, so a difference in the last digit grows until they pick other rows. Whatever
reaches an answer therefore uses only +, −, ×, ÷ and √, which every processor rounds alike, in a
fixed order. NumPy's `sum` has such an order. BLAS, `einsum`, `exp`, numba's `fastmath` and the
order of ties in an unstable sort all depend on the processor.

Kernels release the GIL and run on ordinary threads. Numba's own threading layers are avoided:
OpenMP kills a forked child, and the work queue aborts when two threads call it at once.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

import fairness_adversary as fa
from fairness_adversary_sbs.array_types import Floats

Function = TypeVar("Function", bound=Callable[..., object])

#: Waking a thread costs about as much as this many table look-ups.
WORK_PER_THREAD = 500_000


def kernel(function: Function) -> Function:
    """Compile a loop whose arithmetic is exactly as written."""
    return fa.compiled(function, error_model="numpy")


def thread_count() -> int:
    """NUMBA_NUM_THREADS, which defaults to the cores that this process may use."""
    return int(vars(numba.config)["NUMBA_NUM_THREADS"])


def in_parallel(task: Callable[..., None], *arguments: object, items: int, work: int) -> None:
    """Call `task(*arguments, start, stop)` on ranges that partition `range(items)`.

    Each item must write its own output, so that no result depends on the partition.
    """
    parts = max(1, min(thread_count(), items, work // WORK_PER_THREAD))
    if parts == 1:
        task(*arguments, 0, items)
        return
    cuts = [items * part // parts for part in range(parts + 1)]
    others = [
        _pool(os.getpid()).submit(task, *arguments, cuts[part], cuts[part + 1])
        for part in range(1, parts)
    ]
    try:
        task(*arguments, cuts[0], cuts[1])
    finally:
        wait(others)
    for other in others:
        other.result()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, because a forked child inherits no threads."""
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="sbs")


@kernel
def dot(left: Floats, right: Floats) -> float:
    """Four running sums, as a single one would wait for each addition to end."""
    a = b = c = d = 0.0
    for i in range(len(left) // 4):
        a += left[4 * i] * right[4 * i]
        b += left[4 * i + 1] * right[4 * i + 1]
        c += left[4 * i + 2] * right[4 * i + 2]
        d += left[4 * i + 3] * right[4 * i + 3]
    for i in range(len(left) - len(left) % 4, len(left)):
        a += left[i] * right[i]
    return (a + b) + (c + d)


def products(left: Floats, right: Floats) -> Floats:
    """Return `left @ right.T`."""
    out = np.empty((len(left), len(right)))
    _products(np.ascontiguousarray(left), np.ascontiguousarray(right), out)
    return out


@kernel
def _products(left: Floats, right: Floats, out: Floats) -> None:
    for i in range(len(left)):
        for j in range(len(right)):
            total = 0.0
            for k in range(left.shape[1]):
                total += left[i, k] * right[j, k]
            out[i, j] = total


def _prefetch(_, array, index):  # type: ignore[no-untyped-def]
    """For kernels: start to load `array[index]`, which is needed soon. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        place = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [place.type, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # To read, into the nearest cache, as data.
        builder.call(hint, [place, *map(cgutils.int32_t, (0, 3, 1))])
        return context.get_dummy_value()

    return numba.void(array, numba.intp), generate


prefetch: Any = intrinsic(_prefetch)


def weighted_sums(lanes: int, *, fused: bool = False) -> Any:
    """Return the innermost loop of projections and searches, for kernels to call.

    `loop(table, start, stride, rows, weights, first, stop, out, at, size)` sets

        out[at + i] = Σₖ weights[k] · table[start + stride · rows[k] + i]

    for all i < `lanes`, with k in range(first, stop). It returns the least of the first `size`,
    and its i. The arrays are flat and contiguous. `fused` is quicker, but its rounding depends on
    the processor, so it is only for bounds that leave room for that.

    Numba vectorises only an innermost loop, so it would load and store each sum once for each
    term. Held as one of LLVM's vectors they stay in registers. LLVM cuts it to fit any processor.
    """
    flags, whole = ["contract"] if fused else [], ir.IntType(32)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, start, stride, _, _, first, stop, _, at, size = arguments
        table, rows, weights, out = (
            context.make_array(signature.args[k])(context, builder, arguments[k]).data
            for k in (0, 3, 4, 7)
        )
        real = signature.args[0].dtype
        vector = ir.VectorType(context.get_value_type(real), lanes)

        def repeated(scalar: Any) -> Any:
            empty = ir.VectorType(scalar.type, lanes)(None)
            single = builder.insert_element(empty, scalar, whole(0))
            return builder.shuffle_vector(single, empty, ir.VectorType(whole, lanes)(None))

        def vector_at(array: Any, index: Any) -> Any:
            return builder.bitcast(builder.gep(array, [index]), vector.as_pointer())

        total = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, stop, first) as term:
            row, weight = (builder.load(builder.gep(a, [term.index])) for a in (rows, weights))
            row = context.cast(builder, row, signature.args[3].dtype, numba.intp)
            weight = context.cast(builder, weight, signature.args[4].dtype, real)
            place = vector_at(table, builder.add(start, builder.mul(stride, row)))
            product = builder.fmul(repeated(weight), builder.load(place, align=4), flags=flags)
            builder.store(builder.fadd(builder.load(total), product, flags=flags), total)
        sums = builder.load(total)
        builder.store(sums, vector_at(out, at), align=4)

        numbers = ir.VectorType(whole, lanes)(list(range(lanes)))
        inside = builder.icmp_signed("<", numbers, repeated(builder.trunc(size, whole)))
        sums = builder.select(inside, sums, repeated(vector.element(float("inf"))))
        reduce = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(vector.element, [vector]),
            f"llvm.vector.reduce.fmin.v{lanes}f{real.bitwidth}",
        )
        least = builder.call(reduce, [sums], fastmath=["nnan"])
        ties = builder.bitcast(builder.fcmp_ordered("==", sums, repeated(least)), ir.IntType(lanes))
        lane = builder.cttz(ties, cgutils.false_bit)
        lane = (builder.zext if lanes < 32 else builder.trunc)(lane, whole)
        return context.make_tuple(builder, signature.return_type, [least, lane])

    def loop(_, table, start, stride, rows, weights, first, stop, out, at, size):  # type: ignore[no-untyped-def]
        i, found = numba.intp, numba.types.Tuple([table.dtype, numba.int32])
        return found(table, i, i, rows, weights, i, i, out, i, i), generate

    return intrinsic(loop)
