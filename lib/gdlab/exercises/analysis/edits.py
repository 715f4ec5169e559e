"""Single edits that may repair a function. Each message says where to look, not what to write.

Every value that an edit uses, introduces or moves into a loop passes through `guard_value`. So an
edited function works only on what the original did, and on a few small arrays.
"""

import ast
import copy
import re
from collections.abc import Iterator
from functools import cache

from gdlab.exercises.analysis.syntax import is_loaded
from gdlab.exercises.values import collect_leaves, is_real

MAX_EDIT_ENTRIES = 2000
MAX_EDIT_INTEGER = 10_000
INDENT = "    "
SYMBOLS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.MatMult: "@"}
SYMBOLS |= {ast.FloorDiv: "//", ast.Pow: "**", ast.Mod: "%", ast.BitAnd: "&"}
CONFUSED_FUNCTIONS = [
    ("sum", "mean", "median"),
    ("max", "min", "argmax", "argmin"),
    ("std", "var", "mean"),
    ("zeros", "ones"),
    ("sqrt", "square", "abs", "sign"),
    ("column_stack", "vstack", "hstack"),
    ("log", "log10"),
]

# A mistake and its message, then `pattern -> replacement`, with the most specific rules first.
# A, B and C match values, which are guarded; F, I, J and V match any expression; N matches a
# number, M an attribute's name, and % and & any operator. {code} is all that the pattern matched.
# SIZE is each size of the arguments in turn, and OTHER each function that is confused with M.
RULES = """
truncated: `{code}` holds integers, so it cannot store fractions. Make it an array of floats.
    np.array(A) -> np.array(A, dtype=float)
shape_for_size: `{code}` is a tuple of sizes. One size, the number of rows, is `{code}[0]`.
    F.shape -> F.shape[0]
total_replaced: `{code}` replaces what `{V}` held. It should build on it.
    V = A -> V = V + A; V = A -> V = V - A
changed_in_place: `{%}=` changes the array `{V}` itself. This line needs a new array.
    V %= A -> V = guard_value(V % A)
wrong_operator: Look at the `{%}=` in `{code}`: another operation belongs there.
    V %= A -> V = A; V %= A -> V = V + A; V %= A -> V = V - A
extra_operation: In `{code}`, only `{A}` is needed.
    A % F -> A; F % A -> A; -A -> A; A.T -> A; A[I] -> A; F(A) -> A; F(A, B) -> A
    A.M() -> A; A.M(I) -> A; A.M(I, J) -> A
precedence: `{code}` is computed in the wrong order for this. Look at the parentheses.
    (A % B) & C -> A % (B & C); A % (B & C) -> (A % B) & C
    F(A) % B -> F(A % B); F(A % B) -> F(A) % B; (A % B) - (C & F) -> A % (B - C) & F
row_for_column: `{A}` has its rows and columns the wrong way round in `{code}`.
    A @ B -> A.T @ B; A[I, J] -> A[J, I]; A[I] -> A[:, I]
floor_division: The `//` in `{code}` rounds down.
    A // B -> A / B
operands_swapped: The two sides of the `{%}` in `{code}` are the wrong way round.
    A % B -> B % A
wrong_operator: Another operator belongs where you have `{%}` before `{B}`.
    A % B -> A @ B; A % B -> A * B; A % B -> A / B; A % B -> A - B; A % B -> A + B
    A % B -> A ** B; A % B -> A // B
wrong_comparison: The comparison `{code}` is the wrong way round.
    A < B -> A > B; A > B -> A < B; A <= B -> A >= B; A >= B -> A <= B
wrong_function: `{M}` in `{code}` is not the function that is needed.
    F.M() -> F.OTHER(); F.M(A) -> F.OTHER(A); F.M(A, B) -> F.OTHER(A, B)
    F.M(axis=B) -> F.OTHER(axis=B); F.M(A, axis=B) -> F.OTHER(A, axis=B)
wrong_axis: `{code}` combines the wrong entries. Look at its `axis`, or the lack of one.
    F(A) -> F(A, axis=0); F(A) -> F(A, axis=1); F() -> F(axis=0); F() -> F(axis=1)
    F(A, axis=B) -> F(A, axis=1 - B); F(axis=B) -> F(axis=1 - B); F(A, axis=B) -> F(A)
arguments_swapped: The arguments in `{code}` are in the wrong order.
    F(A, B) -> F(B, A)
off_by_one: `{code}` starts or stops one index away from where it should.
    range(A) -> range(A + 1); range(A) -> range(A - 1); range(A) -> range(1, A + 1)
    range(A, B) -> range(A - 1, B); range(A, B) -> range(A, B + 1)
    range(A, B) -> range(A - 1, B - 1)
slice_end: In the slice `{code}`, the second number is where to stop, not how many.
    _[A:B] -> slice(A, A + B)
order_swapped: The two parts of `{code}` are in the wrong order.
    (A, B) -> (B, A); [A, B] -> [B, A]
typed_number: The number {N} is typed in where the value depends on the arguments.
    N -> SIZE
wrong_number: Another number belongs where you have {N}.
    N -> N + 1; N -> N - 1; N -> 0; N -> 1; N -> 2; N -> -1; N -> np.inf
missing_operation: The entries of `{A}` still have to be combined into one number.
    A -> np.sum(A); A -> np.mean(A)
missing_operation: `{A}` still has to be divided by the number of rows.
    A -> A / ROWS
missing_operation: `{A}` needs one more operation, entry by entry. Compare with the formula.
    A -> A ** 2; A -> np.sqrt(A); A -> np.abs(A)
sign_flipped: `{A}` has the wrong sign.
    A -> -A
missing_operation: `{A}` has to be copied into a new array of floats.
    A -> np.array(A, dtype=float)
missing_operation: `{A}` has the wrong shape for what is done with it.
    A -> np.ravel(A); A -> A.T; A -> np.reshape(A, (-1, 1))
missing_operation: A list with one item belongs where you have `{A}`.
    A -> [A]
"""

