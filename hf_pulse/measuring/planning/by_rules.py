"""The built-in planner: rules over a question's tagged words. It needs no model, and is the same for every one."""

from collections.abc import Callable

from ..plans.plan import Plan
from .accounting import adds_negation, left_over
from .rules.bills import about_bills, is_about_bills
from .rules.context import Asking, NoPlanError, not_understood
from .rules.pictures import about_pictures
from .rules.sets import about_the_set
from .rules.verbatim import as_written
from .rules.verdicts import as_claim
from .rules.videos import about_videos

Reader = Callable[[Asking], Plan]  # raises NoPlanError


def read(asking: Asking) -> Plan:
    """The first plan that accounts for every word."""
    rules = (
        [about_bills, about_the_set]
        if is_about_bills(asking)
        else [about_videos, about_the_set, about_pictures, as_claim]
    )
    failures = []
    for rule in (*rules, as_written):
        try:
            if (plan := rule(asking.copy())) is not None:
                return accounted(plan, asking)
        except NoPlanError as failure:
            failures.append(failure)
        except ValueError as invalid:  # such as the 40th of March
            failures.append(NoPlanError(str(invalid)))
    raise failures[0] if failures else NoPlanError("the question cannot be answered by checking each image apart")


def accounted(plan: Plan, asking: Asking) -> Plan:
    if rest := left_over(asking.sentence, plan, asking.among, len(asking.setting.files)):
        raise not_understood(*rest)
    if adds_negation(asking.sentence, plan):
        raise NoPlanError("the plan negates what the question does not")
    return plan
