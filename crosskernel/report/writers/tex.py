"""Any text as ASCII that pdflatex can set with only its basic fonts, in any font encoding."""

import re
import unicodedata

from pylatexenc.latexencode import unicode_to_latex

from ..wording import printable

_LONGEST_WORD = 24  # A longer one, such as a hash or a file's name, may break anywhere.

# pylatexenc spells these. Much of the rest of its table needs packages or fonts that a plain
# article lacks.
_PLAIN = (
    "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ⁰⁴⁵⁶⁷⁸⁹⁻⁺₀₁₂₃₄₅₆₇₈₉≈−±≤≥≠∞‖∑∇∂∈⊗⊕"
    "–—“”‘’…ßæÆœŒøØłŁı\\^~#%&_{}\N{NO-BREAK SPACE}"
)
# For these it would use the text companion font, or has no spelling.
_MATHS = {
    **dict(zip("¹²³ᴴᵀ", ("^1", "^2", "^3", "^H", "^T"), strict=True)),
    "µ": r"\mu",
    "×": r"\times",
    "†": r"\dagger",
    "‡": r"\ddagger",
    "·": r"\cdot",
    "→": r"\rightarrow",
    "←": r"\leftarrow",
    "√": r"\surd",
    "°": r"^\circ",
    "½": r"\frac12",
    "¼": r"\frac14",
}
_CHARACTERS = {
    **{character: f"\\ensuremath{{{{{maths}}}}}" for character, maths in _MATHS.items()},
    **{character: unicode_to_latex(character) for character in _PLAIN},
    # In braces, these cannot be read as a command's option.
    **{character: f"{{{character}}}" for character in "[]*"},
    "$": r"{\char36}",
    '"': r"{\ttfamily\char34}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
# Pairs that a font would join into another character: -- into a dash, !` into ¡.
_LIGATURES = re.compile(r"(?<=-)(?=-)|(?<=,)(?=,)|(?<=')(?=')|(?<=[`!?])(?=`)")


def escape(text: str) -> str:
    words = unicodedata.normalize("NFC", printable(text)).split(" ")
    joined = " ".join(
        (r"\allowbreak{}" if len(word) > _LONGEST_WORD else "").join(map(_character, word))
        for word in words
    )
    return _LIGATURES.sub(r"\\kern0pt{}", joined)


def escape_code(text: str) -> str:
    """For a typewriter font, which has every ASCII character at its own code."""

    def one(character: str) -> str:
        if character == " ":
            return "~"
        return (
            f"{{\\char{ord(character)}}}"
            if character in '\\^~<>|#%&_{}$"'
            else _character(character)
        )

    return _LIGATURES.sub(r"\\kern0pt{}", "".join(map(one, printable(text))))


def spelt_out(text: str) -> str:
    """With the code of each character that cannot be set, for those who must know its width."""
    return "".join(c if _known(c) else f"[U+{ord(c):04X}]" for c in text)


def _character(character: str) -> str:
    return _known(character) or f"{{{spelt_out(character)}}}"


def _known(character: str) -> str:
    if character in _CHARACTERS:
        return _CHARACTERS[character]
    if character.isascii():
        return character
    base, *accents = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{base}}}"
    return ""