type Edit = tuple[list[str], int, str, str]  # new lines, the line's index, mistake, and message


def guard_value(value: object) -> object:
    """Return `value`, copied if it is a list. Raise ValueError unless it is a few numbers."""
    leaves = [] if isinstance(value, slice) else collect_leaves(value, MAX_EDIT_ENTRIES)
    if leaves is None or not all(map(is_real, leaves)):
        raise ValueError("The edited code computes something other than a small array.")
    if any(isinstance(leaf, int) and abs(leaf) > MAX_EDIT_INTEGER for leaf in leaves):
        raise ValueError("The edited code computes a large integer.")
    return copy.deepcopy(value) if isinstance(value, list) else value


def move_lines(lines: list[str]) -> Iterator[Edit]:
    """Delete, move or re-indent one statement of a function that `ast.unparse` has written."""
    loops = [i for i, line in enumerate(lines) if re.match(" +(for|while) .*:$", line)]
    # Only an assignment or an `append` may move into a block. The "?" makes others fail to compile.
    matches = [re.fullmatch(r"( *(?:[^=(]+= |\w+\.append))(.*)", line) for line in lines]
    deeper = [
        f"{INDENT}{match[1]}(guard_value(({match[2]})))" if match else "?" for match in matches
    ]
    for i, line in enumerate(lines):
        before, after, code = lines[:i], lines[i + 1 :], f"`{line.strip()}`"
        indent = line.removesuffix(line.lstrip())
        if match := re.fullmatch(r" +if (.+) [<>]=? (.+):", line):
            for best, new in (match.groups(), match.groups()[::-1]):
                update = f"{indent}{INDENT}{best} = guard_value({new})"
                message = f"`{best}` is not updated under {code}."
                yield [*before, line, update, *after], i, "variable_not_updated", message
        if line.endswith(":"):
            continue
        yield [*before, f"{indent}pass", *after], i, "extra_line", f"{code} is not needed."
        for end in range(i + 1, min(i + 4, len(lines) + 1)):
            shallower = [each.removeprefix(INDENT) for each in lines[i:end]]
            subject = (
                code if end == i + 1 else f"The code from {code} to `{lines[end - 1].strip()}`"
            )
            for moved, depth, name, fault in (
                (
                    shallower,
                    indent.removeprefix(INDENT),
                    "inside_loop",
                    "is inside `{}`: indent it less",
                ),
                (deeper[i:end], indent, "outside_loop", "belongs inside `{}`: indent it more"),
            ):
                header = [each.strip(" :") for each in before if re.match(rf"{depth}\S", each)][-1:]
                name = name if header and header[0].startswith(("for", "while")) else "wrong_indent"
                message = f"{subject} {fault.format(*header, '')}."
                yield [*before, *moved, *lines[end:]], i, name, message
        for j in loops:
            if j < i:
                moved = [*lines[:j], line.removeprefix(INDENT), *lines[j:i], *after]
                yield moved, i, "inside_loop", f"{code} should run once, not on every pass."
            else:
                moved = [*before, *lines[i + 1 : j + 1], deeper[i], *lines[j + 1 :]]
                yield moved, i, "outside_loop", f"{code} is before a loop, but every pass needs it."
        message = f"{code} and the next line run in the wrong order."
        yield [*before, *after[:1], line, *after[1:]], i, "line_order", message
        for name in re.findall(r"\w+", line) if re.fullmatch(r" +[\w.]+\(.*\)", line) else ():
            stored = f"{indent}{name} = guard_value({line.strip()})"
            message = f"{code} computes a value, but nothing keeps it."
            yield [*before, stored, *after], i, "result_dropped", message


