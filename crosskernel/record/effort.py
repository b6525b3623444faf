"""Proxies for effort, computed from source text alone: lines, tokens, complexity and concepts."""

import ast
import hashlib
import io
import re
import tokenize
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import PurePath

from .schema import Concept, Effort

# Pygments finds the comments of these languages, by suffix. Any other is read as C is, because
# Pygments' C lexer takes a "//" in a macro's string for a comment.
_LEXERS = {
    **dict.fromkeys((".f", ".f77"), "fortranfixed"),
    **dict.fromkeys((".f90", ".f95", ".f03", ".f08", ".f18"), "fortran"),
    **{".jl": "julia", ".ll": "llvm", ".pyx": "cython", ".rs": "rust", ".s": "gas"},
}
# Fortran writes directives as comments, such as `!$omp parallel do`. They are code.
_DIRECTIVE = re.compile(r"[!c*](\$|(dir|dec|gcc)\$)", re.IGNORECASE)

_LITERAL = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\.?\d(?:[eEpP][+-]|'\w|[\w.])*|\#?\w+"""
_C_COMMENT = re.compile(rf"(?P<comment>//(?:\\\n|[^\n])*|/\*.*?\*/)|{_LITERAL}", re.DOTALL)
# An operator of several characters is one token, as it is in Python, so that counts compare.
_TOKEN = re.compile(
    rf"""
    {_LITERAL}
    | <<< | >>> | <<= | >>= | \.\.\. | :: | -> | \+\+ | -- | << | >> | && | \|\|
    | [-+*/%&|^<>=!]=
    | [^\s\\]
    """,
    re.VERBOSE | re.DOTALL,
)

# How a kernel written in Python reaches under its language, to the GPU's own instructions.
_INTRINSIC = re.compile(r"inline_asm|\b(libdevice|(tl|language)\.extra|simt|call_internal)\b")
# The same in C, whose portable vector types are no intrinsics.
_C_INTRINSIC = re.compile(r"intrin\.h|arm_(neon|sve)\.h|__builtin_(ia32|neon)_|\b_*asm_*\b")
_PYTHON_PROSE = re.compile(r'""".*?"""|#[^\n]*', re.DOTALL)

_LAYOUT_TOKENS = {"NL", "NEWLINE", "INDENT", "DEDENT", "ENDMARKER"}


@dataclass(frozen=True)
class _Code:
    """A file with its comments and docstrings blanked, so that line numbers still hold."""

    text: str
    token_lines: list[int]  # For each token, the line that it starts on.

    @property
    def lines(self) -> set[int]:
        return {number for number, line in enumerate(self.text.split("\n"), 1) if line.strip()}


def count_sloc(name: str, text: str) -> int:
    """Lines that hold code. The suffix of `name` gives the language."""
    return len(_read(name, text).lines)


def measure_effort(
    files: Mapping[str, str], kernel_marks: Sequence[str], concepts: Mapping[str, str]
) -> Effort:
    """Measure the files of one implementation, given as name and text.

    In Python, kernel code is any function with a decorator that starts with one of `kernel_marks`.
    A file in another language is all kernel code. `concepts` maps names to regular expressions.
    """
    kernel_sloc = sloc = kernel_tokens = tokens = complexity = 0
    found: list[Concept] = []
    for name, text in files.items():
        code = _read(name, text)
        lines = code.lines
        kernel = _marked_lines(text, kernel_marks) if _is_python(name) else lines
        sloc += len(lines)
        kernel_sloc += len(lines & kernel)
        tokens += len(code.token_lines)
        kernel_tokens += sum(line in kernel for line in code.token_lines)
        complexity += _complexity(name, code)
        for concept, pattern in concepts.items():
            if matched := _matching_lines(pattern, code):
                found.append(Concept(concept, name, matched))
    return Effort(
        kernel_sloc=kernel_sloc,
        host_sloc=sloc - kernel_sloc,
        kernel_tokens=kernel_tokens,
        host_tokens=tokens - kernel_tokens,
        complexity=complexity,
        concepts=tuple(found),
    )


@cache
def uses_intrinsics(name: str, text: str) -> bool:
    """Whether Python or C has inline assembly or intrinsics. In CUDA they are the language."""
    if name.endswith((".c", ".h")):
        return bool(_C_INTRINSIC.search(_read(name, text).text))
    return _is_python(name) and bool(_INTRINSIC.search(_PYTHON_PROSE.sub("", text)))


def code_sha256(files: Mapping[str, str]) -> str:
    """A hash of files, given as name and text, that ignores comments, docstrings and layout."""
    code = "\0".join(_canonical(name, text) for name, text in files.items())
    return hashlib.sha256(code.encode()).hexdigest()


@cache
def _canonical(name: str, text: str) -> str:
    if _is_python(name):
        return ast.unparse(_WithoutDocstrings().visit(ast.parse(text)))
    tokens: list[str] = []
    lexer = _lexer_name(name)
    for line in _read(name, text).text.replace("\\\n", "").split("\n"):
        tokens += _TOKEN.findall(line)
        if lexer and line.strip():  # A line's end has meaning there, and in some its indentation.
            indent = len(line) - len(line.lstrip()) if lexer in ("cython", "fortranfixed") else 0
            tokens.append(f"{indent}\n")
        # Layout has meaning in a directive: where it ends, and `#define F(x)` against `F (x)`.
        if line.lstrip().startswith("#"):
            tokens.append("(\n" if re.match(r"\s*#\s*define\s+\w+\(", line) else "\n")
    return " ".join(tokens)


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        is_text = isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
        return None if is_text else node


def _is_python(name: str) -> bool:
    return name.endswith(".py")


def _lexer_name(name: str) -> str | None:
    return _LEXERS.get(PurePath(name).suffix.lower())


def _read(name: str, text: str) -> _Code:
    text = text.replace("\r\n", "\n")
    if _is_python(name):
        return _read_python(text)
    if lexer := _lexer_name(name):
        code = _without_comments(lexer, text)
    else:
        code = _C_COMMENT.sub(lambda found: _spaces(found[0]) if found[1] else found[0], text)
    return _Code(code, [_line_at(code, token.start()) for token in _TOKEN.finditer(code)])


def _without_comments(lexer: str, text: str) -> str:
    from pygments.lexers import get_lexer_by_name
    from pygments.token import Comment, String

    def is_prose(kind: object, piece: str) -> bool:
        is_code = kind in Comment.Preproc or _DIRECTIVE.match(piece)
        return (kind in Comment or kind in String.Doc) and not is_code

    pieces = get_lexer_by_name(lexer, stripnl=False).get_tokens(text)
    return "".join(_spaces(piece) if is_prose(kind, piece) else piece for kind, piece in pieces)


def _spaces(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _read_python(text: str) -> _Code:
    lines = [list(line) for line in text.split("\n")]
    for node in ast.walk(ast.parse(text)):
        match node:
            case ast.Expr(
                value=ast.Constant(value=str()), end_lineno=int(last), end_col_offset=int(end)
            ):
                _blank(
                    lines,
                    (node.lineno, _column(text, node.lineno, node.col_offset)),
                    (last, _column(text, last, end)),
                )

    token_lines = []
    # From Python 3.12 an f-string is many tokens. Count it as one, whichever version measures.
    string_depth = 0
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        kind = tokenize.tok_name[token.type]
        line, column = token.start
        if kind == "COMMENT":
            _blank(lines, token.start, token.end)
        elif kind not in _LAYOUT_TOKENS and not string_depth and lines[line - 1][column] != " ":
            token_lines.append(line)
        string_depth += kind.endswith("STRING_START") - kind.endswith("STRING_END")
    return _Code("\n".join("".join(line) for line in lines), token_lines)


def _column(text: str, line: int, offset_bytes: int) -> int:
    """`ast` counts a line's UTF-8 bytes, and `tokenize` its characters."""
    return len(text.split("\n")[line - 1].encode()[:offset_bytes].decode())


def _blank(lines: list[list[str]], start: tuple[int, int], end: tuple[int, int]) -> None:
    for number in range(start[0], end[0] + 1):
        line = lines[number - 1]
        first = start[1] if number == start[0] else 0
        last = end[1] if number == end[0] else len(line)
        line[first:last] = " " * (last - first)


def _marked_lines(text: str, marks: Sequence[str]) -> set[int]:
    lines: set[int] = set()
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef) and any(
            ast.unparse(decorator).startswith(tuple(marks)) for decorator in node.decorator_list
        ):
            lines.update(range(node.decorator_list[0].lineno, (node.end_lineno or 0) + 1))
    return lines


def _complexity(name: str, code: _Code) -> int:
    import lizard  # Workers import this module, and never need lizard.

    # It chooses its reader by suffix, and reads an unknown one, such as CUDA's, as C++.
    functions = lizard.analyze_file.analyze_source_code(name, code.text).function_list
    return sum(function.cyclomatic_complexity for function in functions)


def _matching_lines(pattern: str, code: _Code) -> tuple[int, ...]:
    matches = re.finditer(pattern, code.text, re.MULTILINE)
    # A pattern that opens with \s* may start on the blank lines above its code.
    starts = (match.end() - len(match[0].lstrip()) for match in matches)
    return tuple(sorted({_line_at(code.text, start) for start in starts}))


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
