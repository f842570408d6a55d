"""Class and group names that may be one name spelt in several ways."""

from collections import defaultdict

import pandas as pd

from plantnet.errors import InputError, require_choice, some


def settle_names(photos: pd.DataFrame, policy: str) -> pd.DataFrame:
    """`Rust` and `rust` are probably one class, but the genotypes `AA` and `Aa` are two."""
    require_choice("data.letter_case", policy, ("refuse", "merge", "keep"))
    for column, noun in (("label", "class"), ("site", "group")):
        for spellings in [] if policy == "keep" else name_variants(photos[column]):
            if policy == "refuse":
                raise InputError(
                    f"The {noun} names {some(map(repr, spellings))} differ only in letter case; "
                    "spell them alike, or set data.letter_case=merge or data.letter_case=keep."
                )
            photos = photos.assign(**{column: photos[column].replace(spellings, spellings[0])})
    return photos


def name_variants(names: pd.Series) -> list[list[str]]:
    """Names that differ only in letter case, the commonest spelling first."""
    spellings = defaultdict(list)
    for name in names.value_counts().sort_index().sort_values(ascending=False, kind="stable").index:
        spellings[name.casefold()].append(name)
    return [variants for variants in spellings.values() if len(variants) > 1]
