"""Where a text holds what looks like a secret.

A value is judged by its first `_JUDGED` characters, and read to its end only once, so the time is linear.
"""

import re
from collections.abc import Iterator

from hitherto.text.stand_ins import is_code, is_placeholder
from hitherto.text.words import UNSPACED, is_stop_word

_JUDGED = 200

_TOKEN = re.compile(
    r"(?<![A-Za-z0-9_-])(?:gh[pousr]_[A-Za-z0-9]{20}|github_pat_\w{22}|glpat-[\w-]{20}"
    r"|A[KS]IA[0-9A-Z]{16}\b|sk-(?=[\w-]{0,200}[0-9A-Z])[\w-]{20}|[sr]k_(?:live|test)_[A-Za-z0-9]{10}"
    r"|whsec_[A-Za-z0-9+/]{20,}+|xox[abprs]-[\w-]{10}|hf_[A-Za-z0-9]{20}|AIza[\w-]{30}|pypi-AgE[\w-]{20}"
    r"|npm_[A-Za-z0-9]{30}|hitherto_[0-9a-f]{48}|eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8})[\w-]*+",
    re.ASCII,
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,24}PRIVATE KEY[A-Z ]{0,8}-----.*?(?:-----END [A-Z ]{0,48}-----|\Z)", re.S
)
# Up to the last "@", as people do not escape the ones in a password. A port is no password.
_URL_PASSWORD = re.compile(
    r"""://[^\s/:@"]{0,256}+(?:@[\w.-]{1,64}+(?=:[^\s/@]{1,256}+@))?:(?!/|\d{1,5}[/?#"',;)\]>])"""
    r"""((?:(?!://)[^\s"@])++(?:@[^\s"@/?,]*+(?=@))*+)(?<!/)@(?!sha256:)"""
)
# A token in the place of the user. A name such as "acme-builds2024" has its digits at the end.
_URL_TOKEN = re.compile(r"https?://(?=[\w-]{0,200}?\d[_-]?[A-Za-z])([\w-]{16,256}+)(?::(?:x-oauth-basic)?)?@", re.ASCII)
_WEBHOOK = re.compile(r"://(?:hooks\.slack\.com/services/\w++|discord(?:app)?\.com/api/webhooks)/\w++/([\w-]{16,}+)")
# A short option means a password only to some programs. To `docker run`, -p gives ports.
_PROGRAMS = re.compile("curl|mysql|mariadb|mongo|login|sshpass|redis-cli|valkey-cli")
_OTHER_OPTIONS = r"(?=[ \t])(?:[^\n|;&`\\]|\\\r?\n?){0,200}?\s"
_PASSWORD_OPTION = re.compile(
    rf"""(?:(?<![\w./-])|(?<=bin/))(?:
        curl\b(?:[^\n\\]|\\\r?\n?){{0,200}}?\s(?:-u|--user)[ =]?["']?[^\s:]{{0,64}}+:
      | (?:mysql|mariadb)(?:-?(?:dump|admin|import|check))?{_OTHER_OPTIONS}-p
      | (?:(?:docker|podman|registry|az|oc)[ ]login|mongo(?:sh|dump|restore)){_OTHER_OPTIONS}-p[ =]
      | sshpass[ ]-p[ ]?
      | (?:redis|valkey)-cli{_OTHER_OPTIONS}-a[ ]
    )(?!-|[\d.]++:\d)["']?((?<=")[^"\n]{{1,200}}+(?=")|(?<=')[^'\n]{{1,200}}+(?=')|[^\s"'`]++)""",
    re.VERBOSE,
)
_COOKIES = re.compile(r"""cookie["']?: ?["']?([\w.-]{1,64}+=[^\s"';]*+(?:; ?[\w.-]{1,64}+=[^\s"';]*+)*+)""", re.I)
_SHAPES = (
    (_TOKEN, "known_tokens"),
    (_URL_PASSWORD, "credential_urls"),
    (_URL_TOKEN, "credential_urls"),
    (_WEBHOOK, "credential_urls"),
    (_PASSWORD_OPTION, "credential_assignments"),
)

