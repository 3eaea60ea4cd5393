"""The text of a user's file, in whichever code page a spreadsheet or an editor saved it."""

import io
import re
from pathlib import Path

from fewshot.errors import UsageError
from fewshot.logs import log

# Those that Excel saves, on Windows in any language, on a Mac, and for MS-DOS.
_CODE_PAGES = [
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp874", "cp932", "cp949", "gb18030", "big5hkscs"),
    *(f"cp{number}" for number in range(1250, 1259)),
    *("mac-roman", "cp850", "cp866"),
]
_RARE = {"MacRoman", "cp850", "IBM866"}  # as the library names them. They count half, or can’t would pass for canít
_AS_LIKELY = 0.8  # a second reading with this share of the first one's confidence
_A_MERE_GUESS, _FEWEST_TELLING_BYTES = 0.01, 5
_NAME_IT = "Save it as 'CSV UTF-8', or name its code page, as in encoding=cp1250 (dataset.encoding in train and eval)."


def lines_of(path: Path, content: bytes, encoding: str | None = None) -> list[str]:
    lines = list(io.StringIO(text_of(path, content, encoding), newline=""))
    filled = [number for number, line in enumerate(lines) if line.strip()]
    if filled and lines[filled[0]].startswith("```") and lines[filled[-1]].strip() == "```":  # as copied from a chat
        lines[filled[0]] = lines[filled[-1]] = "\n"
    return lines


def text_of(path: Path, content: bytes, encoding: str | None = None) -> str:
    """`encoding` is for what is not UTF-8, so one key serves the user's files and ours."""
    if (text := _decoded(content, "utf-8")) is not None and not (encoding and "\0" in text):
        return text
    if b"\0" not in content:
        _require_one_encoding(path, content)
    if (text := _decoded(content, encoding or _code_page(path, content))) is None:
        raise UsageError(f"{path} is not text in {encoding or 'any usual code page'}. {_NAME_IT}")
    return text


def _code_page(path: Path, content: bytes) -> str:
    import chardet

    # English words read alike in every code page, and would drown the few that tell.
    words = b" ".join(word for word in re.split(rb"[\x00- ,;]", content) if not word.isascii())
    sample = content if b"\0" in content else words
    found = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_CODE_PAGES)
    odds = {str(each["encoding"]): each["confidence"] / (1 + (each["encoding"] in _RARE)) for each in found}
    best = max(odds.values())
    likely = [name for name in sorted(odds, key=odds.__getitem__) if odds[name] >= _AS_LIKELY * best]
    is_a_guess = best < _A_MERE_GUESS or (sample is words and sum(byte > 127 for byte in words) < _FEWEST_TELLING_BYTES)
    if is_a_guess and likely[-1] != "Windows-1252":
        likely = ["cp932", "gb18030", "cp1252", *likely]
    readings = {text: name for name in likely if (text := _decoded(content, name))}
    if len(readings) > 1:
        shown = (f"{_first_word(text)!r:.30} in {name}" for text, name in [*readings.items()][:-4:-1])
        raise UsageError(f"{path} is not UTF-8, and may read {' or '.join(shown)}. {_NAME_IT}")
    for text, name in readings.items():
        log.info("%s is read as %s, as in %.40r.", path, name, _first_word(text))
    return next(iter(readings.values()), "utf-8")


def _require_one_encoding(path: Path, content: bytes) -> None:
    """Any one code page would garble a UTF-8 file to which another program has added rows."""
    lines = {number: line for number, line in enumerate(content.splitlines(), start=1) if not line.isascii()}
    foreign = [number for number, line in lines.items() if _decoded(line, "utf-8") is None]
    if len(lines) - len(foreign) >= max(1, len(lines) // 4):
        raise UsageError(
            f"{path}, line {foreign[0]} is not UTF-8, and other lines are, so no encoding= fits all. Type it anew."
        )


def _decoded(content: bytes, encoding: str) -> str | None:
    try:
        return content.decode(encoding).removeprefix("\N{BYTE ORDER MARK}")
    except UnicodeError:
        return None
    except LookupError:
        raise UsageError(f"There is no encoding '{encoding}'. Name a code page, such as cp1250 or shift_jis.") from None


def _first_word(text: str) -> str:
    return next((word for word in re.split(r"[ ,;\t\r\n]", text) if not word.isascii()), text[:20])
