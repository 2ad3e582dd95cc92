"""Sanitizing of untrusted text for a terminal."""


def replace_unprintable(text: str) -> str:
    """Replace each unprintable character with `?`, so that text from a bag or a node cannot inject escape sequences."""
    return "".join(character if character.isprintable() else "?" for character in text)
