"""The range of a numeric question."""

from pydantic import BaseModel, ConfigDict, Field


class Range(BaseModel):
    """Where the answer is expected. A closed end cannot be passed. The ends of a date question are dates."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    min: float | str | None = None
    max: float | str | None = None
    open_min: bool = Field(False, description="Whether the answer may be below `min`.")
    open_max: bool = Field(False, description="Whether the answer may be above `max`.")
    zero_point: float | None = Field(
        None, description="For a log scale: the value from which ratios are taken, often 0."
    )
    step: float | None = Field(
        None, gt=0, description="The gap between the values of a discrete question. By default 1."
    )
