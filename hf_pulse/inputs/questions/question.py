"""A question about images, and the one layout in which every method shows it to the model."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from ..files.listing import list_images
from ..files.names import ImageSource, source_name
from .asked import TextQuestion, name_images, refers_by_position, slot
from .chat import Chat, Part, image_part, labelled, text_part, user_chat, video_part
from .choices import letters_for
from .clips import clips_of
from .marks import MARK, with_plain_marks
from .numerals import images_named


@dataclass(frozen=True)
class Question:
    """Holds a question with its images and choices.

    images: by the number that the user knows each by. A shortlist leaves gaps in the numbers.
    choices: by letter, likewise.
    context: a line put before the question, such as what a scan found.
    system: a system message.
    listed: whether `text` already lists the choices.
    group: the task type, in an evaluation.
    several: whether more than one choice may be right.
    written: a benchmark's own prompt, as the texts before, between and after the images.
    notes: what listing the images passed over, and the rate at which videos were sampled.
    """

    text: str
    images: dict[int, ImageSource]
    choices: dict[str, str]
    context: str = ""
    system: str = ""
    listed: bool = False
    group: str = ""
    several: bool = False
    written: Sequence[str] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def create(
        cls,
        images: ImageSource | Iterable[ImageSource] | None,
        text: str,
        choices: Sequence[str] | None = None,
        several: bool = False,
        fps: float = 1.0,
    ) -> "Question":
        if not isinstance(text, str) or not text.strip():
            raise ValueError(f"the question must be text that is not empty, got {text!r}")
        sources = list_images([] if images is None else images, fps, refers_by_position([text], choices))
        letters = letters_for(choices, several)
        text, *options = with_plain_marks([text, *map(str, [] if choices is None else choices)], len(sources))
        lettered = dict(zip(letters, options, strict=True))
        return cls(text, dict(enumerate(sources, 1)), lettered, several=several, notes=sources.notes)

    @property
    def wanted(self) -> str:
        """Says what an instruction asks for."""
        return "the letters" if self.several else "the letter" if self.choices else "the answer"

    @property
    def wording(self) -> str:
        """Gives the question and its choices, with their marks."""
        options = "".join(f"\n{letter}. {choice}" for letter, choice in self.choices.items())
        wording = self.text + (f"\nChoices:{options}" if options and not self.listed else "")
        return f"{wording}\nOne or more choices may be right." if self.several else wording

    @property
    def sources(self) -> list[str | None]:
        return list(map(source_name, self.images.values()))

    def asked(self) -> TextQuestion:
        text = name_images(self._remarked(slot).text)
        return TextQuestion(
            list(self.images), self.in_words().choices, text, sources=self.sources, several=self.several
        )

    def with_files_numbered(self) -> "Question":
        numbered = TextQuestion(list(self.images), self.choices, self.text, sources=self.sources).with_files_numbered()
        return replace(self, text=numbered.question, choices=dict(numbered.choices))

    def narrowed(self, numbers: Iterable[int], context: str = "") -> "Question":
        """Only some images stay in view. A choice that is, or only names, others is closed, if one stays open."""
        kept, choices = set(numbers), self.asked().with_choices_apart().with_files_numbered().choices
        about = {letter: images_named(text, list(self.images), bare=False) for letter, text in choices.items()}
        about |= {letter: tuple(inside) for letter, inside in self.choice_images().items() if inside}
        letters = [letter for letter, named in about.items() if not named or kept.intersection(named)]
        return self.keeping(kept, letters or about, context or self.context)

    def choice_images(self) -> dict[str, list[int]]:
        """Returns the images inside each choice. Marks take the last images; any others come before the question."""
        numbers = list(self.images)
        found = {}
        for letter, choice in reversed(self.choices.items()):
            found[letter] = [numbers.pop() for _ in range(choice.count(MARK))][::-1]
        return found

    def in_words(self) -> "Question":
        """Returns the text and choices with each mark replaced by its image's label."""
        return self._remarked(lambda number: f"Image {number}")

    def _remarked(self, replacement: Callable[[int], str]) -> "Question":
        marked = iter(list(self.images)[len(self.images) - self.wording.count(MARK) :])
        text, *choices = (
            re.sub(MARK, lambda _: replacement(next(marked)), part) for part in (self.text, *self.choices.values())
        )
        return replace(self, text=text, choices=dict(zip(self.choices, choices, strict=True)))

    def keeping(self, numbers: Iterable[int], letters: Iterable[str], context: str) -> "Question":
        """Returns the same question with only some images in view and only some choices open."""
        kept, open_letters = set(numbers), set(letters)
        remarked = self._remarked(lambda number: MARK if number in kept else "")
        return replace(
            remarked,
            images={number: image for number, image in self.images.items() if number in kept},
            choices={letter: choice for letter, choice in remarked.choices.items() if letter in open_letters},
            context=context,
            written=() if kept != set(self.images) or context else self.written,
        )

    def chat(self, instruction: str = "") -> Chat:
        pieces = "\n".join(filter(None, (self.context, self.wording))).split(MARK)
        pieces = [""] * (len(self.images) + 1 - len(pieces)) + pieces
        parts: list[Part] = []
        for piece, (number, image) in zip(pieces, self.images.items(), strict=False):
            parts += [text_part(piece.removeprefix("\n")), *labelled(number, image_part(image))]
        parts.append(text_part("\n".join(filter(None, (pieces[-1].removeprefix("\n"), instruction)))))
        return user_chat(*parts, system=self.system)

    def written_chat(self, with_video: bool = False) -> Chat:
        """Adds no labels and no instruction. `with_video` makes a video of images that are all one clip's frames."""
        clips = clips_of(list(self.images), self.sources)
        if with_video and clips and len(clips[0].times) == len(self.images) and not any(self.written[1:-1]):
            parts = [text_part(self.written[0]), video_part(list(self.images.values())), text_part(self.written[-1])]
            return user_chat(*(part for part in parts if part.get("text") != ""), system=self.system)
        first, *texts = map(text_part, self.written)
        parts = [part for pair in zip(map(image_part, self.images.values()), texts, strict=True) for part in pair]
        return user_chat(*(part for part in (first, *parts) if part.get("text") != ""), system=self.system)
