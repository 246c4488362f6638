"""Two mistakes that an optimiser hides: a subscript past its array, and a variable read before it is set."""

import json
import re
from collections.abc import Iterator

from tree_sitter import Node

from mmalab.launch.cpp import syntax
from mmalab.launch.cpp.macros import MacroTable
from mmalab.launch.cpp.syntax import declarator_chain, descendants, text_of

NOT_A_READ = (  # the parents under which a variable may be written, or is not evaluated
    "argument_list",
    "gnu_asm_output_operand",
    "sizeof_expression",
    "decltype",
    "call_expression",
    "ERROR",
)


def _tree(source: str, macros: MacroTable) -> Node:
    return syntax.parse(syntax.plain_cpp(syntax.without_directives(source), macros))


def with_checked_subscripts(file: str, source: str, macros: MacroTable) -> str:
    """The source with each `a[i]` as `a[_bounds<decltype(a), 0>::_check(i, "file|line|a")]`.

    `_check`, in bounds.cuh, prints that text and traps if `a` is an array and `i` lies outside it.
    """
    insertions = []
    for array, index, is_address in _subscripts(_tree(source, macros)):
        beyond = 1 if is_address else 0  # `&a[n]` may point just past the end
        written = " ".join(text_of(array).split())
        description = json.dumps(f"{file}|{index.start_point.row + 1}|{written}")
        check = f"::mmalab_bounds::_bounds<decltype({written}), {beyond}>::_check"
        insertions += [(index.start_byte, f"({check}("), (index.end_byte, f", {description}))")]
    for offset, text in sorted(insertions, reverse=True):
        source = source[:offset] + text + source[offset:]
    return source


def without_unrolling(source: str) -> str:
    """An unoptimised build would still obey `#pragma unroll`, and be many times as long for it."""
    return re.sub(r"^[ \t]*#[ \t]*pragma[ \t]+unroll\b[^\n/]*", "", source, flags=re.MULTILINE)


def _subscripts(tree: Node) -> Iterator[tuple[Node, Node, bool]]:
    """Each array with its index, and whether only the element's address is taken."""
    for node in descendants(tree):
        if node.type != "subscript_expression" or node.has_error:
            continue
        array, indices = node.named_children[0], node.named_children[-1].named_children
        if len(indices) == 1 and indices[0].type not in ("initializer_list", "comma_expression"):
            yield array, indices[0], _has_its_address_taken(node)


def _has_its_address_taken(node: Node) -> bool:
    parent = node.parent
    while parent and parent.type == "parenthesized_expression":
        parent = parent.parent
    return parent is not None and parent.type == "pointer_expression" and text_of(parent).startswith("&")


def may_read_unset_variable(source: str, macros: MacroTable) -> bool:
    """Whether some local variable has no initialiser, and the next thing that the text does is to read it."""
    for function in descendants(_tree(source, macros)):
        if function.type == "function_definition":
            nodes = list(descendants(function))
            identifiers = [node for node in nodes if node.type == "identifier"]
            if any(_is_first_read(variable, identifiers) for node in nodes for variable in _unset(node)):
                return True
    return False


def _unset(node: Node) -> Iterator[Node]:
    """The names that this node declares with no initialiser."""
    if node.type != "declaration" or any(each.type == "storage_class_specifier" for each in node.children):
        return
    for declarator in node.children_by_field_name("declarator"):
        chain = declarator_chain(declarator)
        if all(each.type in ("identifier", "array_declarator", "pointer_declarator") for each in chain):
            yield chain[-1]


def _is_first_read(variable: Node, identifiers: list[Node]) -> bool:
    later = [each for each in identifiers if each.start_byte > variable.start_byte]
    uses = [_element(each) for each in later if each.text == variable.text]
    uses = [each for each in uses if not text_of(each).endswith("num_elements")]  # a wmma fragment's constant
    if not uses or not (parent := uses[0].parent):
        return False
    if _assigns_to(parent, uses[0]):
        return len(uses) > 1 and uses[1].end_byte <= parent.end_byte  # as in `s = max(s, x)`
    is_array = variable.parent is not None and variable.parent.type == "array_declarator"
    is_whole_array = is_array and uses[0].type == "identifier"
    return not (is_whole_array or parent.type in NOT_A_READ or _has_its_address_taken(uses[0]))


def _assigns_to(node: Node, target: Node) -> bool:
    """With a plain `=`. `+=` and its like read the target too."""
    if node.type != "assignment_expression":
        return False
    return node.children[0] == target and node.children[1].type == "="


def _element(node: Node) -> Node:
    """From `a` outward to `a[i].x`."""
    while (parent := node.parent) and parent.type in ("subscript_expression", "field_expression"):
        if parent.named_children[0] != node:
            break
        node = parent
    return node
