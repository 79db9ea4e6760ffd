"""The kernel of `Draw`: each lane advances one stream of MRG31k3p, in 32-bit arithmetic."""

from .emitter import Code, V, itemsize, module
from .target import TARGET
from .tasks import pieces_of_task


def mrg_uniform(dtype: str, scale: float, m1: int, m2: int) -> str:
    """Arguments: (streams that draw, pieces, granule), all streams, the state, the new state (may be the same), the
    samples, how many.
    """
    code, lanes = Code(), TARGET.lanes("int32")
    axis = code.arguments(3)
    (piece,), streams = pieces_of_task(code, [axis]), code.argument()
    piece = piece._replace(stop=code.select(piece.stop == axis[0], streams, piece.stop))  # The last takes idle ones.
    old, new, samples, total = *(code.argument("pointer") for _ in range(3)), code.argument()

    def reduced(x: V, modulus: int) -> V:
        return code.minimum(x, x - modulus)  # Unsigned: the difference wraps unless x >= modulus.

    def shifted(x: V, bits: int, modulus: int) -> V:
        """x * 2^bits, less than twice the modulus: what overflows bit 31 comes back, times 2^31 - modulus.

        For m2 and 15 bits, that bound holds even if x has 32 bits.
        """
        return ((x << bits) & 0x7FFFFFFF) + (x >> 31 - bits) * (2**31 - modulus)

    def advance(source: V, first_sample: V, stream: V, present: V, drawing: V) -> None:
        places = [(row * streams + stream) * 4 for row in range(6)]
        a1, a2, a3, b1, b2, b3 = before = [code.load(source + place, "uint32", lanes, present) for place in places]
        a = reduced(reduced(shifted(a2, 22, m1) + shifted(a3, 7, m1), m1) + a3, m1)
        b = reduced(reduced(shifted(b1 + b3, 15, m2), m2) + b3, m2)
        for place, was, now in zip(places, before, (a, a1, a2, b, b1, b2)):
            code.store(new + place, now if drawing is None else code.select(drawing, now, was), present)
        draw = (a - b).view("int32")
        draw += code.select(draw > 0, draw.like(0), m1)
        code.store(samples + (first_sample + stream) * itemsize(dtype), draw.cast(dtype) * scale, drawing)

    # One round for each sample that a stream gives. The first also copies the streams that give none.
    with code.loop(0, code.maximum(total, 1), streams) as first:
        source = code.select(first == 0, old, new)
        drawn = code.maximum(code.minimum(piece.stop, total - first), piece.start)
        whole, stop = piece.start + ((drawn - piece.start) & -lanes), code.select(first == 0, piece.stop, drawn)
        with code.loop(piece.start, whole, lanes) as stream:
            advance(source, first, stream, None, None)
        with code.loop(whole, code.minimum(whole + lanes, stop), lanes) as stream:
            present, drawing = (code.first_lanes(end - stream, lanes) for end in (stop, drawn))
            advance(source, first, stream, present, drawing)
        with code.when((whole + lanes < stop) & (new.cast("int64") != old.cast("int64"))), code.loop(0, 6) as row:
            place = (row * streams + whole + lanes) * 4
            code.call("memcpy", [new + place, old + place, (stop - whole - lanes) * 4], "pointer")
    return module(code)
