"""Introspection of the command line's parser."""

import argparse


def iter_leaf_parsers(parser, words=()):
    """Yield the words after `wtumi`, joined by spaces, and the parser of each command."""
    groups = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    if not groups:
        yield " ".join(words), parser
        return
    for name, subparser in groups[0].choices.items():
        yield from iter_leaf_parsers(subparser, (*words, name))
