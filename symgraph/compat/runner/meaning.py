"""Rewrites the operations whose meaning changed after Python 2 into calls of `runtime`, which sees their values."""

import ast
from typing import Any

from . import runtime

RUNTIME = "__python2__"  # the global through which a translated module reaches `runtime`
ARITHMETIC = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.Pow: "pow"}
ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
INNER_SCOPES = (ast.ClassDef, ast.DictComp, ast.GeneratorExp, ast.Lambda, ast.ListComp, ast.SetComp)


def as_python2(tree: Any, true_division: bool) -> Any:
    _leak_comprehension_variables(tree)
    return ast.fix_missing_locations(Python2(true_division).visit(tree))


class Python2(ast.NodeTransformer):
    def __init__(self, true_division: bool) -> None:
        self.true_division = true_division

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        operands = node.left, node.right
        if isinstance(node.op, ast.Div) and not self.true_division:
            return _call("call", node, ast.Starred(_call("division", node, *operands), ast.Load()))
        if isinstance(node.op, ast.Mod) and isinstance(node.left, ast.Constant) and isinstance(node.left.value, str):
            return _call("interpolate", node, *operands)
        if type(node.op) in ARITHMETIC and not any(isinstance(operand, ast.Constant) for operand in operands):
            adjusted = ast.Starred(_call("keeping_precision", node, *operands), ast.Load())
            return _call(ARITHMETIC[type(node.op)], node, adjusted)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        self.generic_visit(node)
        if self.true_division or not isinstance(node.op, ast.Div):
            return node
        if isinstance(node.target, ast.Name):
            dividend = ast.copy_location(ast.Name(node.target.id, ast.Load()), node.target)
            quotient = _call("divide_in_place", node, dividend, node.value)
            return ast.copy_location(ast.Assign([node.target], quotient), node)
        node.target.value = _call("Dividing", node.target, node.target.value)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if all(isinstance(operator, ORDERINGS) for operator in node.ops):
            node.left, *node.comparators = (_call("orderable", side, side) for side in (node.left, *node.comparators))
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        if not (isinstance(node.slice, ast.Constant) and isinstance(node.ctx, ast.Load)):
            node.value = _call("indexable", node.value, node.value)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load) and node.attr in runtime.CHANGED_ATTRIBUTES:
            return _call("attribute", node, node.value, ast.Constant(node.attr))
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id in runtime.CHANGED_FUNCTIONS:
            node.func = _call("function", node.func, node.func)
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.stmt:
        self.generic_visit(node)
        for statement in node.body:
            match statement:
                case ast.Assign([ast.Name("__metaclass__")], metaclass):
                    node.keywords = [ast.keyword("metaclass", metaclass)]
        node.decorator_list.append(_helper("with_new_method_names", node))
        return node

    def visit_MatchValue(self, node: ast.MatchValue) -> ast.pattern:
        return node  # A pattern may hold a dotted name, but no call.


def _leak_comprehension_variables(tree: ast.AST) -> None:
    """`[f(x) for x in xs]` left `x` set. It becomes `[f(x) for x_ in xs if [x := x_]]`, where `:=` is allowed."""
    stack = [(tree, True)]
    while stack:
        node, may_leak = stack.pop()
        if may_leak and isinstance(node, ast.ListComp):
            for loop in node.generators:
                for name in ast.walk(loop.target):
                    if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store):
                        leak = ast.NamedExpr(ast.Name(name.id, ast.Store()), ast.Name(f"<{name.id}>", ast.Load()))
                        loop.ifs.insert(0, ast.List([leak], ast.Load()))
                        name.id = f"<{name.id}>"
        may_leak = may_leak and not isinstance(node, INNER_SCOPES)
        for child in ast.iter_child_nodes(node):
            stack.append((child, may_leak or isinstance(node, ast.FunctionDef) and isinstance(child, ast.stmt)))


def _helper(name: str, place: ast.AST) -> ast.expr:
    return ast.copy_location(ast.Attribute(ast.Name(RUNTIME, ast.Load()), name, ast.Load()), place)


def _call(helper: str, place: ast.AST, *arguments: ast.expr) -> ast.expr:
    function = _helper(helper, place)
    function.end_lineno, function.end_col_offset = function.lineno, function.col_offset  # A call is placed by this end.
    return ast.copy_location(ast.Call(function, list(arguments), []), place)
