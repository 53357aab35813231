"""Puts the whole value of a recursive alias in quotes. mypy cannot resolve one with only a name in quotes."""

import ast
import json


def quote_recursive_aliases(module: str) -> str:
    lines = module.split("\n")
    for statement in reversed(ast.parse(module).body):
        match statement:
            case ast.Assign(value=ast.Call(ast.Name("TypeAliasType"), [ast.Constant(str(name)), value])):
                written = ast.unparse(value)
                if (unquoted := ast.unparse(_Unquoter().visit(value))) != written:
                    alias = f'{name} = TypeAliasType("{name}", {json.dumps(unquoted, ensure_ascii=False)})'
                    lines[statement.lineno - 1 : statement.end_lineno] = [alias]
    return "\n".join(lines)


class _Unquoter(ast.NodeTransformer):
    """A string is a type, except in `Literal[...]` and `Field(...)`."""

    def visit(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.Subscript(ast.Name("Literal")) | ast.Call():
                return node
            case ast.Constant(str(text)):
                return self.visit(ast.parse(text, mode="eval").body)
        return self.generic_visit(node)
