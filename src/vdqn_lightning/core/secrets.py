"""What may leave the machine: of a user's own arguments, only what is plainly harmless.

Those arguments are `env.kwargs`, `eval.env_kwargs` and the `init_args` of any named class.
`settings` is a config's tree, nested or with dotted names, or any part of one.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

HIDDEN = "(hidden)"

_ARGUMENTS = {"kwargs", "env_kwargs", "init_args"}
_SIGN_OF_A_SECRET = re.compile(
    r"(?i:pass|pw|secret|token|key|auth|cred|cookie|login|bearer|jwt|hook|licen[cs]e|signature)"
    r"|(?<![A-Za-z])(?i:pin|sig|otp|salt)(?![a-z])|(Pin|PIN|Sig|Otp|OTP|Salt)(?![a-z])"
)
# Such as rgb_array or level2; 8x8 or 50K; and a number that is still text.
_SHORT_WORD = re.compile(r"[^\W\d]{0,16}\d{0,3}|\d{1,3}[^\W\d]{1,3}\d{0,3}|-?\d{1,9}(\.\d+)?")
_WORDS = re.compile(r"[^\W_]+")


def redacted(settings: Any) -> Any:
    """A copy with `HIDDEN` in the place of each argument that is not plainly harmless.

    Harmless are truth values, and numbers and single short words under a name with no sign of a
    secret. A list is shown whole or not at all, since one item may say what the next one is.
    """
    return _redacted(settings, (), [])


def without_secrets(message: str, settings: Any) -> str:
    """The message with `HIDDEN` in the place of each word that quotes a hidden argument."""
    hidden: list[Any] = []
    names = set(_WORDS.findall(" ".join(map(str, _redacted(settings, (), hidden)))))
    prefixes = _prefixes(hidden, names)
    whole_texts = {_letters(leaf) for leaf in hidden if isinstance(leaf, str)} - names - {""}

    def shown(word: re.Match[str]) -> str:
        letters = _letters(word[0])
        is_quote = letters in whole_texts or any(prefix in letters for prefix in prefixes)
        return HIDDEN if is_quote else word[0]

    return re.sub(r"\S+", shown, message)


def public_name(name: str, settings: Any) -> str:
    """A label or a folder's name, into which a grid may have written values after an `=`."""
    start, _, values = name.partition("=")
    if without_secrets(values, settings) == values:
        return name
    return f"{start}={HIDDEN})" if name.endswith(")") else f"{start}={HIDDEN}"


def plain_words(message: str) -> str:
    """Only the words, numbers and paths of a message, which may quote a secret that no config has.

    It ends at a name such as `password:`, since nothing tells where that name's value ends.
    """
    words = []
    for word in message.split():
        words.append(word if _is_plain(word) else HIDDEN)
        if _SIGN_OF_A_SECRET.search(word) and word.endswith(":") and not word.endswith("Error:"):
            return " ".join([*words, HIDDEN])
    return " ".join(words)


def _redacted(value: Any, names: tuple[str, ...], hidden: list[Any]) -> Any:
    """`names` lead from the config's root to `value`. What is hidden is added to `hidden`."""
    start = next((index for index, name in enumerate(names) if name in _ARGUMENTS), None)
    own_names = () if start is None else names[start + 1 :]
    if isinstance(value, Mapping) and (not own_names or all(map(_is_name, value))):
        return {k: _redacted(v, (*names, *str(k).split(".")), hidden) for k, v in value.items()}
    if not own_names:
        is_list = isinstance(value, list | tuple)
        return [_redacted(item, names, hidden) for item in value] if is_list else value
    leaves = [leaf for leaf in _leaves(value) if not isinstance(leaf, bool | None)]
    texts = [leaf for leaf in leaves if not isinstance(leaf, int | float)]
    possible_names = [*own_names, *texts] if len(leaves) > 1 else own_names
    has_sign = any(map(_SIGN_OF_A_SECRET.search, possible_names))
    takes_words = "loggers" not in names  # A logger is given accounts, and decides no result.
    if leaves and (has_sign or not all(takes_words and _SHORT_WORD.fullmatch(t) for t in texts)):
        hidden += leaves
        return HIDDEN
    return value


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(item)
        if isinstance(value, Mapping):  # A tuple as a key, which JSON cannot hold, counts as text.
            yield from map(str, value)
    else:
        yield value


def _prefixes(hidden: list[Any], names: set[str]) -> set[str]:
    """How each word of a hidden argument begins, which a quote keeps even if it is cut or escaped.

    Words of under four characters are in any message, and so are the `names` of vdqn's own keys.
    """
    words = {word for leaf in hidden for word in str(leaf).split()}
    words |= {part for word in words for part in _WORDS.findall(word)} - names
    return {letters[:6] for letters in map(_letters, words) if len(letters) >= 4}


def _letters(text: str) -> str:
    return "".join(_WORDS.findall(text)).casefold()


def _is_name(key: object) -> bool:
    return not isinstance(key, tuple) and _is_plain(str(key))


def _is_plain(word: str) -> bool:
    parts = _WORDS.findall(word)
    is_random = any(not (part.isalpha() or _SHORT_WORD.fullmatch(part)) for part in parts)
    return not (is_random or re.search(r"[@=?].", word))
