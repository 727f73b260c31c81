from .arrays import (
    Bools as Bools,
    Floats as Floats,
    Ints as Ints,
    code_of_each as code_of_each,
    combined as combined,
    recode as recode,
)
from .decisions import Decisions as Decisions, read_decisions as read_decisions
from .doubts import Doubt as Doubt, Stands as Stands
from .features import counts_rows as counts_rows
from .labels import (
    BLANK_STRATUM as BLANK_STRATUM,
    JOINER as JOINER,
    as_ids as as_ids,
    canonical as canonical,
    distinct as distinct,
    group_keys as group_keys,
    merge_spellings as merge_spellings,
    require_unique_ids as require_unique_ids,
)
from .matching import (
    Census as Census,
    matched_rows as matched_rows,
    names_of as names_of,
    row_patterns as row_patterns,
    rows_of as rows_of,
    shared_ids as shared_ids,
    without_rows as without_rows,
)
from .options import (
    DESIGN_ROLES as DESIGN_ROLES,
    ROLES as ROLES,
    ReadingOptions as ReadingOptions,
    several as several,
)
from .pairing import align as align, with_blank_rows_like as with_blank_rows_like
from .roles import (
    Column as Column,
    Roles as Roles,
    column_named as column_named,
    find_column as find_column,
)
