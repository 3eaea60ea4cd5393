"""The lines of a table that is saved as text."""

import io
import re
from pathlib import Path

import charset_normalizer

from fewshot.errors import UsageError
from fewshot.logs import log

# What Excel saves besides UTF-8. Left to choose among all code pages, the library misjudges small tables.
_OTHER_ENCODINGS = ["utf_16", "cp1252"]


def lines_of(path: Path, content: bytes) -> list[str]:
    lines = list(io.StringIO(_text(path, content), newline=""))
    filled = [number for number, line in enumerate(lines) if line.strip()]
    if filled and lines[filled[0]].startswith("```") and lines[filled[-1]].strip() == "```":  # as copied from a chat
        lines[filled[0]] = lines[filled[-1]] = "\n"
    return lines


def _text(path: Path, content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        guess = charset_normalizer.from_bytes(content, cp_isolation=_OTHER_ENCODINGS).best()
        if guess is None:
            raise UsageError(
                f"{path} is not UTF-8, UTF-16 or Western European text. Save it as 'CSV UTF-8'."
            ) from error
    text = str(guess)
    if guess.encoding == "cp1252":  # other code pages can pass for it, and only a reader can tell
        sample = next(word for word in re.split(r"[ ,;\t\r\n]", text) if not word.isascii())
        log.warning(
            "%s is read as Western European text, as in %.40r. If not so, save it as 'CSV UTF-8'.", path, sample
        )
    return text
