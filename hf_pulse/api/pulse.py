"""A model with the command's defaults, ready for questions and tables. Only a local one needs torch."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ..generation.focus.config import PulseFocusConfig
from ..inputs.answers.cells import Cell
from ..inputs.answers.result import Result
from ..inputs.files.listing import list_images, list_with_unreadable
from ..inputs.files.names import ImageSource, source_name, split_source
from ..inputs.questions.asked import TextQuestion
from ..measuring.engines.served.server import CONCURRENCY, Server
from ..measuring.planning.columns import measure_for
from ..measuring.plans.columns import Column, parse_columns
from ..measuring.plans.plan import CHOICES, Plan
from ..measuring.plans.saved import as_plan
from ..measuring.query.files import checked_statement
from ..measuring.tables.table import Table
from ..methods.jobs import host_of, job_for
from ..methods.measured.workspace import Workspace
from ..methods.options import ConfigSource, configure, with_adapter, with_defaults
from ..methods.table import DEFAULT_METHOD
from ..models import require_batch_size
from ..models.adapters import Adapter, model_for
from ..settings import refuse_unknown
from ..storage.cache import ImageCache, user_cache
from .ask import ask
from .kept import TableSource, table_among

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
    capable: whether the model plans and reads by itself. None finds out, with a few short tasks.
    page_budget: the most pages that a capable model reads for one question; 200 unless given.
    """

    model: Any
    processor: Any
    cache: ImageCache
    detail: str = "auto"
    adapter: Adapter = None
    batch_size: int | None = None
    capable: bool | None = None
    page_budget: int | None = None

    def __repr__(self) -> str:
        if isinstance(self.model, Server):
            return f"Pulse({self.model.model!r}, server={self.model.url!r}, detail={self.detail!r})"
        return f"Pulse({self.model.name_or_path!r}, detail={self.detail!r})"

    def ask(self, sources: Sources, question: str | Sequence[str], method: str | None = None, **options: Any) -> Any:
        """A `Result`, or one for each of a list of questions. The options are those of `hf_pulse.ask`."""
        if path := table_among(sources):
            refuse_unknown([method or DEFAULT_METHOD], [DEFAULT_METHOD], "method for a table")
            table = TableSource(path, self.workspace, options.get("progress", False))
            plan = options.get("plan") and as_plan(options["plan"])
            questions = [question] if isinstance(question, str) else question
            results = [table.ask(one, plan, options.get("choices"), options.get("several", False)) for one in questions]
            return results[0] if isinstance(question, str) else results
        method, config = with_adapter(method, options.get("config"), self.adapter)
        options["config"] = with_defaults(method, config, **self._reading)
        options = {"cache": self.cache, "batch_size": self.batch_size} | options
        return ask(self.model, self.processor, sources, question, method, **options)

    def query(
        self, sources: Sources, columns: Columns, sql: str, *, per: str | None = None, fps: float = 1.0, **options: Any
    ) -> Result:
        """Measure the columns in each file, and run one `SELECT` on the table `files`.

        Args:
            columns: as for `table`. The table also has `image`, `source`, `name`, `page`, `seconds` and `taken`.
            per: a row for each "file" or "page". By default a video has one for each frame if `sql` uses `seconds`.
            options: those of `hf_pulse.ask`, such as `choices` and `progress`.

        Example:
            pulse.query("receipts", ["shop", "total:number"], "SELECT shop, sum(total) FROM files GROUP BY shop").rows
        """
        if path := table_among(sources):
            table = TableSource(path, self.workspace, options.get("progress", False))
            return table.ask(sql, table.plan(columns, sql), options.get("choices"))
        plan, typed = query_plan(columns, sql, per)
        listing = list_images(sources, fps)
        workspace = self.workspace(listing, options.get("config"))
        plan = replace(plan, columns=tuple(workspace.measures(typed).values()))
        options["config"] = workspace.config
        return self.ask(listing, "Run the query.", DEFAULT_METHOD, plan=plan, **options)

    def table(
        self, sources: Sources, columns: Columns, *, per: str = "file", fps: float = 1.0, progress: bool = False
    ) -> Table:
        """A row for each file; with `per="page"` for each page and frame, and with `per="item"` for each line item.

        columns: each is a name, a question or `NAME=question`, and then its type: `:text` (the default), `:number`,
            `:date`, `:count`, `:bool`, `:list`, or choices such as `:food|travel`.
        """
        typed, listing = parse_columns(columns), list_with_unreadable(sources, fps)
        return Table(typed, self.stream_table(listing, typed, per=per, progress=progress), listing.notes)

    def stream_table(
        self, sources: Sources, columns: Columns, *, per: str = "file", fps: float = 1.0, progress: bool = False
    ) -> Iterator[tuple[str | None, list[Cell]]]:
        """As `table`, but each file's name and cells come as soon as they are read."""
        refuse_unknown([per], (*CHOICES["per"], "item"), "value of per")
        typed, listing = parse_columns(columns), list_with_unreadable(sources, fps)
        names, workspace = list(map(source_name, listing)), self.workspace(listing)
        lengths = Counter(split_source(name)[0] for name in names if name)

        def rows() -> Iterator[tuple[str | None, list[Cell]]]:
            try:
                for unit, cells in workspace.rows(typed, per, progress) if listing else ():
                    file = (name := names[unit[0] - 1]) and split_source(name)[0]
                    self.cache.flush()  # so that a run which is killed resumes after this row
                    yield file if file and per != "page" and len(unit) == lengths[file] else name, cells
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

    @property
    def _reading(self) -> dict[str, Any]:
        given = {"detail": self.detail, "capable": self.capable, "page_budget": self.page_budget}
        return {name: value for name, value in given.items() if value is not None}

    def workspace(self, listing: Sequence[ImageSource], config: ConfigSource = None) -> Workspace:
        config = with_defaults(DEFAULT_METHOD, config, **self._reading)
        job = job_for(self.model, self.processor, self.cache, self.batch_size, configure(DEFAULT_METHOD, config), [])
        return host_of(job).workspace(dict(enumerate(listing, 1)))


