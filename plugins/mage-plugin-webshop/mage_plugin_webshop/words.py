"""Splits and stems text as Lucene's English analyser does."""

import functools

import regex

STOP_WORDS = frozenset(
    regex.findall(
        r"\w+",
        "a an and are as at be but by for if in into is it no not of on or such that the their "
        "then there these they this to was will with",
    )
)

# Unicode's word boundaries (UAX 29), by its own character classes.
_TAIL = r"[\p{WB=Extend}\p{WB=Format}\p{WB=ZWJ}]*+"
_LETTER = r"[\p{WB=ALetter}\p{WB=Hebrew_Letter}]"
_DIGIT = r"\p{WB=Numeric}"
_JOINER = r"\p{WB=ExtendNumLet}"
_IN_WORD = r"[\p{WB=MidLetter}\p{WB=MidNumLet}']"
_IN_NUMBER = r"[\p{WB=MidNum}\p{WB=MidNumLet}']"
# Lucene's Unicode still counts stars, notes, hands and chess pieces as pictographs.
_PICTURE = r"[\p{Extended_Pictographic}\u2605\u2607-\u2612\u2614-\u2685\u2690-\u2705\u2765-\u2767]"
_PART = (
    rf"{_LETTER}++{_TAIL}(?:{_IN_WORD}{_TAIL}(?={_LETTER}))?"
    rf"|{_DIGIT}++{_TAIL}(?:{_IN_NUMBER}{_TAIL}(?={_DIGIT}))?"
)
_TOKEN = regex.compile(
    rf"(?<!{_JOINER}){_JOINER}*+(?:{_PART})(?:{_PART}|{_JOINER})*+"
    rf"|(?:\p{{WB=Katakana}}{_TAIL})++"
    rf"|[\p{{Han}}\p{{Hiragana}}]{_TAIL}"
    r"|\p{Regional_Indicator}{2}"
    rf"|{_PICTURE}{_TAIL}(?:(?<=\u200d){_PICTURE}{_TAIL})*+"
)


def terms(text: str) -> list[str]:
    # No token spans a space, and most pieces between spaces have been seen before.
    return [term for piece in text.lower().split() for term in _terms(piece)]


@functools.lru_cache(2**18)
def _terms(piece: str) -> tuple[str, ...]:
    words = (regex.sub(r"['\u2019\uff07]s$", "", token) for token in _TOKEN.findall(piece))
    return tuple(_stemmer()(word) for word in words if word not in STOP_WORDS)


@functools.cache
def _stemmer() -> "functools._lru_cache_wrapper[str]":
    from nltk.stem.porter import PorterStemmer

    return functools.lru_cache(2**18)(PorterStemmer(PorterStemmer.MARTIN_EXTENSIONS).stem)
