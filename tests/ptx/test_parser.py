import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mmalab as ml
from mmalab.chips import CHIPS
from mmalab.errors import Unsupported
from mmalab.ptx.lexer import MalformedPtx
from mmalab.ptx.parser import parse
from mmalab.sim.arguments import Pointer
from mmalab.sim.launch import simulate

HEAD = ".version 8.0\n.target sm_90a\n.address_size 64\n"
PTX = (
    HEAD
    + """.global .align 4 .u32 table[2][2] = {{1, 0x2}, {03, 1 << 2}};
.func (.param .b32 result) twice(.param .b32 x) {
  .reg .b32 r; ld.param.b32 r, [x]; add.s32 r, r, r; st.param.b32 [result], r; ret;
}
.visible .entry k(.param .u64 .ptr .global .align 4 out) {
  .reg .b32 %r<9>; .reg .b64 %rd<3>; .reg .pred p; .reg .f32 f<4>; .reg .b16 low, high;
  .shared .align 16 .b8 tile[512];
  ld.param.u64 %rd0, [out];
  mov.u32 %r0, %tid.x; /* a comment */
  mad.wide.u32 %rd1, %r0, 2 * (1 + 1), %rd0;
  ld.global.nc.L2::128B.u32 %r1, [table + 16 + -4];
  { .reg .b32 %r1; mov.b32 %r1, 2; again: sub.s32 %r1, %r1, 1; setp.ne.s32 p, %r1, 0; @p bra again; }
  { again: .param .b32 a; .param .b32 b; st.param.b32 [a], %r1; call (b), twice, (a); ld.param.b32 %r2, [b]; }
  mov.u32 %r3, tile; mad.lo.u32 %r3, %r0, 16, %r3;
  st.shared.v4.b32 [%r3], {%r2, %r2, %r2, %r2};
  bar.sync 0;
  ldmatrix.sync.aligned.x1.m8n8.shared.b16 {%r4}, [%r3];
  mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32
    {f0, f1, f2, f3}, {%r4, %r4}, {%r4}, {0f00000000, 0.0, -1.5, 0};
  shfl.sync.bfly.b32 %r5|p, %r4, 1, 31, -1;
  mov.b32 {low, _}, %r5; cvt.u32.u16 %r5, low;
  atom.global.add.u32 %r6, [%rd1], %r5;
  @!p red.global.add.u32 [%rd1], WARP_SZ;
}
"""
)


def run(ptx):
    out = np.zeros(32, np.uint32)
    simulate(ptx, "k", CHIPS["h100"], (1, 1, 1), (32, 1, 1), [Pointer(out.view(np.uint8))], max_steps=300)
    return out


def test_scopes_expressions_and_initializers():
    assert run(PTX).tolist() == [8] * 32


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("add.s32 r, r r;", "expected ','"),
        ("add.s32 r, r, q;", "q is not declared"),
        ("add.s32 r, r;", "takes 3 operands"),
        ("bra nowhere;", "no such label"),
        ("@r ret;", "where .pred is needed"),
        ("mov.b32 5, r;", "needs a declared register"),
        ("ld.global.v2.b32 {r}, [0];", "1 registers where 2"),
        ("mov.b32 r, 09;", "not a number"),
        ("mov.b32 r, " + "{" * 5000, "nested too deeply"),
    ],
    ids=lambda text: text[:24],
)
def test_malformed_ptx_gets_its_line(body, problem):
    with pytest.raises(MalformedPtx, match=f"PTX line 6: .*{re.escape(problem)}"):
        run(f"{HEAD}.entry k(.param .u64 out) {{\n.reg .b32 r;\n{body}\n}}")


def test_a_negated_register_is_read_and_never_ignored():
    with pytest.raises(Unsupported, match=r"only a predicate can be negated, and r is \.b32"):
        run(HEAD + ".entry k(.param .u64 out) {\n.reg .b32 r;\nadd.s32 r, -r, r;\n}")


PIECES = re.findall(r"\.?[\w%:]+|\s+|.", PTX)
SPOTS = st.sampled_from([i for i, piece in enumerate(PIECES) if piece.strip()])
ODD = ["", "-1", "99999999999999999999999", "1e999", ".f64", ".pred", ".b8", ".v4", "é", '"', "/*", "0", "_"]


@settings(max_examples=400)
@given(st.lists(st.tuples(SPOTS, st.sampled_from(ODD + sorted(set(PIECES)))), min_size=1, max_size=2))
def test_damaged_ptx_runs_or_gets_one_of_our_errors(edits):
    pieces = [dict(edits).get(i, piece) for i, piece in enumerate(PIECES)]
    try:
        assert len(run("".join(pieces))) == 32
    except MalformedPtx as error:
        assert 1 <= error.line <= PTX.count("\n") + 6
    except ml.MmalabError as error:
        assert str(error)


@given(st.integers(0, PTX.rindex("}") - 1).filter(lambda end: end > PTX.index(".entry") + 6))
def test_ptx_that_is_cut_short_is_malformed(end):
    with pytest.raises(MalformedPtx):
        parse(PTX[:end])
