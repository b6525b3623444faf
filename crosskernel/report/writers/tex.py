"""Any text as ASCII that pdflatex can set with only its basic fonts, in any font encoding."""

import re
import unicodedata

from ..wording import printable

_LONGEST_WORD = 24  # A longer one, such as a hash or a file's name, may break anywhere.

_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ",
        re.findall(
            r"\w+",
            "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho"
            " sigma tau upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi"
            " Omega",
        ),
        strict=True,
    )
)
_MATHS = {
    **{letter: f"\\{name}" for letter, name in _GREEK.items()},
    **{digit: f"^{number}" for number, digit in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{digit: f"_{number}" for number, digit in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    "µ": r"\mu",
    "×": r"\times",
    "≈": r"\approx",
    "−": "-",
    "·": r"\cdot",
    "±": r"\pm",
    "≤": r"\leq",
    "≥": r"\geq",
    "≠": r"\neq",
    "→": r"\rightarrow",
    "∞": r"\infty",
    "√": r"\surd",
    "°": r"^\circ",
    "‖": r"\|",
    "⁻": "^-",
    "⁺": "^+",
    "∑": r"\Sigma",
    "∇": r"\nabla",
    "∂": r"\partial",
    "∈": r"\in",
    "⊗": r"\otimes",
    "⊕": r"\oplus",
    "←": r"\leftarrow",
    "½": r"\frac12",
    "¼": r"\frac14",
    "ᴴ": "^H",
    "ᵀ": "^T",
}
_NAMED = {
    "\\": "textbackslash",
    "^": "textasciicircum",
    "~": "textasciitilde",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
    "–": "textendash",
    "—": "textemdash",
    "“": "textquotedblleft",
    "”": "textquotedblright",
    "‘": "textquoteleft",
    "’": "textquoteright",
    "…": "ldots",
    "ß": "ss",
    "æ": "ae",
    "Æ": "AE",
    "œ": "oe",
    "Œ": "OE",
    "ø": "o",
    "Ø": "O",
    "ł": "l",
    "Ł": "L",
    "ı": "i",
}
_CHARACTERS = {
    **{character: f"\\ensuremath{{{{{maths}}}}}" for character, maths in _MATHS.items()},
    **{character: f"\\{name}{{}}" for character, name in _NAMED.items()},
    **{character: f"\\{character}" for character in "#%&_{}"},
    # In braces, these cannot be read as a command's option.
    **{character: f"{{{character}}}" for character in "[]*"},
    "$": r"{\char36}",
    '"': r"{\ttfamily\char34}",
    "\N{NO-BREAK SPACE}": "~",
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
