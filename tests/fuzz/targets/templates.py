"""A template that passes the check can be filled, and a value goes in once and as it is.

An input is a value, a NUL and a file.
"""

from stretto.parameters import templates
from stretto.parameters.templates import ESCAPE, TemplateError

WORDS = ["{{", "}}", "{{ v }}", ESCAPE, "member", *":<>=^+-#,_.0dfegxs", "999", "e308", "\xa0"]


def seeds():
    files = ["PERMX 300*{{ v }} /\n{{ member:03d }}", f"{{{{v:>8.2f}}}} {ESCAPE} {{{{1}}}}"]
    return [f"{value}\0{file}".encode() for value in ("1.5e3", "{{ v }}") for file in files]


def refusal(action, text, *arguments):
    try:
        action(text, *arguments)
    except TemplateError as error:
        assert 1 <= error.line <= text.count("\n") + 1
        return str(error).encode()
    return None


def check(data):
    given, _, content = data.partition(b"\0")
    value = given.decode(errors="replace")
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        return
    text = templates.text_of(content)
    assert templates.content_of(text) == content
    known = templates.values(7, {"v": value})
    assert templates.fill("<{{ v }}>", known) == f"<{value}>"
    assert templates.fill(text.replace("{{", ESCAPE), known) == text

    faulty = refusal(templates.check, text, ["v"])
    assert bool(faulty) == bool(refusal(templates.fill, text, templates.values(7, {"v": "1"})))
    if not refusal(templates.fill, text, known):
        assert not faulty
        filled = templates.content_of(templates.fill(text, known))
        assert len(filled) <= len(content) + text.count("{{") * (4000 + len(value.encode()))
