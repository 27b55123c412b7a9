"""A set of markers, to be found in text that may end in the middle of one."""

import re
from functools import lru_cache


class Markers:
    def __init__(self, texts: tuple[str, ...]) -> None:
        self.texts = texts
        either = re.compile("|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)")
        self.search, self.match = either.search, either.match
        self.beginnings = {text[:size] for text in texts for size in range(1, len(text))}
        self.longest = max(map(len, texts), default=0)
        self.is_clear_of = re.compile("(?s).+").fullmatch  # This matches a text in which no marker starts.
        self._find_first = either.search
        if texts:
            firsts = "".join(sorted({re.escape(text[0]) for text in texts}))
            self.is_clear_of = re.compile(f"[^{firsts}]+").fullmatch
            self._find_first = re.compile(f"[{firsts}]").search
        # Where one marker stands inside another, a whole one may yet prove to be part of the longer.
        self._nests = any(inner in outer[:-1] for inner in texts for outer in texts)
        self._supersets: dict[tuple[str, ...], Markers] = {}

    def plus(self, *texts: str) -> "Markers":
        """Return these markers together with some more."""
        try:
            return self._supersets[texts]
        except KeyError:
            return self._supersets.setdefault(texts, markers(*self.texts, *texts))

    def locate(self, text: str, at: int, is_all: bool) -> tuple[int, str]:
        """Return where the first marker starts, and which it is. `is_all` says that no more text will come.

        If there is no marker, this returns where the text that can be part of none ends, and `""`.
        """
        search = self.search
        found = search(text, at)
        if found and not self._nests:
            return found.start(), found[0]
        end = len(text)
        if not is_all and at != end:
            end = self._unfinished_at(text, at)
        if found and found.start() < end:
            return found.start(), found[0]
        return end, ""

    def _unfinished_at(self, text: str, at: int) -> int:
        if len(text) - at > self.longest:
            at = len(text) - self.longest
        find_first = self._find_first
        while found := find_first(text, at):
            if text[found.start() :] in self.beginnings:
                return found.start()
            at = found.end()
        return len(text)


@lru_cache(1024)
def markers(*texts: str) -> Markers:
    return Markers(tuple(dict.fromkeys(text for text in texts if text)))


@lru_cache(64)
def spaced(starts: tuple[str, ...]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Return a pattern for any of these texts with blanks anywhere in it, and one for the beginnings of that."""

    def either(texts: list[str]) -> re.Pattern[str]:
        return re.compile("|".join(r"\s*".join(["", *map(re.escape, text)]) for text in texts).join(["(?:", r")\s*"]))

    return either([*starts]), either([start[:size] for start in starts for size in range(len(start))])
