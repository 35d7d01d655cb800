"""The blocks of a plan-and-focus reply."""

import re
from dataclasses import dataclass

_BLOCK = re.compile(
    r"<(?P<kind>plan|focus|answer)(?::(?P<images>[I\d,]+))?>(?P<text>.*?)(?:</(?P=kind)>|\Z)"
    r"|(?<=</plan>\n)Summary:(?P<summary>.*?)(?=<answer>|\Z)",
    re.DOTALL,
)


@dataclass(frozen=True)
class Block:
    """Holds one block of a reply.

    kind: "plan", "focus", "summary" or "answer".
    images: the images, from 1, that a plan names or a focus block looks at.
    span: the start and end of the block in the reply's text, without its opening tag.
    """

    kind: str
    images: tuple[int, ...]
    text: str
    span: tuple[int, int] = (0, 0)


def parse_blocks(text: str) -> list[Block]:
    blocks = []
    after_thoughts = text.find("</think>\n\n<plan>") + 1
    for match in _BLOCK.finditer(text, after_thoughts):
        kind, group = (match["kind"], "text") if match["kind"] else ("summary", "summary")
        directive = re.search(r"Next focus: ([I\d,]+)$", match[group]) if kind == "plan" else None
        named = directive[1] if directive else match["images"] or ""
        images = tuple(map(int, re.findall(r"\d+", named)))
        blocks.append(Block(kind, images, match[group].strip(), (match.start(group), match.end())))
    return blocks
