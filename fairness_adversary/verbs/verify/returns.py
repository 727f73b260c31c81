"""Matches the rows that came back to the rows that were requested."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from fairness_adversary.data import Decisions
from fairness_adversary.data.labels import canonical, distinct
from fairness_adversary.errors import InputError
from fairness_adversary.measuring.verification.kinds import UNKNOWN, UNSEEN, Fields, Ints, pack
from fairness_adversary.results.base import Reason
from fairness_adversary.results.verify import Discrepancy
from fairness_adversary.tables.names import listing
from fairness_adversary.verbs.verify.roster import ids_of, places_in
from fairness_adversary.verbs.verify.setting import Setting
from fairness_adversary.verbs.verify.spreadsheets import damage


class Returns:
    """Arrays have one entry for each requested id, in the order of the draw."""

    def __init__(self, setting: Setting, checked: Decisions, requested: pa.Array, order: Ints) -> None:
        self._setting, self.notes = setting, list[Reason]()
        returned = ids_of(checked, "checked rows")
        places = places_in(returned, requested)
        self.ids: list[str] = requested.to_pylist()
        self.came_back = places >= 0
        self.withheld = tuple(requested.filter(~self.came_back).to_pylist())
        self.unrequested = tuple(returned.filter(~np.isin(np.arange(len(returned)), places)).to_pylist())
        if cause := damage(self.withheld, self.unrequested):
            raise InputError(f"The checked rows do not match the request. {cause}")
        self.claimed = setting.claimed[order]
        self.found = np.append(self._kinds(checked), UNSEEN)[places]
        self._check_totals()

    def discrepancies(self) -> Iterator[Discrepancy]:
        if self._setting.claims.ids_alone:
            return
        outcomes = ["unfavourable", "favourable"]
        names = self._setting.strata.names, outcomes, self._setting.groups.names, outcomes
        rows = np.flatnonzero(self.came_back & (self.claimed != self.found))
        claimed, found = (np.array(Fields.of(kinds[rows])).T for kinds in (self.claimed, self.found))
        fields: Any = Fields._fields
        for row, claims, finds in zip(rows, claimed, found, strict=True):
            for field, labels, *codes in zip(fields, names, claims, finds, strict=True):
                if codes[0] != codes[1]:
                    claim, find = (labels[code] if code >= 0 else None for code in codes)
                    yield Discrepancy(id=self.ids[row], field=field, claimed=claim, found=find)

    def _kinds(self, checked: Decisions) -> Ints:
        """A label such as "not found" is no refusal: one that the roster never uses is unknown."""
        fields = Fields.of(self._setting.kinds(checked))._asdict()
        roster = self._setting.roster
        roles = {"decision": "favorable", "truth": "truth_favorable"}
        for role in roles if self._setting.rules.reads_truth else ["decision"]:
            if role == "decision" and checked.roles.threshold is not None:
                continue
            codes, labels = _labels(checked, role)
            refusals = {labels[code] for code in np.unique(codes[fields[role] == 0])}
            if roster is None or getattr(roster, role) is None or (role == "decision" and roster.roles.threshold is not None):
                if len(refusals) > 1:
                    self.notes.append(Reason("several_refusals", role=role, labels=sorted(refusals)))
                continue
            used = set(_labels(roster, role)[1])
            favoured = {canonical(label) for label in getattr(roster.roles, roles[role])}
            if refusals & favoured:
                raise InputError(
                    f"The {role} {listing(sorted(refusals & favoured))} is favourable in the roster "
                    "and not in the checked rows. Read both with the same options."
                )
            # Where the two tables share no label, each simply has words of its own.
            if (strange := refusals - used) and (used & set(labels) or len(strange) > 1):
                is_strange = np.array([label in strange for label in labels])[codes]
                fields[role] = np.where(is_strange, UNKNOWN, fields[role])
                self.notes.append(Reason("strange_labels", role=role, labels=sorted(strange)))
        return pack(**fields)

    def _check_totals(self) -> None:
        if (totals := self._setting.group_totals) is None:
            return
        groups = Fields.of(self.found).group
        found = np.bincount(groups[groups >= 0], minlength=len(totals))
        for group in np.flatnonzero(found > totals):
            raise InputError(
                f"The checked rows hold {found[group]:,} records of "
                f"{self._setting.groups.names[group]!r}, but the totals count {totals[group]:,}. "
                "One of the two is wrong."
            )


def _labels(table: Decisions, role: str) -> tuple[Ints, list[str]]:
    codes, values = distinct(table.frame[getattr(table.roles, role)])
    return codes, [*map(canonical, values), ""]
