"""What stands where a secret would, and is none: a placeholder, or code that fetches it."""

import re

REDACTED = "[REDACTED]"

_TEMPLATE = re.compile(
    r"""\$[{(].*|\$(?:env:)?[A-Z_][A-Z0-9_]*(?:[/"'].*)?|\$\d|\{\{.*|%\w+%|%s|%\(\w+\)s?
      | \#?\{[A-Za-z_][\w.]*(?:[}(\[!].*)?|<\D*|<.*>
      | (?i:(?:aes|rsa|sha|[hre]s)-?\d{3,4}(?:-[a-z]{3})?|ed25519|argon2\w{0,2}|oauth[\d.]*|1password)|\d{1,3}[+smhd]
      | .*\[REDACTED].*|[\W_]*|(?:[A-Za-z]{1,8}[_-]){0,3}(?:[*xX•.…_-]{3,}|…)|[*xX]+
      | (?:~|\.\.?|/(?:run|etc|var|home|opt|usr|tmp|mnt|srv|path|Users))/[\w./-]*
      | (?:https?|op|vault|file)://[^@?]*|(?:vault|env|arn:aws):[\w/].*|(?:os\.environ|process\.env).*""",
    re.VERBOSE,
)
_PLAIN_ANSWERS = frozenset(
    """required optional none null nil undefined true false yes no n/a unknown empty unset changed expired reset hidden
    redacted masked missing disabled enabled rotated revoked invalid string str secretstr bytes text bool boolean
    int any password passwd pass pwd pw token key value example authentication jwt bcrypt""".split()
)
_ASKS_TO_BE_FILLED = frozenset("your yours here placeholder changeme replace replaceme insert paste todo tbd".split())
_FILLERS = frozenset("my the a an some example sample dummy change me api access auth key token".split())
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ONLY_WORDS = re.compile(r"[\[(]?[A-Za-z][A-Za-z _-]*(?:[_-]\d{1,3})?")
_CLOSING = ".,!?)]}*`|"

_IDENTIFIER = r"[A-Za-z_]\w*+"
_CHAIN = re.compile(rf"[$@&*:]?{_IDENTIFIER}(?:(?:\??\.|::|->){_IDENTIFIER})*+", re.ASCII)
_ARGUMENTS = re.compile(
    r"""!?[(\[](?:["'`)\]\r\n]|\\"|:?[A-Za-z_$][\w.]*+(?:[,=(\[]|[)\]](?!\w))|\d{1,3}[)\]](?!\w))"""
)
_HOLDERS = re.compile(
    r"[$@&*]?(?:self|this|cls|settings|config|conf|cfg|env|os|process|import|args|opts|options|params|props|var|local"
    r"|data|req|request|ctx|secrets|creds|credentials|form)[.:?-]",
    re.IGNORECASE,
)
_ENDS_AS_A_SECRET = re.compile(r"(?:pass(?:word|wd|phrase)?|pwd|secret|key|token|hash)\Z", re.IGNORECASE)
_EXPRESSION = re.compile(r"(?:await|new|lambda|!(?:secret|vault|env|Ref|Sub|ENV)|cat|pass show|op read|gh auth) \S")


def is_placeholder(value: str) -> bool:
    bare = value.rstrip(_CLOSING)
    if _TEMPLATE.fullmatch(value) or _TEMPLATE.fullmatch(bare) or bare.lower().lstrip("([*_$") in _PLAIN_ANSWERS:
        return True
    words = {word.lower() for word in _WORD.findall(bare)} if _ONLY_WORDS.fullmatch(bare) else set()
    return bool(words & _ASKS_TO_BE_FILLED) or (len(words) > 1 and words <= _FILLERS)


def is_code(text: str, start: int, value: str, name: str) -> bool:
    """Whether the unquoted `value` at `start`, which is given to `name`, is a call, a lookup or a variable."""
    if _EXPRESSION.match(text, start):
        return True
    if not (found := _CHAIN.match(value)):
        return False
    chain = found[0]
    has_digits = any(map(str.isdigit, chain))
    end = start + len(chain)
    is_call = _ARGUMENTS.match(text, end) and (not has_digits or "." in chain or chain.islower())
    if is_call or _HOLDERS.match(chain) or text.startswith((" | None", " | undefined", " = None"), end):
        return True
    if has_digits or value[len(chain) :].strip(_CLOSING + ":") or not (last := _ENDS_AS_A_SECRET.search(chain)):
        return False
    # "db_password" is a variable, while "mypassword" and "super_secret" are passwords.
    head = chain[: last.start()]
    is_own_word = not head[-1:].isalpha() or (last[0].istitle() and chain[0].islower()) or head.lower() == "api"
    is_marked = not chain.replace("_", "").isalpha() or ("_" in chain and chain.isupper())
    return is_own_word and (is_marked or name.lower().endswith(last[0].lower()))
