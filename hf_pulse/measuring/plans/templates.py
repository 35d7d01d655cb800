"""The operators as short ways to write columns and a query."""

from collections.abc import Sequence
from dataclasses import replace

from ...inputs.files.names import split_source
from .checks import Check, Clause, Condition
from .plan import AGGREGATES, FILE_COLUMNS, OF_CLIPS, Plan

FITS, IN_SCOPE = "fits", "in_scope"
_FITTING = "list(image ORDER BY image) FILTER (fits) AS images"
_BEST = "FROM files WHERE fits ORDER BY fits_probability DESC, image LIMIT 1"
_FRAMES = "FROM files WHERE fits AND seconds IS NOT NULL"
_WAS = "lag(fits) OVER (PARTITION BY name ORDER BY seconds)"
_OVER_CLIPS = (
    "SELECT {0}(coalesce(sum(amount), 0)), flatten(list(images)) AS images, "
    "map(list(name ORDER BY images), list({0}(amount) ORDER BY images)) AS parts "
    "FROM (SELECT name, {1} AS amount, list(image) AS images FROM {2} WHERE fits AND seconds IS NOT NULL GROUP BY 1)"
)
_QUERIES = {
    "best": f"SELECT image {_BEST}",
    "list": "SELECT image FROM files WHERE fits",
    "count": f"SELECT count(*) FILTER (fits), {_FITTING} FROM files",
    "any": f"SELECT bool_or(fits), {_FITTING} FROM files",
    "all": "SELECT bool_and(fits) FROM files",
    "when": "SELECT image FROM files WHERE fits",
    "first": f"SELECT arg_min(image, seconds) AS image {_FRAMES} GROUP BY name ORDER BY 1",
    "last": f"SELECT arg_max(image, seconds) AS image {_FRAMES} GROUP BY name ORDER BY 1",
    "gone": f"SELECT image FROM files WHERE seconds IS NOT NULL QUALIFY {_WAS} AND NOT fits ORDER BY 1",
    "duration": _OVER_CLIPS.format("to_seconds", "sum(duration)", "files"),
    "times": _OVER_CLIPS.format("", "count(*) FILTER (was IS NOT true)", f"(SELECT *, {_WAS} AS was FROM files)"),
    "clips": f"SELECT image {_FRAMES}",
    "count_clips": f"SELECT count(*), list(image) AS images {_FRAMES}",
    "any_clip": f"SELECT bool_or(fits), {_FITTING} FROM files WHERE seconds IS NOT NULL",
    "all_clips": "SELECT bool_and(fits) FROM files WHERE seconds IS NOT NULL",
}
_BY_CLIP = ("clips", "count_clips", "any_clip", "all_clips")
_AGGREGATES = {
    "sum": "sum({0})",
    "mean": "round_even(avg({0})::DECIMAL(38,8), 2)::DOUBLE",
    "median": "median({0})",
    "difference": "max({0}) - min({0})",
}
PERIOD_LABELS = {
    "year": "strftime({0}, '%Y')",
    "quarter": "year({0}) || '-Q' || quarter({0})",
    "month": "strftime({0}, '%Y-%m')",
    "weekday": "dayname({0})",
    "day": "strftime({0}, '%Y-%m-%d')",
}


def as_query(plan: Plan, sources: Sequence[str | None], has_choices: bool) -> Plan | None:
    """The plan with the operator "query", for these images. None for an operator that is no query."""
    operator = plan.operator
    if operator == "query":
        return plan
    places = [split_source(source or "") for source in sources]
    has_clips = any(time is not None for _, _, time in places)
    # The pages of a lone document can be listed and counted, and so can the frames of a lone clip.
    is_one_file = len({path for path, _, _ in places}) == 1
    columns: list[Condition] = [fits] if (fits := fitting(plan)) else []
    per, gives = plan.per, ""
    if plan.is_table:
        full = _with_unique_names(plan.in_full())
        by_frame = has_clips and per != "file" and operator in ("sum", "largest", "smallest", "maximum", "minimum")
        sql, gives = _table(full, bool(fits), by_frame)
        columns += full.measured
        per = per or ("page" if is_one_file and not full.aggregate and full.gives != "values" else "")
    elif operator == "lookup" and not has_choices:  # choices are each put to the image
        columns.append(value := _with_unique_names(plan).values[0])
        sql, gives = f"SELECT image, {_quoted(value)} {_BEST if fits else 'FROM files LIMIT 1'}", "values"
    elif operator in _QUERIES:
        sql = _QUERIES[operator]
        if not fits:
            sql = sql.replace("fits_probability DESC, ", "").replace(FITS, "true")
        if plan.scope and operator in ("any", "all"):
            sql, columns = f"{sql} WHERE {IN_SCOPE}", [Clause(plan.scope, name=IN_SCOPE), *columns]
        gives = "images" if " image FROM" in sql else ""
        if operator in OF_CLIPS:
            per = "file" if operator in _BY_CLIP else "page"
        elif operator == "count":
            per = per or ("page" if is_one_file else "file")
        else:
            per = "" if has_clips and per == "file" else per or ("page" if is_one_file else "")
    else:
        return None
    kept = {name: getattr(plan, name) for name in ("among", "without", "threshold")}
    return Plan("query", columns=tuple(dict.fromkeys(columns)), sql=sql, per=per, gives=gives, **kept)


