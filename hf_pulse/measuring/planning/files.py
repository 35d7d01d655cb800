"""What the rules know of the files that a question is about. They never open one."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Protocol

from ...inputs.files.names import split_source
from ...inputs.questions.asked import TextQuestion
from ...inputs.questions.clips import clips_of


class Survey(Protocol):
    """The caller's knowledge of what the images hold. It is asked only where a question can be read in two ways."""

    def are_print(self, numbers: Sequence[int]) -> bool:
        """Say whether these images are pages of print, and not photographs."""

    def capture_dates(self, numbers: Sequence[int]) -> Iterator[date]: ...

    def printed_dates(self, numbers: Sequence[int]) -> Iterator[date]: ...

    def mentions(self, words: str, numbers: Sequence[int]) -> Mapping[int, str]:
        """Give each image on which the words stand: as an "item" with a price, as a "label" such as a table's
        category, or in other "text"."""


class Files:
    """The files behind a question's images. `groups` holds each file's images, and `pages` their page numbers."""

    def __init__(self, asked: TextQuestion) -> None:
        self.clips = clips_of(asked.numbers, asked.sources)
        self.paths: dict[int, str] = {}
        self.pages: dict[int, int] = {}
        self.frames = {number for clip in self.clips for number in clip.times}
        groups: dict[object, list[int]] = {}
        for number, source in zip(asked.numbers, asked.sources or [None] * len(asked.numbers), strict=False):
            path, page, _ = split_source(source or "")
            self.paths[number] = path
            if page is not None or path.lower().endswith(".pdf"):
                self.pages[number] = page or 1
            groups.setdefault(path if page is not None or number in self.frames else number, []).append(number)
        self.groups = list(groups.values())

    def are_documents(self, numbers: Sequence[int]) -> bool:
        return all(number in self.pages for number in numbers)

    def is_one_document(self, numbers: Sequence[int]) -> bool:
        return self.are_documents(numbers) and len({self.paths[number] for number in numbers}) == 1
