"""The margin of non-inferiority. That no difference was found does not make a method "as good"."""

USEFUL_LEAD = 0.02  # in AUC


def is_as_good(highest_lead: float | None) -> bool:
    """Whether a method is as good as another, from the upper end of the 95% interval of the other's lead."""
    return highest_lead is not None and highest_lead < USEFUL_LEAD