@cache
def parse_rules() -> list[tuple[ast.AST, str, str, str]]:
    """Return the pattern, replacement, mistake and message of each rule."""
    rules = []
    for mistake, message, body in re.findall(r"(\w+): (.*)\n((?: .*\n)+)", RULES):
        for pattern, replacement in re.findall(r" (\S.*?) -> (.*?)[;\n]", body):
            node: ast.AST = ast.parse(pattern).body[0]
            node = node.value if isinstance(node, ast.Expr) else node
            node = node.slice if isinstance(node, ast.Subscript) and pattern[0] == "_" else node
            rules.append((node, replacement, mistake, message))
    return rules


def match_pattern(pattern: object, node: object, bindings: dict[str, str]) -> bool:
    """Return True if `node` has the form of `pattern`, and bind its variables to their code."""
    match pattern, node:
        case ast.Name("N"), ast.Constant(int() | float() as number):
            bindings["N"] = repr(number)
        case ast.Name("A" | "B" | "C" | "F" | "I" | "J" | "V" as name), ast.expr() as value:
            bindings[name] = ast.unparse(value)
            return name not in "ABC" or (is_loaded(value) and bindings[name] not in ("np", "gd"))
        case ast.Mod() | ast.BitAnd() as variable, ast.operator() as actual:
            bindings[SYMBOLS[type(variable)]] = SYMBOLS.get(type(actual), "^")
        case "M", str(attribute):
            bindings["M"] = attribute
        case list(patterns), list(nodes) if len(patterns) == len(nodes):
            return all(match_pattern(*pair, bindings) for pair in zip(patterns, nodes, strict=True))
        case ast.AST() as tree, _ if type(node) is type(tree):
            fields = ast.iter_fields(tree)
            return all(match_pattern(part, getattr(node, key), bindings) for key, part in fields)
        case _:
            return pattern == node
    return True


def fill_template(template: str, bindings: dict[str, str]) -> str:
    def substitute(match: re.Match[str]) -> str:
        code = bindings.get(match[0], match[0])
        if match[0] in "ABC":
            return f"guard_value({code})"
        return f"({code})" if match[0] == "F" else code

    return re.sub(r"\b[A-Z]+\b|[%&]", substitute, template)


def apply_rules(lines: list[str], sizes: list[str]) -> Iterator[Edit]:
    """Apply each rule to each expression: wherever it occurs, then to one occurrence at a time.

    `sizes` are expressions in the arguments, the row count first, that a number may stand for.
    """
    occurrences: dict[tuple[str, bool], list[ast.expr | ast.stmt]] = {}
    nodes = [node for line in ast.parse("\n".join(lines)).body for node in ast.walk(line)]
    callees = [node.func for node in nodes if isinstance(node, ast.Call)]
    for node in nodes:
        if isinstance(node, ast.expr | ast.Assign | ast.AugAssign) and node not in callees:
            occurrences.setdefault((ast.unparse(node), is_loaded(node)), []).append(node)
    for pattern, template, mistake, message in parse_rules():
        for (original, _), group in occurrences.items():
            bindings = {"ROWS": sizes[0], "code": original}
            # An operation added to a constant, to zeros or to a size passes only by coincidence.
            prefix = lines[group[0].lineno - 1][: group[0].col_offset]
            is_constant = prefix.endswith("len(") or re.match(r"[\d.]+$|np.zeros|len\(", original)
            is_coincidence = mistake == "missing_operation" and is_constant
            if is_coincidence or not match_pattern(pattern, group[0], bindings):
                continue
            others = [
                b for names in CONFUSED_FUNCTIONS if bindings.get("M") in names for b in names
            ]
            options = {"SIZE": sizes, "OTHER": others}
            key = next((key for key in options if key in template), "")
            for option in options.get(key, [""]):
                code = fill_template(template, bindings | {key: option})
                code = f"guard_value({code})" if isinstance(pattern, ast.expr) else code
                for chosen in [group] + ([[each] for each in group] if group[1:] else []):
                    edited = [line.encode() for line in lines]  # columns count bytes
                    for node in sorted(chosen, key=lambda each: -each.col_offset):
                        old = edited[node.lineno - 1]
                        new = old[: node.col_offset] + code.encode() + old[node.end_col_offset :]
                        edited[node.lineno - 1] = new
                    text = [line.decode() for line in edited]
                    yield text, chosen[0].lineno - 1, mistake, message.format_map(bindings)
