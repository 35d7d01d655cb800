"""What the benchmarks here search for. The ranking was developed on the "dev" queries alone."""

from typing import NamedTuple

from albums import written
from hf_pulse import Check
from lmms_tasks.kinds.coco import Photographs


class Query(NamedTuple):
    """`right` holds the stems of the files that the labels say fit."""

    kind: str
    check: Check
    right: set[str]


def queries(coco, folder, split):
    """Every other object name that some photograph shows; the split's captions; and its shops and signs."""
    photographs = Photographs(coco, split)
    stems = {key: path.rpartition("/")[2].partition(".")[0] for key, path in photographs.paths.items()}
    names = sorted({name for key in stems for name in photographs.showing(key)})
    for name in names[split == "report" :: 2]:
        check = Check(f"Does this image show {'an' if name[0] in 'aeiou' else 'a'} {name}?")
        yield Query("objects", check, {stem for key, stem in stems.items() if name in photographs.sizes[key]})
    for key in photographs.chosen:
        yield Query("phrases", Check(f'Does this image show "{photographs.captions[key]}"?'), {stems[key]})
    for files in written(coco, folder, split):
        for text, path in files.items():
            yield Query("text", Check(f'Is the word "{text}" written in this image?'), {path.stem})