def fitting(plan: Plan) -> Clause | None:
    """The column that is true where an image meets the plan's scope and its checks."""
    if plan.scope and plan.either and plan.checks:
        return Clause((*plan.scope, Clause(plan.checks, either=True)), name=FITS)
    return Clause(both, plan.either and not plan.scope, name=FITS) if (both := plan.scope + plan.checks) else None


def matches_wanted(query: Plan) -> str:
    """Whether "one" match answers the query, or it lists "all" that there are. Otherwise every image counts: "".

    Only the operators' own queries are known to be such searches.
    """
    sql = " ".join(query.sql.split()).removesuffix(f" WHERE {IN_SCOPE}")
    return "one" if sql == _QUERIES["any"] or takes_best(query) else "all" if sql == _QUERIES["list"] else ""


def takes_best(query: Plan) -> bool:
    """Whether the query gives only the row that is likeliest to fit, so that no other row's values are needed."""
    return " ".join(query.sql.split()).endswith(_BEST) and query.sql.lower().count("select") == 1


def _table(plan: Plan, has_conditions: bool, by_frame: bool) -> tuple[str, str]:
    """The query for a table's plan in full, and what its answer gives."""
    values = list(plan.values)
    key = plan.order_by or next(iter(values), None)
    where = [FITS] if has_conditions else []
    if key and (plan.order or plan.aggregate not in ("", "count")):
        needed = dict.fromkeys([key, *values[: bool(plan.aggregate)]])
        where += [f"{_quoted(one)} IS NOT NULL" for one in needed if one.kind != "yes_no"]
    elif values:  # an illegible value keeps its row, and a picture of something else has none
        kept = (f"{_quoted(one)} IS NOT NULL OR {_quoted(one, '_confidence')} = 0" for one in values)
        where.append(f"({' OR '.join(kept)})")
    is_top = plan.order == "descending" and plan.limit and not plan.group_by
    if is_top and key and key.kind == "yes_no" and (plan.limit, plan.offset) == (1, 0):
        where.append(_quoted(key))  # the best of pictures that all fail is no answer
    rows = "files" + (f" WHERE {' AND '.join(where)}" if where else "")
    if by_frame and key:
        rows = _without_repeats(rows, key, plan)
    cut = (f" LIMIT {plan.limit}" if plan.limit else "") + (f" OFFSET {plan.offset}" if plan.offset else "")
    if plan.group_by:
        return _grouped(plan, plan.group_by, values, rows, cut)
    if is_top and key and key.kind == "count":
        rows += f" QUALIFY max({_quoted(key)}) OVER () > 0"
    order = f" ORDER BY {_ranking(key, plan.order)}, image" if plan.order and key else ""
    if plan.aggregate:
        items = _figures(plan.aggregate, values)
        items += ["list(image ORDER BY image) AS images"] if plan.checks or cut or plan.aggregate == "count" else []
        rows = f"(SELECT * FROM {rows}{order}{cut})" if cut else rows
        return f"SELECT {', '.join(items)} FROM {rows}", "values" if cut or plan.aggregate == "difference" else "rows"
    items = ["image", *map(_quoted, values), *(["images"] if by_frame else [])]
    if order and key and plan.limit and plan.gives != "rows":
        items.append(f"list(image) OVER (PARTITION BY {_quoted(key, '_probability' * (key.kind == 'yes_no'))}) AS tied")
    return f"SELECT {', '.join(items)} FROM {rows}{order}{cut}", plan.gives


