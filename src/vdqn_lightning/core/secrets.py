"""Settings without their passwords and tokens, for whatever leaves the machine."""

import re
from collections.abc import Mapping
from typing import Any

HIDDEN = "(hidden)"

_SECRET_NAME = re.compile(
    r"pass(word|wd|phrase|code)|secret|credential|authori[sz]ation|cookie|webhook|(api|access)_?key"
    r"|token(?![a-z])|(?<![a-z])(pass|pwd?|pin|o?auth|bearer|jwt|sig|signature)(?![a-z])"
)
# `key: 3` may be a place in a maze, so these names hide only text.
_SECRET_IF_TEXT = re.compile(r"(?<![a-z])(key|login|loggers)$")
_URL = re.compile(r"(?<=://)(?P<login>\S*@)?(?P<host>[^\s/?#]*)(?P<path>[^\s?#]*)(?P<query>\S*)")
_LOGIN = re.compile(r"(?<!\S)[^\s:/]+:(?!//)\S+@")  # user:password@host, with no scheme
_NAME_IN_TEXT = re.compile(r"(?<![\w-])([\w-]+)[\"']?\s*(?:=|: |:(?=[\"']))|\b(?i:bearer) ")
_RANDOM_WORD = re.compile(r"(?<![^\W_])(?=[^\W_]*\d)(?=[^\W_]*[^\W\d_])[^\W_]{20,}")


def redacted(tree: Any) -> Any:
    """A copy of a config's tree, nested or flat, with `HIDDEN` in the place of each secret.

    A secret is a value under a name such as `password` or `api_key`; any text that a logger is
    given; and within other text, a URL's login and query, what follows `password=`, and a word
    that mixes 20 or more letters and digits.
    """
    return _redacted(tree, ())


def _redacted(value: Any, hidden: tuple[type, ...]) -> Any:
    if isinstance(value, Mapping):
        return {
            name: item if name == "class_path" else _redacted(item, hidden + _hidden_by(name))
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_redacted(item, hidden) for item in value]
    if type(value) is not bool and isinstance(value, hidden):
        return HIDDEN
    return _redacted_text(value) if isinstance(value, str) else value


def _hidden_by(name: object) -> tuple[type, ...]:
    """The types of value that are secret under this name."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", str(name)).lower()
    if _SECRET_NAME.search(words):
        return str, int, float
    return (str,) if _SECRET_IF_TEXT.search(words) else ()


def _redacted_text(text: str) -> str:
    text = _LOGIN.sub(f"{HIDDEN}@", _URL.sub(_redacted_url, text))
    for match in _NAME_IN_TEXT.finditer(text):
        if match[1] is None or _hidden_by(match[1]):  # Nothing tells where such a value ends.
            text = text[: match.end()] + HIDDEN
            break
    return _RANDOM_WORD.sub(HIDDEN, text)


def _redacted_url(url: re.Match[str]) -> str:
    login, query = url["login"] and f"{HIDDEN}@", url["query"] and url["query"][0] + HIDDEN
    return f"{login or ''}{url['host']}{url['path']}{query}"
