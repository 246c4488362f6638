"""Checks for 01_fragments. The right layouts come from the instruction's table."""

import itertools
from collections.abc import Iterator

import numpy as np

from mmalab.exercises.frame import (
    FINE,
    Array,
    Cuda,
    Function,
    Launch,
    Mark,
    Matmul,
    NotAsAsked,
    Output,
    Plain,
    Rng,
    Value,
    fractions,
)
from mmalab.exercises.frame.techniques import LOADS, accesses
from mmalab.launch import Run
from mmalab.layouts import find_mma

MMA = find_mma("mma.m16n8k16.row.col.f32.f16.f16.f32")
STRIDES = "A row of A is K elements long, and a row of B or of D is 8. The last tile begins at K - 16."


def every(rows: int, cols: int) -> list[tuple[int, int]]:
    return list(itertools.product(range(rows), range(cols)))


def a_element(lane: int, index: int) -> tuple[int, int]:
    return MMA.a.elements(lane)[index]


def b_element(lane: int, index: int) -> tuple[int, int]:
    return MMA.b.elements(lane)[index]


def a_owner(row: int, col: int) -> tuple[int, int]:
    return MMA.a.owners(row, col)[0]


def across_first(index: int) -> int:
    """An index of A, had the sub-matrices been numbered along the rows."""
    return [0, 1, 4, 5, 2, 3, 6, 7][index]


def owner_of_result(name: str, got: Plain, lane: int, index: int) -> str:
    operand = MMA.operands[name]
    register, bit = operand.slot(index)
    text = f"Index {index} is the {'high' if bit else 'low'} half of register {name.lower()}[{register}]."
    if all(value in range(size) for value, size in zip(got, operand.shape, strict=True)):
        owner, held = operand.owners(*map(int, got))[0]
        return f"{text} Your {name}[{got[0]}][{got[1]}] belongs to lane {owner}, at index {held}."
    return f"{text} Your element lies outside {name}, which is {operand.shape[0]} × {operand.shape[1]}."


def what_is_held(got: Plain, *_: int) -> str:
    lane, index = got
    row, col = a_element(lane, index)
    return f"Lane {lane} holds A[{row}][{col}] at index {index}."


def registers_cases(rng: Rng) -> list[tuple[int, int, int]]:
    cases = [(16, 16, 16), (16, 8, 32)]
    for rows, cols in rng.choice([16, 32, 64], (8, 2)).tolist():
        cases.append((rows, cols, int(rng.choice([4, 8, 16, 32]))))
    return cases


def one_mma_cases(rng: Rng) -> Iterator[Launch]:
    x = Matmul(rng, 16, 8, 16, distinct=True)
    yield Launch((1,), (32,), {"A": x.a, "B": x.b, "D": x.d}, diagnose=x.diagnose)