def _without_repeats(rows: str, value: Check, plan: Plan) -> str:
    """An object stays for many frames, so one frame speaks for its clip. A number is added when it changes."""
    name, clip = _quoted(value), "PARTITION BY name, if(seconds IS NULL, image, 0)"
    speaks = f"row_number() OVER ({clip} ORDER BY {name} {'ASC' if plan.order == 'ascending' else 'DESC'}, seconds) = 1"
    if plan.aggregate == "sum" and value.kind == "number":
        speaks = f"{name} IS DISTINCT FROM lag({name}) OVER ({clip} ORDER BY seconds)"
    return f"(SELECT *, list_sort(list(image) OVER ({clip}, {name})) AS images FROM {rows} QUALIFY {speaks})"


def _grouped(plan: Plan, group: Check, values: Sequence[Check], rows: str, cut: str) -> tuple[str, str]:
    label = PERIOD_LABELS[group.unit or "day"].format(_quoted(group)) if group.is_date else _quoted(group)
    figures = _figures(plan.aggregate, values, is_whole=False) if plan.aggregate and plan.gives != "count" else []
    items = [f"{label} AS {_quoted(group)}", *figures, "list(image ORDER BY image) AS images"]
    order = f"min(isodow({_quoted(group)}))" if group.unit == "weekday" else "1" if group.is_date else "min(image)"
    if plan.order:
        figure = figures[0].rpartition(' AS "')[0] if figures else "count(*)"
        order = f"{figure} {'DESC' if plan.order == 'descending' else 'ASC'}, {order}"
        items += [f"list({label}) OVER (PARTITION BY {figure}) AS tied"] if plan.limit and plan.gives != "rows" else []
    sql = f"SELECT {', '.join(items)} FROM {rows} GROUP BY 1 ORDER BY {order}{cut}"
    if plan.gives not in AGGREGATES:
        return sql, plan.gives
    of_each = [Check("count", "count")] if plan.aggregate == "count" else values
    figure = _figures(plan.gives, of_each)[0]
    sql = f"SELECT {figure}, list_sort(flatten(list(images))) AS images FROM ({sql}) WHERE {_quoted(group)} IS NOT NULL"
    return sql, "values" if plan.gives == "difference" else "rows"


def _figures(aggregate: str, values: Sequence[Check], is_whole: bool = True) -> list[str]:
    """is_whole: the figures are of all the rows, and not of each group."""
    if aggregate == "count":
        return ['count(*) AS "count"']
    figures = []
    for value in (one for one in values if one.is_numeric or one is values[0]):
        figure = _AGGREGATES[aggregate].format(name := _quoted(value))
        if value.is_date:
            figure = f"date_diff('day', min({name}), max({name})) || ' days'"
        if aggregate == "difference" and is_whole:
            figure = f"if(count({name}) = 1, error('a difference needs two values'), {figure})"
        figures.append(f"{figure} AS {name}")
    return figures


def _ranking(key: Check, order: str) -> str:
    """Among equal counts, the expected count says which is likelier to be the greater."""
    suffixes = {"yes_no": ["_probability"], "count": ["", "_expected"]}.get(key.kind, [""])
    fold = " COLLATE NOCASE" if key.kind in ("text", "file", "choice", "caption") else ""
    return ", ".join(f"{_quoted(key, one)}{fold} {'DESC' if order == 'descending' else 'ASC'}" for one in suffixes)


def _with_unique_names(plan: Plan) -> Plan:
    """The query's own columns keep their names, and two checks in the same words are told apart."""
    taken, renamed = {*FILE_COLUMNS, FITS, "images", "tied"}, dict[Condition | None, Condition | None]({None: None})
    for check in dict.fromkeys(plan.measured):
        name = check.heading
        while name.lower() in taken:
            name = f"{name} ({check.kind if isinstance(check, Check) else 'yes_no'})"
        taken.add(name.lower())
        renamed[check] = check if name == check.heading else replace(check, name=name)
    single = {field: renamed[getattr(plan, field)] for field in ("value", "group_by", "order_by")}
    return replace(plan, columns=tuple(map(renamed.get, plan.columns)), **single)  # type: ignore[arg-type]


def _quoted(column: Condition, suffix: str = "") -> str:
    """A user's words stay a name, whatever they hold."""
    return '"{}"'.format((column.heading + suffix).replace('"', '""'))
