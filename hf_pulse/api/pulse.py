"""A model with the command's defaults, ready for questions and tables. Only a local one needs torch."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..generation.focus.config import PulseFocusConfig
from ..inputs.answers.cells import Cell
from ..inputs.files.images import ImageSource, source_name, split_source
from ..inputs.files.listing import list_with_unreadable
from ..inputs.questions.asked import TextQuestion
from ..measuring.engines.protocol import Engine
from ..measuring.engines.served.engine import ServedEngine
from ..measuring.engines.served.server import CONCURRENCY, Server
from ..measuring.planning.columns import measure_for
from ..measuring.plans.columns import Column, parse_columns
from ..measuring.plans.plan import CHOICES
from ..measuring.query.table_rows import table_rows
from ..measuring.sources.pictures import Pictures
from ..measuring.sources.texts import Texts
from ..measuring.tables.table import Table
from ..methods.options import with_adapter, with_detail
from ..methods.served.asking import ask_server
from ..models import require_batch_size
from ..models.adapters import Adapter, model_for
from ..settings import refuse_unknown
from ..storage.cache import ImageCache, user_cache

if TYPE_CHECKING:
    from ..measuring.engines.indexing import Indexed

Sources = ImageSource | Iterable[ImageSource]
Columns = str | Iterable[str | Column]


@dataclass
class Pulse:
    """What `load` returns. Make one yourself for a model that you have loaded.

    model, processor: from transformers, or else a `Server` and None.
    detail: what values are read from: a page's "text", the picture at "low" or "high" detail, or "auto".
    adapter: the folder of one that the model holds. If it was taught, `ask` runs the method `pulse` with its config.
    batch_size: the most pictures or pages in one pass of a local model; by default what suits the device.
    """

    model: Any
    processor: Any
    cache: ImageCache
    detail: str = "auto"
    adapter: Adapter = None
    batch_size: int | None = None

    def __repr__(self) -> str:
        if isinstance(self.model, Server):
            return f"Pulse({self.model.model!r}, server={self.model.url!r}, detail={self.detail!r})"
        return f"Pulse({self.model.name_or_path!r}, detail={self.detail!r})"

    def ask(self, sources: Sources, question: str | Sequence[str], method: str | None = None, **options: Any) -> Any:
        """A `Result`, or one for each of a list of questions. The options are those of `hf_pulse.ask`."""
        method, config = with_adapter(method, options.get("config"), self.adapter)
        options["config"] = with_detail(method, config, self.detail)
        options.setdefault("cache", self.cache)
        if isinstance(self.model, Server):
            return ask_server(self.model, sources, question, method, **options)
        from .ask import ask

        options.setdefault("batch_size", self.batch_size)
        return ask(self.model, self.processor, sources, question, method, **options)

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
        refuse_unknown([per], CHOICES["per"], "value of per")
        typed, listing = parse_columns(columns), list_with_unreadable(sources, fps)
        images, names = dict(enumerate(listing, 1)), list(map(source_name, listing))
        engine, pictures = self._engine(images)
        pages, config = Texts(images, self.cache, pictures), PulseFocusConfig.measured(detail=self.detail)

        def rows() -> Iterator[tuple[str | None, list[Cell]]]:
            asked = TextQuestion(list(images), sources=names)
            try:
                legible = None if self.detail == "low" else pages
                measures = {column.name: measure_for(column, asked, legible) for column in typed}
                for unit, cells in table_rows(asked, measures, per, engine, pages, config, progress) if images else ():
                    name = names[unit[0] - 1]
                    self.cache.flush()  # so that a run which is killed resumes after this row
                    yield split_source(name)[0] if name and per == "file" else name, cells
            finally:
                self.cache.flush()

        return rows()

    def index(self, sources: Sources, *, fps: float = 1.0, progress: bool = False) -> "Indexed":
        """Index a folder now, so that no later search has to."""
        from ..measuring.engines.indexing import index_images

        model = None if isinstance(self.model, Server) else self.model
        return index_images(
            model, self.processor, sources, self.cache, fps=fps, progress=progress, batch_size=self.batch_size
        )

    def _engine(self, images: dict[int, ImageSource]) -> tuple[Engine, Pictures]:
        if isinstance(self.model, Server):
            return (served := ServedEngine(self.model, images, self.cache)), served.pictures
        from ..measuring.engines.local.engine import LocalEngine
        from ..models.backend import Backend

        local = LocalEngine(Backend(self.model, self.processor, self.cache, self.batch_size), images)
        return local.cached(), local.pictures


def load(
    name: str | None = None,
    *,
    adapter: Adapter = None,
    server: str | None = None,
    concurrency: int | None = None,
    device: str | None = None,
    dtype: str | None = None,
    detail: str = "auto",
    cache: ImageCache | None = None,
    batch_size: int | None = None,
) -> Pulse:
    """Load a model as the `hf-pulse` command does, and share the command's cache on disk unless one is given.

    Args:
        name: by default SmolVLM-500M-Instruct, or the model that `adapter` was trained on.
        adapter: a PEFT folder, such as `hf-pulse teach` writes.
        server: the URL of an OpenAI-compatible API that serves the model `name`. No weights are loaded then.
            `HF_PULSE_SERVER_KEY` holds any key.
        concurrency: the most requests that the server is sent at once; 16 unless given.
        batch_size: the most pictures or pages in one pass of a local model; by default what suits the device.

    Example:
        load().table("receipts", ["shop", "date:date", "total:number"]).rows
    """
    PulseFocusConfig(detail=detail)  # refused before the model loads
    require_one_place(server, concurrency, device, dtype, adapter, batch_size)
    name = model_for(name, adapter)
    cache = user_cache() if cache is None else cache
    if server is not None:
        return Pulse(
            Server(server, name, cache, CONCURRENCY if concurrency is None else concurrency), None, cache, detail
        )
    from ..models.loading import load_for_command

    return Pulse(*load_for_command(name, device, dtype, adapter), cache, detail, adapter, batch_size)


def require_one_place(
    server: str | None,
    concurrency: int | None,
    device: str | None,
    dtype: str | None,
    adapter: Adapter,
    batch_size: int | None = None,
) -> None:
    """A model runs either here or on a server."""
    require_batch_size(batch_size)
    if server is not None and batch_size is not None:
        raise ValueError("a batch size does not go with a server: set the concurrency instead")
    if server is None and concurrency is not None:
        raise ValueError("concurrency needs a server")
    if server is not None and adapter is not None:
        raise ValueError("an adapter does not go with a server: the gate that it was taught with needs a local model")
    if server is not None and (device or dtype):
        raise ValueError(f"{'device' if device else 'dtype'} does not go with a server, which has its own")
