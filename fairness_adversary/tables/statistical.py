"""The files of statistics programs: Stata, SPSS, SAS and Weka."""

import io
import re
from pathlib import Path

import pandas as pd

from fairness_adversary.tables.cells import TEXT, series_from_cells, whole
from fairness_adversary.tables.layout import Table
from fairness_adversary.tables.limits import check_bytes, check_shape
from fairness_adversary.wording import listed

_DATE_ATTRIBUTE = re.compile(r"""(?im)^(\s*@attribute\s+(?:'.*?'|".*?"|\S+)\s+)date\b.*""")


def read_labelled(data: bytes, kind: str, path: Path) -> Table:
    """Stata, SPSS or SAS. Missing codes become gaps, and codes become their value labels."""
    import pyreadstat

    read = getattr(pyreadstat, "read_xport" if kind == "xpt" else f"read_{kind}")
    _, meta = read(io.BytesIO(data), metadataonly=True)
    check_shape(meta.number_rows or 0, meta.number_columns)
    check_bytes((meta.number_rows or 0) * sum(meta.variable_storage_width.values()))
    frame, meta = read(io.BytesIO(data), dates_as_pandas_datetime=True)
    check_shape(*frame.shape)
    labels, table = meta.variable_value_labels, Table([])
    # SAS keeps the labels in a file of their own.
    catalogues = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    if kind == "sas7bdat" and (catalogue := next(filter(Path.is_file, catalogues), None)):
        formats = pyreadstat.read_sas7bcat(catalogue)[1].value_labels
        labels = {name: formats.get(key, {}) for name, key in meta.variable_to_label.items()}
        table.notes.append(f"Read the value labels in {catalogue.name!r}.")

    for name, cells in frame.items():
        codes = cells.dropna().unique() if labels.get(name) else ()
        named = {code: labels[name][code] for code in codes if code in labels[name]}
        if 2 * len(named) > len(codes):
            cells = cells.map({code: named.get(code) or str(whole(code)) for code in codes})
        elif named:  # A quantity with a few special values, such as 99 for "refused".
            shown = listed([f"{whole(code)} is {label!r}" for code, label in named.items()])
            table.notes.append(
                f"Column {name!r} keeps its numbers, of which {shown}. "
                "To read one as empty, name it in unknown (--unknown COLUMN=VALUE)."
            )
        cells = cells.infer_objects()
        if meta.readstat_variable_types[name] == "float" and cells.dtype.kind == "f":
            cells = cells.astype("float32")  # Widened, Stata's 0.7 would fall short of 0.7.
        is_text = pd.api.types.infer_dtype(cells) == "string"
        table.columns.append((name, cells.astype(TEXT) if is_text else cells))
    return table


def read_arff(text: bytes) -> Table:
    import arff

    check_shape(text.count(b"\n"), 1)
    # The library lacks the date type, and dates are read from text in any case.
    content = _DATE_ATTRIBUTE.sub(r"\1string", text.decode())
    found = arff.loads(content, return_type=arff.DENSE_GEN)
    names = [name for name, _ in found["attributes"]]
    check_shape(text.count(b"\n"), len(names))
    rows = list(found["data"])
    columns = [series_from_cells([whole(row[at]) for row in rows]) for at in range(len(names))]
    return Table(list(zip(names, columns, strict=True)), form={"format": "arff"})