_IN_OTHER_LANGUAGES = (
    "passwort|kennwort|contraseña|mot de passe|senha|wachtwoord|hasło|пароль|密码|密碼|パスワード|비밀번호"
)
_STEMS = re.compile(f"pass|pw|secret|key|token|auth|bearer|credential|{_IN_OTHER_LANGUAGES}")  # each name has one
_NAME = rf"""(?P<name>
    (?P<password>pass(?:word|phrase|code)|(?<!/)(?<!no)passwd|(?<=[a-z]_)pwd|(?<=;)pwd|{_IN_OTHER_LANGUAGES})
  | (?P<credential>(?:api|access|secret|private|signing|encryption|master|account|licen[cs]e)[ _-]?key
      |(?:access|auth|refresh|api|bearer|secret|session)[ _-]?token|secret)
  | token|(?<=[a-z][_-])(?:key|auth)|(?<![a-z])(?:pass|pwd?|credential)|authorization|(?P<bearer>bearer)
)(?:[_-](?:prod|production|dev|staging|test|live|old|new|base|value|\d{{1,3}}))?"""
_SPACES = r"[^\S\n]{0,64}+"
_LABEL = re.compile(
    rf"""{_NAME}(?:
        (?P<aside>s|[ ]\([^()\n]{{1,40}}\)|[ ]for(?:[ ][\w.@-]{{1,40}}+){{1,3}})?(?:[ ]is)?
        (?:[*_`"'”’\]\\]|</\w{{1,8}}>){{0,4}}+{_SPACES}
        (?::[ ]?[\w\[\]|& ]{{1,32}}?[ ](?==[ ]["']))?  # a type
        (?P<sign>=>|[:?]?=(?!=)|:(?![:?])|[：＝﹕︓꞉∶])
        (?:(?<!=)(?:\*\*?|__?|`|</\w{{1,8}}>)(?=\s))?{_SPACES}
        (?:(?P<block>[|>][+-]?)?(?P<below>\r?\n)[ \t]{{0,64}}+)?
      | [*`]{{0,2}}[ ](?:[-–—→]|->)[ ]
      | (?P<element>>)(?=[^<\n]{{1,{_JUDGED}}}+</)
      | [*`]{{0,2}}{_SPACES}(?P<cell>\|){_SPACES}
      | ["']?,?\s{{1,64}}+["']?value["']?:[ ]?(?P<pair>)
      | ["'],[ ]?(?=["'][^"'\n]{{1,{_JUDGED}}}+["']\))
      | (?:[ ]for(?:[ ][\w.@-]{{1,40}}+){{1,3}})?[ ](?P<told>is)[ ](?:now[ ])?
      | (?P<space>[ ])
    )(?P<scheme>["'`]?(?:bearer|basic|token|bot|apikey)[ ]++)?""",
    re.IGNORECASE | re.VERBOSE,
)
_VALUE = re.compile(
    r"""(?:Secret\w{0,8}\(|[bfr](?=["']))?(?:
        "{3}(?P<triple>[^"]++)"{3}
      | "(?![),;]|\s[+%.])(?P<double>(?:[^"\\\n]|\\.)++)"
      | \\"(?P<escaped>(?:\\\\\\"|(?!\\").)++)\\"
      | '(?![),;]|\s[+%.])(?P<single>(?:[^'\\\n]|'\\''|''|\\.)++)'
      | [“„‘«「](?P<curly>[^“„‘«「”’»」\n]++)[”“’»」]
      | \*{0,2}`(?P<ticked>[^`\s][^`\n]*+)`
      | \*\*(?P<bold>[^*\s]++)\*\*(?!\S)
      | (?:\\?["'`](?=\w)|<(?:code|b|strong)>(?=\w))?(?P<bare>(?:
            [^\s,;&"'`\\<，。；、]|<(?!/)|\\[^nrt"\n]
          | [,;&]++(?![\w. -]{1,40}=)(?=[^\s"'])|(?<=[^\s=:])["'`](?=\w)
        )++)
    )""",
    re.VERBOSE,
)
_WORDS_TO_THE_END = re.compile(r"(?: [^\W_]++){2,}+(?=\.?[ \r]*+(?:\n|\Z))")
_OPTION = re.compile(r"(?<![\w-])--[\w-]*\Z")
_SETS_A_VARIABLE = re.compile(r"\b(?:ENV|setx|setenv|set -\w+) \w*\Z")
_OF_NO_SECRET = re.compile(
    r"(?<![a-z])(?:next|page|continuation|cursor|sync|cancel(?:lation)?|max|min|num|per|[be]os|pad|unk|sep|cls|mask|stop"
    r"|start|end|design|primary|foreign|public|sort|partition|cache|idempotency|object|s3|row|hash|issue|project|first"
    r"|second|routing|ssh)[ _-]?\Z",
    re.IGNORECASE,
)
_ORDINARY = re.compile(r"[^\W\d_]+(?:[’'-][^\W\d_]+)*[.!?:)]*")
_NAMES_A_PLACE = re.compile(r"(?:[A-Z]{2,6}|(?:[A-Z][a-z]{2,12}){2}) [A-Za-z]")  # "AWS Secrets Manager"
# What a sentence says about a secret: "base64-encoded", "256-bit", "v2-only".
_DESCRIBES = re.compile(r"-(?:[a-z]+(?:ed|ing|ble)|bits?|bytes?|char\w*|digits?|long|only|safe|style|specific)\W*\Z")
_UNSPACED_WORDS = re.compile(f"[{UNSPACED}]+")
_NEXT_WORD = re.compile(r",? +[\w(`\"'$<]")
_LETTERS_AND_DIGITS = re.compile(r"[A-Za-z]\D*+\d|\d[^A-Za-z]*+[A-Za-z]")
_PLAIN_WORDS = re.compile(r"[A-Z_]+|(?:[A-Z]?[a-z]{2,14}+[\W_]*+)+")


