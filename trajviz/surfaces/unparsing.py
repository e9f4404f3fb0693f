"""Writing a graph as a formula, so that a traced function can be shown and saved as text."""

from trajviz.optimizers.settings import written
from trajviz.surfaces.formula import Parsed
from trajviz.surfaces.tokens import MAX_LENGTH

_SUM, _PRODUCT, _SIGNED, _POWER, _ATOM = range(5)
_INFIX = {
    "add": (" + ", _SUM),
    "sub": (" - ", _SUM),
    "mul": ("*", _PRODUCT),
    "div": ("/", _PRODUCT),
    **{op: (f" {sign} ", -1) for op, sign in dict(lt="<", le="<=", eq="==", ne="!=").items()},
}
_NAMES = {"maximum": "max", "minimum": "min"}


def unparsed(parsed: Parsed) -> str:
    """The formula, with the graph's own order of operations, or nothing if that is too long."""
    graph, texts = parsed.graph, dict[int, tuple[str, int]]()

    def at_least(node: int, binding: int) -> str:
        return texts[node][0] if texts[node][1] >= binding else f"({texts[node][0]})"

    def condition(node: int) -> str:
        op, args, _ = graph.nodes[node]
        flag = op == "where" and [texts[arg][0] for arg in args[1:]] == ["1", "0"]
        return condition(args[0]) if flag else texts[node][0] + " != 0" * (texts[node][1] >= _SUM)

    for index in graph.needed_for(graph.lift(parsed.output).lanes):
        op, args, text = graph.nodes[index]
        if op == "input":
            texts[index] = parsed.variables["xy".index(text)], _ATOM
        elif op == "constant":
            texts[index] = written(float(text)), _SUM if text[0] == "-" else _ATOM
        elif op == "mul" and args[0] == args[1]:
            texts[index] = f"{at_least(args[0], _ATOM)}^2", _POWER
        elif op == "neg":
            texts[index] = f"-{at_least(args[0], _POWER)}", _SIGNED
        elif op in _INFIX:
            sign, binding = _INFIX[op]
            texts[index] = (
                at_least(args[0], binding) + sign + at_least(args[1], binding + 1),
                binding,
            )
        else:
            parts = [texts[arg][0] for arg in args]
            parts[0] = condition(args[0]) if op == "where" else parts[0]
            texts[index] = f"{_NAMES.get(op, op)}({', '.join(parts)})", _ATOM
        if len(texts[index][0]) > MAX_LENGTH - 100:
            return ""
    return texts[index][0]