def query_plan(columns: Columns, sql: str, per: str | None) -> tuple[Plan, tuple[Column, ...]]:
    """A wrong column or query is refused here, with no file opened and no model loaded."""
    typed = parse_columns(given) if (given := [columns] if isinstance(columns, str) else list(columns)) else ()
    checks = tuple(measure_for(column, TextQuestion(()), None) for column in typed)
    plan = Plan("query", columns=checks, sql=sql, per=per or "")
    by_frame = checked_statement(sql, checks).names("seconds")
    return plan if per or by_frame else replace(plan, per="file"), typed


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
    capable: bool | None = None,
    page_budget: int | None = None,
) -> Pulse:
    """Load a model as the `hf-pulse` command does, and share the command's cache on disk unless one is given.

    Args:
        name: by default SmolVLM-500M-Instruct, or the model that `adapter` was trained on.
        adapter: a PEFT folder, such as `hf-pulse teach` writes.
        server: the URL of an OpenAI-compatible API that serves the model `name`. No weights are loaded then.
            `HF_PULSE_SERVER_KEY` holds any key.
        concurrency: the most requests that the server is sent at once; 16 unless given.
        batch_size: the most pictures or pages in one pass of a local model; by default what suits the device.
        capable: whether the model plans and reads by itself. None finds out, with a few short tasks.
        page_budget: the most pages that a capable model reads for one question; 200 unless given.

    Example:
        load().table("receipts", ["shop", "date:date", "total:number"]).rows
    """
    require_reading(detail, capable, page_budget)
    require_one_place(server, concurrency, device, dtype, adapter, batch_size)
    name = model_for(name, adapter)
    cache = user_cache() if cache is None else cache
    if server is not None:
        served = Server(server, name, cache, CONCURRENCY if concurrency is None else concurrency)
        return Pulse(served, None, cache, detail, capable=capable, page_budget=page_budget)
    from ..models.loading import load_for_command

    return Pulse(
        *load_for_command(name, device, dtype, adapter), cache, detail, adapter, batch_size, capable, page_budget
    )


def require_reading(detail: str, capable: bool | None, page_budget: int | None) -> None:
    """A wrong value is refused before the model loads."""
    PulseFocusConfig(detail=detail, capable=capable, page_budget=1 if page_budget is None else page_budget)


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
