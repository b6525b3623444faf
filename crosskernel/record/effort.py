"""Proxies for effort, computed from source text alone: lines, tokens, complexity and concepts."""

import ast
import hashlib
import io
import re
import tokenize
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import lizard

from .schema import Concept, Effort

# An operator of several characters is one token, as it is in Python, so that counts compare.
_CUDA_TOKEN = re.compile(
    r"""
    (?P<comment> //(?:\\\n|[^\n])* | /\*.*?\*/ )
    | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
    | \.?\d(?:[eEpP][+-]|'\w|[\w.])*
    | \#?\w+
    | <<< | >>> | <<= | >>= | \.\.\. | :: | -> | \+\+ | -- | << | >> | && | \|\|
    | [-+*/%&|^<>=!]=
    | [^\s\\]
    """,
    re.VERBOSE | re.DOTALL,
)

# How a kernel written in Python reaches under its language, to the GPU's own instructions.
_INTRINSIC = re.compile(r"inline_asm|\b(libdevice|(tl|language)\.extra|simt|call_internal)\b")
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
    """Lines that hold code. The suffix of `name` says whether it is CUDA or Python."""
    return len(_read(name, text).lines)


def measure_effort(
    files: Mapping[str, str], kernel_marks: Sequence[str], concepts: Mapping[str, str]
) -> Effort:
    """Measure the files of one implementation, given as name and text.

    A CUDA file is all kernel code. In Python, so is a function with a decorator that starts with
    one of `kernel_marks`. `concepts` maps names to regular expressions.
    """
    kernel_sloc = sloc = kernel_tokens = tokens = complexity = 0
    found: list[Concept] = []
    for name, text in files.items():
        code = _read(name, text)
        lines = code.lines
        kernel = lines if _is_cuda(name) else _marked_lines(text, kernel_marks)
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
    """Whether Python source has inline PTX or GPU intrinsics. In CUDA they are the language."""
    return not _is_cuda(name) and bool(_INTRINSIC.search(_PYTHON_PROSE.sub("", text)))


def code_sha256(files: Mapping[str, str]) -> str:
    """A hash of files, given as name and text, that ignores comments, docstrings and layout."""
    code = "\0".join(_canonical(name, text) for name, text in files.items())
    return hashlib.sha256(code.encode()).hexdigest()


@cache
def _canonical(name: str, text: str) -> str:
    if not _is_cuda(name):
        return ast.unparse(_WithoutDocstrings().visit(ast.parse(text)))
    tokens: list[str] = []
    for line in _read(name, text).text.replace("\\\n", "").split("\n"):
        tokens += (token[0] for token in _CUDA_TOKEN.finditer(line))
        # Layout has meaning in a directive: where it ends, and `#define F(x)` against `F (x)`.
        if line.lstrip().startswith("#"):
            tokens.append("(\n" if re.match(r"\s*#\s*define\s+\w+\(", line) else "\n")
    return " ".join(tokens)


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        is_text = isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
        return None if is_text else node


def _is_cuda(name: str) -> bool:
    return not name.endswith(".py")


def _read(name: str, text: str) -> _Code:
    text = text.replace("\r\n", "\n")
    return _read_cuda(text) if _is_cuda(name) else _read_python(text)


def _read_cuda(text: str) -> _Code:
    code = _CUDA_TOKEN.sub(
        lambda token: re.sub(r"[^\n]", " ", token[0]) if token["comment"] else token[0], text
    )
    return _Code(code, [_line_at(code, token.start()) for token in _CUDA_TOKEN.finditer(code)])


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
    # lizard chooses its reader by suffix, and CUDA's branches are those of C++.
    known_name = "code.cpp" if _is_cuda(name) else "code.py"
    functions = lizard.analyze_file.analyze_source_code(known_name, code.text).function_list
    return sum(function.cyclomatic_complexity for function in functions)


def _matching_lines(pattern: str, code: _Code) -> tuple[int, ...]:
    matches = re.finditer(pattern, code.text, re.MULTILINE)
    # A pattern that opens with \s* may start on the blank lines above its code.
    starts = (match.end() - len(match[0].lstrip()) for match in matches)
    return tuple(sorted({_line_at(code.text, start) for start in starts}))


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
