"""Which tokens of a prompt belong to which image. A video's frame, or group of frames, counts as an image."""

import itertools
from collections.abc import Iterator, Sequence

import torch
from transformers import PretrainedConfig

from .families import family_of
from .prompting.layout import Layout, gaps_in, layout_of, runs_in, tokens_of
from .prompting.prompts import Inputs, Prompts, pictures_in
from .versions import FEATURES

# For each row, for each image: one (start, end) range of token positions, or a list of them.
Spans = Sequence[Sequence[tuple[int, int] | Sequence[tuple[int, int]]]]
_MOST_MARKUP = 24  # tokens on either side of an image


class InseparableImages(ValueError):
    def __init__(self, remedy: str) -> None:
        super().__init__(f"cannot tell this prompt's images apart: {remedy}")


class ImageTokens:
    """`image` and `video` hold the ids that stand for pixels. Some families use image tokens for frames too."""

    def __init__(self, config: PretrainedConfig, prompts: Prompts) -> None:
        self._prompts, self._family = prompts, family_of(config)
        own = _ids(config, "image_token_id", "image_low_res_id")
        self.image = own or frozenset(prompts.tokens(prompts.image_token))
        self.video = _ids(config, "video_token_id") - self.image
        self.visual = self.image | self.video

    @property
    def layout(self) -> Layout:
        return layout_of(self._prompts, self.image)

    def owners(self, inputs: Inputs, spans: Spans | None = None, counts: Sequence[int] | None = None) -> torch.Tensor:
        """`counts`, the images in each row, stands in for the inputs that `generate` drops when it encodes them."""
        ids = inputs["input_ids"].cpu()
        if spans is not None:
            return _from_spans(spans, ids)
        rows, numbers = ids.tolist(), torch.zeros_like(ids)
        if counts is None and (pictures := pictures_in(inputs)) is not None:
            counts = list(map(len, pictures))
        for row, tokens, starts in zip(numbers, rows, self._image_starts(inputs, rows, counts), strict=True):
            row[starts + [start for start, _ in runs_in(tokens, self.video)]] = 1
        return numbers.cumsum(-1) * torch.isin(ids, torch.tensor(list(self.visual)))

    def with_markup(self, ids: Sequence[int], owners: Sequence[int]) -> list[int]:
        """Returns a row's image map, with each image widened to its delimiters, which can enclose its size or tiles."""
        widened = list(owners)
        for number in range(1, max(owners) + 1):
            start, end = self.extent(ids, [owner == number for owner in owners])
            widened[start:end] = [owner or number for owner in widened[start:end]]
        return widened

    def extent(self, ids: Sequence[int], own: Sequence[bool]) -> tuple[int, int]:
        """Returns the start and end of the image whose visual tokens `own` marks, with its markup."""
        start, end = own.index(True), len(own) - own[::-1].index(True)
        before, after = ids[max(0, start - _MOST_MARKUP) : start][::-1], ids[end : end + _MOST_MARKUP]
        return start - self._reach(before, self.layout.opening), end + self._reach(after, self.layout.closing)

    def _reach(self, outwards: Sequence[int], delimiter: int | None) -> int:
        markup = list(itertools.takewhile(lambda token: token not in self.visual, outwards))
        return markup.index(delimiter) + 1 if delimiter in markup else 0

    def _image_starts(self, inputs: Inputs, rows: list[list[int]], counts: Sequence[int] | None) -> list[list[int]]:
        """Returns, for each row, where each image's first token stands."""
        runs = [runs_in(row, self.image) for row in rows]
        each_run = [[start for start, _ in own] for own in runs]
        if not any(runs) or (counts is not None and list(map(len, runs)) == list(counts)):
            return each_run
        if counts is not None and max(counts) == 1:
            return [starts[:1] for starts in each_run]
        if self._family.starts or self.layout.marker:
            marked = map(self._marked, rows, runs)
            return [list(itertools.compress(starts, flags)) for starts, flags in zip(each_run, marked, strict=True)]
        places = [[place for start, end in own for place in range(start, end)] for own in runs]
        sizes = self._sizes(inputs, list(map(len, places)), sum(map(len, runs)), counts)
        return each_run if sizes is None else _split(places, iter(sizes))

    def _marked(self, row: list[int], runs: list[tuple[int, int]]) -> list[bool]:
        gaps = gaps_in(self._prompts, row, runs)
        if self._family.starts:
            return self._family.starts(gaps[:-1])
        marks = [self.layout.marker in gap for gap in gaps]
        if not any(marks):  # a prompt that was not written by the chat template
            return [True] * len(runs)
        return [True, *(marks if self.layout.marks_last_run else marks[1:])]

    def _sizes(self, inputs: Inputs, totals: list[int], runs: int, counts: Sequence[int] | None) -> list[int] | None:
        """Returns the tokens of each image, where nothing stands between two. None if each run is one image."""
        if self._family.equal_shares and (counts := counts or inputs.get(self._family.equal_shares)) is not None:
            shares = [int(count) for count in counts if count]
            if len(shares) != sum(map(bool, totals)):
                raise InseparableImages("give the processor one list of images for each row")
            shared = zip(filter(None, totals), shares, strict=True)
            return [total // count for total, count in shared for _ in range(count)]
        layout, encoded = self.layout, getattr((inputs.get(FEATURES) or {}).get("image"), "pooler_output", None)
        listed = encoded if isinstance(encoded, list | tuple) else inputs.get(layout.counter)
        images = sum(counts) if counts is not None else None if listed is None else len(listed)
        if layout.size and images in (None, sum(totals) / layout.size):
            return [layout.size] * (sum(totals) // layout.size)
        if images in (None, runs):
            return None
        if isinstance(encoded, list | tuple):
            return list(map(len, encoded))
        if (shapes := inputs.get("image_sizes")) is not None:
            return [tokens_of(self._prompts, self.image, int(width), int(height)) for height, width in shapes]
        if images and layout.counter in inputs and sum(totals) % images == 0:  # one tensor, and no sizes to unpad by
            return [sum(totals) // images] * images
        return []


def _ids(config: PretrainedConfig, *names: str) -> frozenset[int]:
    return frozenset(token for name in names if (token := getattr(config, name, None)) is not None)


def _split(places: list[list[int]], sizes: Iterator[int]) -> list[list[int]]:
    starts: list[list[int]] = [[] for _ in places]
    for own, row in zip(starts, places, strict=True):
        taken = 0
        while taken < len(row):
            own.append(row[taken])
            if (taken := taken + next(sizes, len(row) + 1)) > len(row):
                raise InseparableImages("put text between them, as hf_pulse.prepare_inputs does, or pass spans=")
    return starts


def _from_spans(spans: Spans, ids: torch.Tensor) -> torch.Tensor:
    if len(spans) != len(ids):
        raise ValueError(f"spans needs one list of images for each of the {len(ids)} rows, got {len(spans)}")
    numbers = torch.zeros_like(ids)
    for row, images in zip(numbers, spans, strict=True):
        for number, ranges in enumerate(images, 1):
            for start, end in torch.as_tensor(ranges).reshape(-1, 2).tolist():
                if not 0 <= start < end <= len(row) or row[start:end].any():
                    raise ValueError(f"span ({start}, {end}) overlaps another or lies outside the {len(row)} tokens")
                row[start:end] = number
    return numbers
