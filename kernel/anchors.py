"""Files that say where lines of our own go in the Linux source: planted faults, and fixes."""

import dataclasses
import pathlib
import re

NOT_CODE = re.compile(
    r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|^[ \t]*\#(?:\\\n|[^\n])*""",
    re.S | re.M,
)


class Refusal(Exception):
    """Bad input, with the place and the cause."""


@dataclasses.dataclass
class Format:
    name: str  # of the first line, "perfidy-NAME VERSION", and of the suffix
    version: int
    keys: tuple[str, ...]  # those above the first edit
    sides: tuple[str, ...]  # the keys that give an edit its anchor


@dataclasses.dataclass
class Edit:
    origin: str
    owner: str  # the name of its file
    keys: dict[str, str] = dataclasses.field(default_factory=dict)
    lines: list[str] = dataclasses.field(default_factory=list)

    @property
    def side(self) -> str:
        return next(key for key in self.keys if key not in ("file", "function"))


def check_version(form: Format, origin: str, line: str) -> None:
    header = re.fullmatch(rf"perfidy-{form.name}\s+(\d+)", line, re.I)
    if not header:
        raise Refusal(f"{origin}: expected 'perfidy-{form.name} {form.version}'")
    if int(header[1]) != form.version:
        raise Refusal(f"{origin}: format version {header[1]}; this script reads {form.version}")


def check_edits(form: Format, path: pathlib.Path, edits: list[Edit]) -> None:
    if not edits:
        raise Refusal(f"{path}: no insertion; one starts with 'file:'")
    for edit in edits:
        if len(edit.keys) != 3 or "function" not in edit.keys or not edit.lines:
            sides = " or ".join(f"'{side}:'" for side in form.sides)
            raise Refusal(f"{edit.origin}: needs 'function:', either {sides}, and indented lines")


def parse(form: Format, path: pathlib.Path) -> tuple[dict[str, str], list[Edit]]:
    """Indented lines above the first edit continue the key before them."""
    if not re.fullmatch(rf"[a-z0-9-]+\.{form.name}", path.name):
        raise Refusal(
            f"{path}: the name must be lower-case letters, digits and '-', then .{form.name}"
        )
    lines = [
        (f"{path}:{number}", line.rstrip())
        for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1)
        if line.strip() and not line.startswith("#")
    ]
    check_version(form, *(lines[0] if lines else (f"{path}:1", "")))
    keys: dict[str, str] = {}
    edits: list[Edit] = []
    for origin, line in lines[1:]:
        key, _, value = line.partition(":")
        key, value = key.strip().lower(), value.strip()
        if line[0].isspace() and edits:
            edits[-1].lines.append(line)
            continue
        if line[0].isspace() and keys and key not in (*form.keys, "file"):
            keys[next(reversed(keys))] += " " + line.strip()
            continue
        if key == "file":
            edits.append(Edit(origin, path.stem))
        section = edits[-1].keys if edits else keys
        allowed = ("file", "function", *form.sides) if edits else form.keys
        if key not in allowed or not value:
            raise Refusal(f"{origin}: expected 'KEY: VALUE' with one of {', '.join(allowed)}")
        if key in section:
            raise Refusal(f"{origin}: a second '{key}:' line")
        section[key] = value
    check_edits(form, path, edits)
    return keys, edits


def require(path: pathlib.Path, keys: dict[str, str], *names: str) -> None:
    for name in names:
        if name not in keys:
            raise Refusal(f"{path}: no '{name}:' line")


def source_name(tree: pathlib.Path, edit: Edit) -> str:
    path = (tree / edit.keys["file"]).resolve()
    if not path.is_relative_to(tree) or not path.is_file():
        raise Refusal(f"{edit.origin}: {tree} has no file {edit.keys['file']!r}")
    return str(path.relative_to(tree))


def read(path: pathlib.Path) -> str:
    return path.read_text("utf-8", "surrogateescape") if path.exists() else ""


def write(tree: pathlib.Path, texts: dict[str, str]) -> None:
    """Files whose text would not change are left alone, so that make does not rebuild them."""
    for name, text in texts.items():
        if read(tree / name) != text:
            (tree / name).write_text(text, "utf-8", "surrogateescape")


def code_of(text: str) -> str:
    """Blank out comments, strings and preprocessor lines. Offsets stay as they are."""
    return NOT_CODE.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text)


def find_anchor(code: str, edit: Edit) -> tuple[int, int]:
    """Return where the function's body starts and where in the file the anchor is."""
    name, anchor = edit.keys["function"], edit.keys[edit.side]
    place = f"{name}() of {edit.keys['file']}"
    head = rf"(?:(?:\w[^\n;(]*[ *])?{re.escape(name)}\(|BPF_CALL_\d\({re.escape(name)},)"
    definition = rf"^{head}[^;{{]*\)\s*^\{{(.*?)^\}}"
    bodies = [match.span(1) for match in re.finditer(definition, code, re.S | re.M)]
    if not bodies:
        raise Refusal(f"{edit.origin}: no definition of {place}")
    word = re.compile(rf"(?<!\w){re.escape(anchor)}(?!\w)")
    hits = [(body[0], match.start()) for body in bodies for match in word.finditer(code, *body)]
    if len(hits) != 1:
        problem = f"ambiguous ({len(hits)} matches)" if hits else "missing"
        raise Refusal(f"{edit.origin}: anchor {anchor!r} is {problem} in {place}")
    return hits[0]


def statement_edge(code: str, edit: Edit, side: str) -> int:
    """Return an edge of the statement that holds the anchor, an unbraced 'if' or loop included."""
    start, anchor = find_anchor(code, edit)
    depth, end = 0, start
    for end in range(start, len(code)):
        depth += (code[end] == "(") - (code[end] == ")")
        is_label = code[end] == ":" and re.fullmatch(r"\s*(case\s+)?\w+", code[start:end])
        if depth == 0 and (code[end] in ";{}" or is_label):
            if end >= anchor:
                break
            start = end + 1
    offset = start if side == "before" else end + 1
    if re.match(r"\s*else\b", code[offset:]) or (side == "after" and code[end] != ";"):
        raise Refusal(f"{edit.origin}: no statement can go {side} that anchor; choose another")
    # Past any '#endif', so that the lines are compiled whenever the anchor is.
    return len(code) - len(code[offset:].lstrip()) if side == "before" else offset
