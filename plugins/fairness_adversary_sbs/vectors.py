"""The innermost loop of projections and searches, written with LLVM's vector types.

Numba vectorises only an innermost loop, so it would load and store each sum once for each
term. Held as one vector they stay in registers. LLVM cuts that vector to fit any processor.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

#: The sums that are formed at once.
LANES = 128


def _weighted_sums(
    _: Any,
    values: Any,
    start: Any,
    size: Any,
    offsets: Any,
    weights: Any,
    first: Any,
    stop: Any,
    out: Any,
) -> Any:
    """Set out[i] = Σₖ weights[k] · values[start + offsets[k] + i]; return the least for i < size.

    k runs over range(first, stop). All arrays are contiguous, and of float32 but for `offsets`.
    It reads and writes all `LANES`, whatever the size.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, start, size, _, _, first, stop, _ = arguments
        values, offsets, weights, out = (
            context.make_array(signature.args[k])(context, builder, arguments[k])
            for k in (0, 3, 4, 7)
        )
        floats, whole = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)

        def repeated(scalar: Any) -> Any:
            empty = ir.VectorType(scalar.type, LANES)(None)
            single = builder.insert_element(empty, scalar, whole(0))
            return builder.shuffle_vector(single, empty, ir.VectorType(whole, LANES)(None))

        def vector_at(array: Any, index: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [index]), floats.as_pointer())

        total = cgutils.alloca_once_value(builder, floats(None))
        with cgutils.for_range(builder, stop, first) as term:
            offset = builder.load(builder.gep(offsets.data, [term.index]))
            weight = builder.load(builder.gep(weights.data, [term.index]))
            column = builder.load(vector_at(values, builder.add(start, offset)), align=4)
            product = builder.fmul(repeated(weight), column, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        sums = builder.load(total)
        builder.store(sums, vector_at(out, start.type(0)), align=4)

        lanes = ir.VectorType(whole, LANES)(list(range(LANES)))
        inside = builder.icmp_signed("<", lanes, repeated(builder.trunc(size, whole)))
        sums = builder.select(inside, sums, repeated(ir.FloatType()(float("inf"))))
        least = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.FloatType(), [floats]),
            f"llvm.vector.reduce.fmin.v{LANES}f32",
        )
        return builder.call(least, [sums], fastmath=["nnan"])

    index = types.intp
    return types.float32(values, index, index, offsets, weights, index, index, out), generate


weighted_sums: Any = intrinsic(_weighted_sums)