def one_warp_cases(rng: Rng) -> Iterator[Launch]:
    for k in (48, 16, 16 * int(rng.integers(4, 7)), 128):
        x = Matmul(rng, 16, 8, k, distinct=k <= 48, top=FINE)
        args = {"A": x.a, "B": x.b, "D": x.d, "K": k}
        budget = {"mma": k // 16}
        yield Launch((1,), (32,), args, x.label, budget=budget, diagnose=x.diagnose, as_written=k <= 48)


def row_max_cases(rng: Rng) -> Iterator[Launch]:
    a, b = fractions(rng, (16, 8)), fractions(rng, (8, 8))
    peaks = fractions(rng, (16, 8)) + 20 * np.eye(8, dtype=np.float16)[np.arange(16) % 8]
    yield row_max_launch(peaks, np.eye(8, dtype=np.float16), "row maxima in all eight columns")
    yield row_max_launch(abs(a) + 1, -abs(b) - 1, "a product that is negative throughout")
    yield row_max_launch(a, b, "")


def row_max_launch(a: Array, b: Array, label: str) -> Launch:
    d = a.astype(np.float32) @ b

    def over(*columns: int) -> Array:
        return d[:, columns].max(axis=1)

    both_rows = np.tile(np.maximum(d[:8], d[8:]).max(axis=1), 2)
    half_the_row = "That covers half the row: {}. One more shuffle is needed."
    mistakes = {
        "That is the maximum of one lane's own pair. Three other lanes hold the rest of the row.": over(0, 1),
        half_the_row.format("mask 1 reaches only the next lane"): over(0, 1, 2, 3),
        half_the_row.format("mask 2 skips the next lane"): over(0, 1, 4, 5),
        "That leaves out the odd columns, which are in d[1] and d[3].": over(0, 2, 4, 6),
        "Rows g and g + 8 are mixed: d[0] and d[1] are one row, d[2] and d[3] another.": both_rows,
        "The maximum starts from 0, which is larger than every element here.": d.max(axis=1).clip(0),
    }
    for groups in (2, 4, 8):
        advice = f"The rows of {groups} groups are mixed: a mask of 4 or more leaves the group."
        mistakes[advice] = d.reshape(-1, 8 * groups).max(1).repeat(groups)

    def holders(row: int) -> tuple[str, Mark]:
        col = int(d[row].argmax())
        lane, index = MMA.d.owners(row, col)[0]
        text = f"That row's largest element is D[{row}][{col}], in lane {lane}'s d[{index}]."
        return text, Mark(MMA, "d", row, col)

    args = {"A": a, "B": b, "out": Output(d.max(1), mistakes, locate=holders)}
    return Launch((1,), (32,), args, label, inspect=[never_reads_out])


def never_reads_out(run: Run) -> None:
    if any(event.array == "out" for event in accesses(run, LOADS, "global")):
        raise NotAsAsked("the lanes exchange values through `out`. Stay in registers: use shuffles.")


EXERCISES = {
    "registers": Function(
        spec=lambda rows, cols, bits: rows * cols * bits // 1024,
        cases=registers_cases,
        mistakes={
            "That is the elements in a lane. How many of them fit in a register?": lambda r, c, bits: (
                r * c // 32
            ),
            "That is the whole warp's registers. There are 32 lanes.": lambda r, c, bits: r * c * bits // 32,
            "That is right only for 16-bit elements: use `bits`.": lambda r, c, bits: r * c // 64,
        },
        hints=[
            "First: how many elements does each of the 32 lanes get?",
            "Then: how many bits is that, and so how many registers of 32 bits?",
        ],
    ),
    "a_element": Function(
        spec=a_element,
        cases=lambda rng: every(32, 8),
        mistakes={
            "Two sub-matrices are swapped: the registers go down first, then across.": (
                lambda lane, index: a_element(lane, across_first(index))
            ),
            "Row and column are swapped: return (m, k).": lambda lane, index: a_element(lane, index)[::-1],
            "Indices 4 to 7 must move to the right half of A.": (
                lambda lane, index: a_element(lane, index % 4)
            ),
        },
        explain=lambda got, lane, index: owner_of_result("A", got, lane, index),
        picture=lambda lane, index: Mark(MMA, "a", *a_element(lane, index)),
        hints=[
            "Indices 0 to 3 are exactly as in d_element. What is different about 4 to 7?",
            "`register, half = divmod(index, 2)`. The register picks the sub-matrix, "
            "and the half adds 0 or 1 to k.",
            "Odd registers are 8 rows down: `register % 2`. Registers 2 and 3 are 8 columns across: "
            "`register // 2`.",
        ],
    ),
    "a_owner": Function(
        spec=a_owner,
        cases=lambda rng: every(16, 16),
        mistakes={
            "Two sub-matrices are swapped: the registers go down first, then across.": (
                lambda row, col: (a_owner(row, col)[0], across_first(a_owner(row, col)[1]))
            ),
            "That is the register. The index counts halves, two to a register.": (
                lambda row, col: (a_owner(row, col)[0], a_owner(row, col)[1] // 2)
            ),
            "Return the lane first, then the index.": lambda row, col: a_owner(row, col)[::-1],
        },
        explain=what_is_held,
        picture=lambda row, col: Mark(MMA, "a", row, col),
        hints=[
            "Split each coordinate by 8. The quotients say which sub-matrix, the remainders where in it.",
            "The remainders give the lane: g is `row % 8`, t is `col % 8 // 2`, and the lane is 4g + t.",
            "The register is `row // 8 + 2 * (col // 8)`. Double it, and add 1 for an odd column.",
        ],
    ),
    "b_element": Function(
        spec=b_element,
        cases=lambda rng: every(32, 4),
        mistakes={
            "That is (n, k), which is B transposed. Return (k, n).": (
                lambda lane, index: b_element(lane, index)[::-1]
            ),
            "That is the accumulator's layout. In B a group holds a column, not a row.": (
                lambda lane, index: MMA.d.elements(lane)[index]
            ),
            "The halves of a register are neighbours along k; "
            "it is the second register that is 8 further on.": (
                lambda lane, index: b_element(lane, [0, 2, 1, 3][index])
            ),
        },
        explain=lambda got, lane, index: owner_of_result("B", got, lane, index),
        picture=lambda lane, index: Mark(MMA, "b", *b_element(lane, index)),
        hints=[
            "Lane 5 has g = 1 and t = 1, so it cannot tell the two apart. Look at lane 6, or lane 9.",
            "n is just g. And k is made from t, the half and the register, much as A's k is.",
        ],
    ),
    "caught_by": Value(
        expected={"counting", "random", "triangle of ones"},
        choices=["identity", "counting", "random", "x + x.T", "x @ x.T", "triangle of ones"],
        mistakes={
            "Being random is not enough. For each B, ask whether B.T is any different.": (
                lambda names: {"x + x.T", "x @ x.T"} <= set(names)
            ),
        },
        otherwise="The kernel computes a @ b.T. For which B is that another matrix than a @ b?",
        hints=[
            "The bug is invisible exactly when B equals its own transpose.",
            "Transpose each one on paper. (x + y).T is x.T + y.T, and (x @ y).T is y.T @ x.T.",
        ],
    ),
    "one_mma": Cuda(
        cases=one_mma_cases,
        tensor_cores=True,
        faults={"out-of-bounds": "A row of A is 16 elements long, and a row of B is 8. B is indexed (k, n)."},
        hints=[
            "For each register, find the (row, col) of its low half by your rule with index = 2r. "
            "Then pack two elements.",
            "A[m][k] is `A[m * 16 + k]`, and its partner is next in memory. `a[0]` has m = g and k = 2t.",
            "B[k][n] is `B[k * 8 + n]`, and its partner, B[k + 1][n], is 8 further on. "
            "`b[0]` has k = 2t and n = g.",
        ],
    ),
    "one_warp": Cuda(
        cases=one_warp_cases,
        tensor_cores=True,
        forbids={"wmma": "Multiply with the `mma` that is given."},
        faults={"out-of-bounds": STRIDES},
        over_budget="One mma covers 16 values of k.",
        hints=[
            "Zero d; loop over k0 = 0, 16, 32, …, loading a and b and calling mma(d, a, b); "
            "store d after the loop.",
            "The loads are those of exercise 6, with k0 added to every k.",
            "A's rows are no longer 16 long: A[m][k] is now `A[m * K + k]`. B's are still 8.",
        ],
    ),
    "row_max": Cuda(
        cases=row_max_cases,
        tensor_cores=True,
        requires={"shfl": "Pass the values between lanes with __shfl_xor_sync."},
        forbids={r"st\.shared|atom|red\.": "Stay in registers: use shuffles."},
        faults={
            "race": "Several lanes store different values in one place. Shuffle until a group agrees, "
            "and let one lane store.",
            "divergence": "All 32 lanes must reach a shuffle: keep it out of any `if`.",
        },
        hints=[
            "A lane has a part of two rows. Keep two maxima: of d[0] and d[1], and of d[2] and d[3].",
            "After `x = fmaxf(x, __shfl_xor_sync(0xffffffff, x, 1))`, pairs of lanes agree. "
            "Which mask joins the pairs?",
            "Do masks 1 and 2 for both maxima. Then the lane with t == 0 stores them, "
            "in out[g] and out[g + 8].",
        ],
    ),
}