def may_hold_secret(text: str) -> bool:
    """A quick look, which spares most text the closer one of `suspects`."""
    if len(text) < 6:
        return False
    lower = text.lower()
    marked = "://" in text or "cookie" in lower or ("-" in text and _PROGRAMS.search(text))
    return bool(marked or _STEMS.search(lower) or (len(text) >= 15 and _TOKEN.search(text)))


def suspects(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and category of each. They may overlap."""
    for pattern, category in _SHAPES:
        for found in pattern.finditer(text):
            if not is_placeholder(found[pattern.groups][:_JUDGED]):
                yield *found.span(pattern.groups), category
    yield from ((*found.span(), "private_keys") for found in _PRIVATE_KEY.finditer(text))
    for found in _COOKIES.finditer(text):
        values = [part.split("=")[-1] for part in found[1].split(";")]
        if any(_looks_random(value) and not is_placeholder(value[:_JUDGED]) for value in values):
            yield *found.span(1), "credential_assignments"
    yield from ((*span, "credential_assignments") for span in _labelled(text))


def is_secret_field(name: str, value: str) -> bool:
    """Whether the name of a JSON member shows its value to be a secret."""
    if not _STEMS.search(name.lower()):
        return False
    label = f'{name[-_JUDGED:]}="'
    quoted = re.sub(r'["\\\n]', "_", value[: _JUDGED // 2])
    return any(start >= len(label) for start, _ in _labelled(f'{label}{quoted}"'))


def _labelled(text: str) -> Iterator[tuple[int, int]]:
    """The values that follow a secret's name."""
    at = 0
    while label := _LABEL.search(text, at):
        at = label.end("name")
        value = _VALUE.match(text, label.end(), label.end() + _JUDGED)
        if not value:
            continue
        if phrase_end := _end_of_passphrase(label, value):
            yield value.start(), (at := phrase_end)
        elif _is_secret(label, value):
            whole = _VALUE.match(text, label.end()) or value
            start, at = whole.span(whole.lastgroup or 0)
            yield start, (at := _end_of_block(text, start) if label["block"] else at)


def _end_of_passphrase(label: re.Match[str], value: re.Match[str]) -> int | None:
    """Words that fill the line, but make no sentence."""
    if label["name"].lower() != "passphrase" or not label["sign"] or not value["bare"] or is_placeholder(value[0]):
        return None
    more = _WORDS_TO_THE_END.match(label.string, value.end())
    return more.end() if more and not any(is_stop_word(word, "english") for word in more[0].split()) else None


def _end_of_block(text: str, start: int) -> int:
    """Of the lines of a YAML text that are indented like its first."""
    indent = text[text.rfind("\n", 0, start) + 1 : start]
    lines = re.compile(rf".*+(?:\n{re.escape(indent)}.*+)*+" if indent.isspace() else ".*").match(text, start)
    return lines.end() if lines else start


def _is_secret(label: re.Match[str], found: re.Match[str]) -> bool:
    text, name, value = label.string, label["name"], found[found.lastgroup or 0]
    before = text[max(label.start() - 40, 0) : label.start()]
    is_option = _OPTION.search(before) and not value.startswith("-")
    if label["space"] and not (label["bearer"] or is_option or _SETS_A_VARIABLE.search(before)):
        return False
    if is_placeholder(value.lstrip("-") if "${" in before else value):
        return False
    if (found["bare"] or found["ticked"]) and is_code(text, found.start(found.lastgroup or 0), value, name):
        return False
    certain = label["password"] or label["credential"]
    if not certain and _OF_NO_SECRET.search(before):
        return False
    if label["told"]:
        return bool(certain) and _looks_random(value) and not _DESCRIBES.search(value)
    if label["scheme"]:
        return _looks_random(value) or (len(value) > 5 and not label["space"] and not _is_prose(found))
    # The name of a variable of the environment says as much as "password" does.
    certain = certain or (name in ("TOKEN", "PASS") and _is_variable(label, before) and not value.isdecimal())
    assigns = label["sign"] or label["element"] or label["pair"] is not None
    if not certain or not assigns or label["aside"] or (label["below"] and not label["block"]):
        return _looks_random(value) and not (label["below"] and (value.endswith(":") or "=" in value.rstrip("=")))
    if not found["bare"] or "=" in (label["sign"] or "="):
        return True
    in_a_sentence = " " in name or (name.lower() == "secret" and before[-2:-1].isalpha() and before.endswith(" "))
    if not label["password"] and _NAMES_A_PLACE.match(text, found.start()):
        return False
    return not _is_prose(found, even_alone=in_a_sentence and len(value) < 16)


def _is_variable(label: re.Match[str], before: str) -> bool:
    return label["sign"] == "=" or before.endswith("_")


def _looks_random(value: str) -> bool:
    """What it takes where the name alone leaves doubt."""
    start = value[:_JUDGED]
    if len(start) < 8 or not start.isascii() or not set(start).isdisjoint(" [{"):
        return False
    return bool(_LETTERS_AND_DIGITS.search(start)) or (len(start) >= 16 and not _PLAIN_WORDS.fullmatch(start))


def _is_prose(found: re.Match[str], *, even_alone: bool = False) -> bool:
    """After a colon, an ordinary word with more words behind it is a sentence, not a value."""
    word = found["bare"] or ""
    ordinary = (_ORDINARY.fullmatch(word) and word[1:] == word[1:].lower()) or (word.isdigit() and len(word) < 4)
    goes_on = even_alone or _NEXT_WORD.match(found.string, found.end())
    return bool((ordinary and goes_on) or _UNSPACED_WORDS.fullmatch(word))
