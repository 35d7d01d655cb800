"""A model with the command's defaults, ready for questions and tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from transformers import PreTrainedModel, ProcessorMixin

from .asking import ask
from .engines.indexing import Indexed, index_images
from .engines.local.engine import LocalEngine
from .engines.texts import Texts
from .measuring.pipeline import table_rows
from .methods.focus.config import PulseFocusConfig
from .methods.options import with_detail
from .methods.table import DEFAULT_METHOD
from .models.backend import Backend
from .models.loading import DEFAULT_MODEL, load_for_command
from .planning.columns import plan_of_table
from .questions.asked import Asked
from .questions.cells import Cell
from .questions.columns import Column, parse_columns
from .sources.images import ImageSource, source_name, split_source
from .sources.listing import list_with_unreadable
from .storage.cache import ImageCache, user_cache
from .tables.table import Table

Sources = ImageSource | Iterable[ImageSource]
Columns = str | Iterable[str | Column]


@dataclass
class Pulse:
    """What `load` returns. Make one yourself for a model that you have loaded.

    detail: what values are read from: a page's "text", the picture at "low" or "high" detail, or "auto".
    """

    model: PreTrainedModel
    processor: ProcessorMixin
    cache: ImageCache
    detail: str = "auto"

    def __repr__(self) -> str:
        return f"Pulse({self.model.name_or_path!r}, detail={self.detail!r})"

    def ask(self, sources: Sources, question: str | Sequence[str], method: str = DEFAULT_METHOD, **options: Any) -> Any:
        """A `Result`, or one for each of a list of questions. The options are those of `hf_pulse.ask`."""
        options["config"] = with_detail(method, options.get("config"), self.detail)
        return ask(self.model, self.processor, sources, question, method, **{"cache": self.cache, **options})

    def table(
        self, sources: Sources, columns: Columns, *, per: str = "file", fps: float = 1.0, progress: bool = False
    ) -> Table:
        """A row for each file, or with `per="page"` for each page and frame.

        columns: each is a name or a question, then `:text` (the default), `:number`, `:date`, `:count` or `:bool`.
        """
        typed, listing = parse_columns(columns), list_with_unreadable(sources, fps)
        return Table(typed, self.stream_table(listing, typed, per=per, progress=progress), listing.notes)

    def stream_table(
        self, sources: Sources, columns: Columns, *, per: str = "file", fps: float = 1.0, progress: bool = False
    ) -> Iterator[tuple[str | None, list[Cell]]]:
        """As `table`, but each file's name and cells come as soon as they are read."""
        plan, listing = plan_of_table(parse_columns(columns), per), list_with_unreadable(sources, fps)
        images, names = dict(enumerate(listing, 1)), list(map(source_name, listing))
        engine = LocalEngine(Backend(self.model, self.processor, self.cache), images)
        pages, config = Texts(images, self.cache, engine.pictures), PulseFocusConfig.measured(detail=self.detail)

        def rows() -> Iterator[tuple[str | None, list[Cell]]]:
            asked = Asked(list(images), sources=names)
            for unit, cells in table_rows(asked, plan, engine.cached(), pages, config, progress) if images else ():
                name = names[unit[0] - 1]
                self.cache.flush()  # so that a run which is killed resumes after this row
                yield split_source(name)[0] if name and per == "file" else name, cells

        return rows()

    def index(self, sources: Sources, *, fps: float = 1.0, progress: bool = False) -> Indexed:
        """Index a folder now, so that no later search has to."""
        return index_images(self.model, self.processor, sources, self.cache, fps=fps, progress=progress)


def load(
    name: str = DEFAULT_MODEL,
    *,
    device: str | None = None,
    dtype: str | None = None,
    detail: str = "auto",
    cache: ImageCache | None = None,
) -> Pulse:
    """Load a model as the `hf-pulse` command does, and share the command's cache on disk unless one is given.

    Example:
        load().table("receipts", ["shop", "date:date", "total:number"]).rows
    """
    PulseFocusConfig(detail=detail)  # refused before the model loads
    return Pulse(*load_for_command(name, device, dtype), user_cache() if cache is None else cache, detail)
