"""When two names are probably one name, spelt in two ways."""

import re
import unicodedata
from collections.abc import Iterable

INVISIBLE = str.maketrans("", "", "\0\u200b\ufeff")
# AA, Aa and AaBb, in which letter case is the whole meaning.
GENOTYPE = re.compile(r"(?:([a-z])\1)+", re.IGNORECASE)
# A dash parts words only between them: it is a sign in -ve, C- and "dose -1".
SEPARATOR = re.compile(r"\s-\s|[\s_()\[\]]|(?<=\w)-+(?=\w)|[.,](?!\d)|(?<=[a-z])(?=[A-Z])")
NUMBER_OR_TEXT = re.compile(r"\d+(?:[.,]\d+)*|\D+")
PLURALS = (
    (r"leaves$", "leaf"),
    (r"(?<=..)ies$", "y"),
    (r"(?<=..)(ch|sh|ss|us|x|o)es$", r"\1"),
    (r"(?<=..[^su])s$", ""),
)


def clean_name(text: str) -> str:
    """One spelling for names that differ in spaces, or in how their accents are composed."""
    return " ".join(unicodedata.normalize("NFC", text.translate(INVISIBLE)).split())


def words(name: str) -> list[str]:
    """The name's words and numbers, in lower case and without Latin accents or apostrophes."""
    decomposed = unicodedata.normalize("NFKD", name)
    plain = re.sub(r"(?<=[A-Za-z]{2})[\u0300-\u036f]+|(?<=\w)['\u2019](?=\w)", "", decomposed)
    pieces = SEPARATOR.split(plain)
    return [word.casefold() for piece in pieces for word in NUMBER_OR_TEXT.findall(piece)]


def spelling_keys(name: str) -> set[str]:
    """Two names that share a key are probably one."""
    if GENOTYPE.fullmatch(name):
        return {f"={name}"}
    parts = [_plain_number(word) for word in words(name)]
    singular = [_singular(word) for word in parts]
    keys = {name.casefold(), "".join(parts), "".join(singular)}
    # Order is meaning in "A x B", "2 of 3" and "rust on wheat".
    if all(word.isalpha() and len(word) > 2 for word in singular):
        keys.add("".join(sorted(singular)))
    return keys - {""}


def alike_sets(names: Iterable[str]) -> list[list[str]]:
    """Sets of several names that are probably one, each in the order given."""
    position = {name: number for number, name in enumerate(names)}
    first_with: dict[str, str] = {}
    set_of = {name: {name} for name in position}
    for name in position:
        for key in spelling_keys(name):
            joined = set_of[name] | set_of[first_with.setdefault(key, name)]
            set_of.update(dict.fromkeys(joined, joined))
    ordered = {name: sorted(alike, key=position.__getitem__) for name, alike in set_of.items()}
    return [alike for name, alike in ordered.items() if len(alike) > 1 and alike[0] == name]


def _plain_number(word: str) -> str:
    """01 and 1.0 are 1. The brackets keep 1-2 apart from 12."""
    if not word[0].isdecimal():
        return word
    number = re.sub(r"^0*(\d+?)(?:[.,]00?)?$", r"\1", word)
    return f"[{number}]"


def _singular(word: str) -> str:
    for plural, singular in PLURALS:
        if re.search(plural, word):
            return re.sub(plural, singular, word)
    return word
