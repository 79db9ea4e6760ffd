"""Rewrites the operations whose meaning changed after Python 2 into calls of `runtime`, which sees their values."""

import ast
from typing import Any

from . import runtime
from .files import RUNTIME

ARITHMETIC = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow", ast.LShift: "lshift"}
ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
INNER_SCOPES = (ast.ClassDef, ast.DictComp, ast.GeneratorExp, ast.Lambda, ast.ListComp, ast.SetComp)


def as_python2(tree: Any, true_division: bool) -> Any:
    _leak_comprehension_variables(tree)
    return ast.fix_missing_locations(Python2(true_division).visit(tree))


class Python2(ast.NodeTransformer):
    def __init__(self, true_division: bool) -> None:
        self.arithmetic = ARITHMETIC | ({ast.Div: "truediv"} if true_division else {})
        self.changed_functions = set(runtime.CHANGED_FUNCTIONS)
        self.yields = False  # Whether the function that is being visited has done so.

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        operands = node.left, node.right
        if isinstance(node.op, ast.Mod) and _is_text(node.left):
            return _call("interpolate", node, *operands)
        if type(node.op) in self.arithmetic and not any(map(_is_text, operands)):
            return _operation(self.arithmetic[type(node.op)], node, *operands)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        self.generic_visit(node)
        if type(node.op) not in self.arithmetic or _is_text(node.value):
            return node
        name = "i" + self.arithmetic[type(node.op)]
        if isinstance(node.target, ast.Name):
            before = ast.copy_location(ast.Name(node.target.id, ast.Load()), node.target)
            return ast.copy_location(ast.Assign([node.target], _operation(name, node, before, node.value)), node)
        node.target.value = _call("Updating", node.target, node.target.value)
        node.op, node.value = ast.BitOr(), ast.Tuple([ast.Constant(name), node.value], ast.Load())
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if all(isinstance(operator, ORDERINGS) for operator in node.ops):
            node.left, *node.comparators = (_call("orderable", side, side) for side in (node.left, *node.comparators))
        match node.ops, node.comparators:
            case [ast.Eq() | ast.NotEq()], [ast.Constant(None | str()) | ast.List([])]:
                node.left = _call("as_a_whole", node.left, node.left)
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return _call("Data", node, node) if isinstance(node.value, bytes) else node

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        node.value = _call("indexable", node.value, node.value)
        return node

    def visit_For(self, node: Any) -> Any:
        self.generic_visit(node)
        node.iter = _call("lines", node.iter, node.iter)
        return node

    visit_comprehension = visit_For

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        """The exception's variable stayed set after its block."""
        self.generic_visit(node)
        if node.name:
            kept = ast.Assign([ast.Name(node.name, ast.Store())], ast.Name("<error>", ast.Load()))
            node.name, node.body = "<error>", [kept, *node.body]
        return node

    def visit_Yield(self, node: ast.Yield) -> ast.AST:
        self.yields = True
        return self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        """StopIteration ended a generator quietly, wherever in it that was raised."""
        outer, self.yields = self.yields, False
        self.generic_visit(node)
        if self.yields:
            first = int(ast.get_docstring(node) is not None)
            stop = ast.ExceptHandler(ast.Name("StopIteration", ast.Load()), None, [ast.Return()])
            node.body[first:] = [ast.Try(node.body[first:], [stop], [], [])]
        self.yields = outer
        return node

    def visit_alias(self, node: ast.alias) -> ast.alias:
        if node.asname and node.name in runtime.CHANGED_FUNCTIONS:
            self.changed_functions.add(node.asname)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load) and node.attr in runtime.CHANGED_ATTRIBUTES:
            return _call("attribute", node, node.value, ast.Constant(node.attr))
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id in self.changed_functions:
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


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def _operation(name: str, place: ast.AST, left: ast.expr, right: ast.expr) -> ast.expr:
    return _call("call", place, ast.Starred(_call("operation", place, ast.Constant(name), left, right), ast.Load()))


def _helper(name: str, place: ast.AST) -> ast.expr:
    return ast.copy_location(ast.Attribute(ast.Name(RUNTIME, ast.Load()), name, ast.Load()), place)


def _call(helper: str, place: ast.AST, *arguments: ast.expr) -> ast.expr:
    function = _helper(helper, place)
    function.end_lineno, function.end_col_offset = function.lineno, function.col_offset  # A call is placed by this end.
    return ast.copy_location(ast.Call(function, list(arguments), []), place)
